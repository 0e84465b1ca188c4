package rdmalink

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Choice is what a user has said about ports. A zero field leaves it to goclust.
type Choice struct {
	Ports    []PortName
	GIDIndex *int
	MTU      int // in bytes
}

// PortName names one port of a device or, with a Number of 0, all of them.
type PortName struct {
	Device string
	Number int
}

func (n PortName) String() string {
	if n.Number == 0 {
		return n.Device
	}
	return fmt.Sprint(n.Device, ":", n.Number)
}

// ParseChoice reads a text such as "mlx5_0:1,mlx5_1,gid=3,mtu=1024".
func ParseChoice(text string) (c Choice, err error) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if cure := c.add(item); cure != "" {
			return Choice{}, fmt.Errorf("cannot read %q in --rdma (GOCLUST_RDMA); %s", item, cure)
		}
	}
	return c, nil
}

func (c *Choice) add(item string) (cure string) {
	const usage = "give devices such as mlx5_0 or mlx5_0:1, gid=INDEX and mtu=BYTES, with commas between"
	key, value, isSetting := strings.Cut(item, "=")
	if !isSetting {
		device, port, hasPort := strings.Cut(item, ":")
		number, err := strconv.ParseUint(port, 10, 8)
		if device == "" || hasPort && (err != nil || number == 0) {
			return usage
		}
		c.Ports = append(c.Ports, PortName{device, int(number)})
		return ""
	}
	n, err := strconv.Atoi(value)
	switch strings.ToLower(key) {
	case "gid":
		c.GIDIndex = &n
		if err != nil || n < 0 || n > 255 {
			return `give an index from 0 to 255, as "ibv_devinfo -v" lists them`
		}
	case "mtu":
		c.MTU = n
		if !slices.Contains([]int{256, 512, 1024, 2048, 4096}, n) {
			return "give 256, 512, 1024, 2048 or 4096"
		}
	default:
		return usage
	}
	return ""
}

// Allows reports whether a port may be used.
func (c Choice) Allows(port PortName) bool {
	return len(c.Ports) == 0 || slices.Contains(c.Ports, port) || slices.Contains(c.Ports, PortName{Device: port.Device})
}
