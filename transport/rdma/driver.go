//go:build linux

package rdma

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/transport/rdma/internal/verbs"
)

func init() { rdmalink.Installed = driver{} }

type driver struct{}

func hostPorts(choice rdmalink.Choice) []port {
	const root = "/sys/class/infiniband"
	if _, err := os.Stat(root); err != nil {
		return nil
	}
	var subnets []netip.Prefix
	addrs, _ := net.InterfaceAddrs() // without them, paths are only tried in a worse order
	for _, addr := range addrs {
		if subnet, err := netip.ParsePrefix(addr.String()); err == nil {
			subnets = append(subnets, subnet)
		}
	}
	return readPorts(os.DirFS(root), choice, subnets)
}

func (driver) Find(choice rdmalink.Choice) (rdmalink.Adapter, error) {
	ports, err := usable(hostPorts(choice), choice)
	if err != nil {
		return nil, err
	}
	if err := verbs.Load(); err != nil {
		return nil, fmt.Errorf("it has an RDMA device but no working libibverbs (%w); install rdma-core, which on Debian is libibverbs1 and ibverbs-providers", err)
	}
	if limit := lockLimit(); limit < leastLimit {
		return nil, fmt.Errorf("it may lock only %d KiB of memory; %s", limit>>10, rdmalink.MemlockCure)
	}
	a := &adapter{mtu: choice.MTU}
	for _, p := range ports {
		var d *device
		if d, err = openDevice(p.Name.Device); err == nil {
			d.close()
			a.ports = append(a.ports, p)
		}
	}
	if len(a.ports) == 0 {
		return nil, err
	}
	return a, nil
}

func (d driver) Survey(choice rdmalink.Choice) rdmalink.Survey {
	var s rdmalink.Survey
	for _, p := range hostPorts(choice) {
		shown := rdmalink.Port{Name: p.Name.String(), Kind: p.Kind, State: p.State, Gigabits: p.Gigabits, GIDIndex: p.GIDIndex}
		if p.GID.IsValid() {
			shown.GID = p.GID.String()
		}
		s.Ports = append(s.Ports, shown)
	}
	if _, err := d.Find(choice); err != nil {
		s.Problem = err.Error()
	} else if limit := lockLimit(); limit < noLimit {
		s.MaxLockedBytes = uint64(max(limit, 1))
	}
	return s
}

// device is open while any link of the process uses it.
type device struct {
	*verbs.Device
	name  string
	users int
}

var devices = struct {
	sync.Mutex
	open map[string]*device
}{open: make(map[string]*device)}

func openDevice(name string) (*device, error) {
	devices.Lock()
	defer devices.Unlock()
	if devices.open[name] == nil {
		opened, err := verbs.Open(name)
		if errors.Is(err, verbs.ErrNoDriver) {
			return nil, fmt.Errorf("it cannot use %s, as %w; install the card's provider (ibverbs-providers), load the module ib_uverbs, and give a container /dev/infiniband", name, err)
		} else if err != nil {
			return nil, fmt.Errorf("it cannot use %s: %w; let this user read and write /dev/infiniband/uverbs*, and check \"ulimit -l\"", name, err)
		}
		devices.open[name] = &device{Device: opened, name: name}
	}
	d := devices.open[name]
	d.users++
	return d, nil
}

func (d *device) close() {
	devices.Lock()
	defer devices.Unlock()
	d.users--
	if d.users == 0 {
		delete(devices.open, d.name)
		d.Close()
	}
}
