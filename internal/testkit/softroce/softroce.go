// Package softroce is for tests that run in the guest of test/rdma/vm, where the
// device rxe0 on veth0 is wired to rxe1 on veth1.
package softroce

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/testkit/need"
)

// Need ends a test that runs anywhere else, where it must not touch the network.
func Need(t testing.TB) {
	t.Helper()
	if os.Getenv("RDMA_VM") == "" {
		need.Skip(t, `needs the soft-RoCE guest; run "make test-rdma"`)
	}
}

func run(t testing.TB, command string) {
	t.Helper()
	Need(t)
	words := strings.Fields(command)
	if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		t.Errorf("%s: %v: %s", command, err, out)
	}
}

// Shape applies a tc rule, such as "netem loss 2%", to the wire until the test ends.
func Shape(t testing.TB, rule string) {
	for _, end := range []string{"veth0", "veth1"} {
		run(t, "tc qdisc add dev "+end+" root "+rule)
		t.Cleanup(func() { run(t, "tc qdisc del dev "+end+" root") })
	}
}

// DropJumboFrames makes the wire a switch without them, until the test ends.
func DropJumboFrames(t testing.TB) {
	// tbf drops what exceeds its burst. Under netem it does so unknown to the
	// sender, which would otherwise resend without pause and starve the guest.
	Shape(t, "handle 1: netem")
	for _, end := range []string{"veth0", "veth1"} {
		run(t, "tc qdisc add dev "+end+" parent 1:1 tbf rate 1gbit burst 1600 limit 1000000")
	}
}

// Unplug takes the wire down, and with it both ports, until the test ends.
func Unplug(t testing.TB) {
	set := func(state, portState string) {
		for end := range 2 {
			run(t, fmt.Sprintf("ip link set veth%d %s", end, state))
		}
		for end := range 2 {
			for !strings.HasSuffix(read(t, fmt.Sprintf("/sys/class/infiniband/rxe%d/ports/1/state", end)), portState) && !t.Failed() {
				time.Sleep(10 * time.Millisecond)
			}
		}
	}
	set("down", "DOWN")
	t.Cleanup(func() { set("up", "ACTIVE") })
}

func read(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Error(err)
	}
	return strings.TrimSpace(string(text))
}

// Count reads one of the kernel's counters now, and returns a function that gives
// its growth since. The name is a device's, such as "rcvd_pkts", or "rx_bytes" for
// the wire. Both ends are added up.
func Count(t testing.TB, name string) (growth func() int) {
	path := "/sys/class/infiniband/rxe%d/ports/1/hw_counters/" + name
	if name == "rx_bytes" {
		path = "/sys/class/net/veth%d/statistics/" + name
	}
	total := func() (sum int) {
		time.Sleep(20 * time.Millisecond) // the kernel keeps a reading for 10 ms
		for end := range 2 {
			n, _ := strconv.Atoi(read(t, fmt.Sprintf(path, end)))
			sum += n
		}
		return sum
	}
	start := total()
	return func() int { return total() - start }
}

// Connector is the method of a rdmalink.Adapter.
type Connector func(context.Context, *net.TCPConn, rdmalink.Pair) (rdmalink.Link, error)

// Connect implements rdmalink.Adapter.
func (c Connector) Connect(ctx context.Context, conn *net.TCPConn, pair rdmalink.Pair) (rdmalink.Link, error) {
	return c(ctx, conn, pair)
}

type wrapped struct {
	rdmalink.Driver
	wrap func(Connector) Connector
}

func (w wrapped) Find(choice rdmalink.Choice) (rdmalink.Adapter, error) {
	adapter, err := w.Driver.Find(choice)
	if err != nil {
		return nil, err
	}
	return w.wrap(adapter.Connect), nil
}

// Intercept wraps the making of every link in this process, until the test ends.
func Intercept(t testing.TB, wrap func(Connector) Connector) {
	before := rdmalink.Installed
	rdmalink.Installed = wrapped{before, wrap}
	t.Cleanup(func() { rdmalink.Installed = before })
}

// Weather runs f on a clean wire, and then on one that loses 2% of its packets
// while the collector runs again and again and hands free pages back.
func Weather(t *testing.T, f func(t *testing.T, rough bool)) {
	Need(t)
	t.Run("calm", func(t *testing.T) { f(t, false) })
	t.Run("with loss and collections", func(t *testing.T) {
		Shape(t, "netem loss 2%")
		Intercept(t, func(connect Connector) Connector {
			return func(ctx context.Context, conn *net.TCPConn, pair rdmalink.Pair) (rdmalink.Link, error) {
				pair.Patience = 400 * time.Millisecond // or each lost last packet would cost two seconds
				return connect(ctx, conn, pair)
			}
		})
		var collector sync.WaitGroup
		t.Cleanup(collector.Wait)
		collector.Go(func() {
			for t.Context().Err() == nil {
				debug.FreeOSMemory()
				time.Sleep(100 * time.Millisecond)
			}
		})
		gaps := Count(t, "out_of_seq_request")
		f(t, true)
		if gaps() == 0 {
			t.Error("no device met a lost packet")
		}
	})
}
