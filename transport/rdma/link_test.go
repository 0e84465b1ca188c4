//go:build linux && rdma

package rdma

import (
	"bytes"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/testkit/softroce"
	"github.com/goclust/goclust/transport/rdma/internal/verbs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// begin also checks that the test leaves nothing locked or open.
func begin(t *testing.T) {
	softroce.Need(t)
	t.Cleanup(func() {
		status, err := os.ReadFile("/proc/self/status")
		_, pinned, _ := strings.Cut(string(status), "VmPin:")
		if err != nil || strings.Fields(pinned)[0] != "0" || lent.Load() != 0 || len(devices.open) != 0 {
			t.Errorf("left over: %.12q pinned, %d lent, devices %v, %v", pinned, lent.Load(), devices.open, err)
		}
	})
}

// linked returns the ends of a link from rxe0 to rxe1.
func linked(t *testing.T) (a, b *link) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	accepted, err := listener.Accept()
	must(t, err)
	adapter, err := driver{}.Find(rdmalink.Choice{})
	must(t, err)
	var ends [2]rdmalink.Link
	var errs [2]error
	var wg sync.WaitGroup
	for i, socket := range []net.Conn{dialled, accepted} {
		wg.Go(func() {
			ends[i], errs[i] = adapter.Connect(t.Context(), socket.(*net.TCPConn), rdmalink.Pair{Lower: i == 0, LocalRank: i, Peers: 100, Patience: 8 * time.Second})
		})
	}
	wg.Wait()
	must(t, errors.Join(errs[:]...))
	a, b = ends[0].(*link), ends[1].(*link)
	t.Cleanup(func() { a.Close(); b.Close() })
	return a, b
}

func doze(l *link) {
	if fd, events, ready := l.Watch(false); !ready {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, -1)
	}
}

// outcome waits for all that l has posted.
func outcome(l *link) error {
	for l.Done() < l.posted {
		doze(l)
		if _, err := l.Peek(1); err != nil {
			return err
		}
	}
	return nil
}

func TestRDMAPeersReachOnlyWhatIsOpenToThem(t *testing.T) {
	const size, at = 8 << 10, 4<<10 + 8
	type scene struct {
		t      *testing.T
		owner  *link
		middle []byte
		unpin  func()
	}
	open := func(s scene, how func([]byte) (rdmalink.Place, bool)) rdmalink.Place {
		place, ok := how(s.middle)
		if !ok {
			s.t.Fatal("the memory cannot be registered")
		}
		return place
	}
	shared := func(s scene) rdmalink.Place { return open(s, s.owner.Share) }
	exposed := func(s scene) rdmalink.Place { return open(s, s.owner.Expose) }
	for name, c := range map[string]struct {
		place        func(scene) rdmalink.Place
		get, allowed bool
	}{
		"a put to shared memory":     {place: shared, allowed: true},
		"a get from shared memory":   {place: shared, get: true, allowed: true},
		"a put to a destination":     {place: exposed, allowed: true},
		"a get from a destination":   {place: exposed, get: true},
		"a put past a destination":   {place: func(s scene) rdmalink.Place { return exposed(s).Plus(size) }},
		"a get before shared memory": {place: func(s scene) rdmalink.Place { return shared(s).Plus(-1) }, get: true},
		"a put after Unshare":        {place: func(s scene) rdmalink.Place { p := shared(s); s.owner.Unshare(p); return p }},
		"a put after the Region":     {place: func(s scene) rdmalink.Place { defer s.unpin(); return exposed(s) }},
		"a put with another's key":   {place: func(s scene) rdmalink.Place { _, s.owner = linked(s.t); return shared(s) }},
		"a put to a source": {place: func(s scene) rdmalink.Place {
			key, _ := s.owner.local(s.middle)
			return rdmalink.Place{Address: rdmalink.Address(s.middle), Key: key}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			begin(t)
			peer, owner := linked(t)
			memory, buf := bytes.Repeat([]byte{1}, 2*size), bytes.Repeat([]byte{2}, 100)
			unpin := rdmalink.Pin(memory)
			defer unpin()
			access := peer.Put
			if c.get {
				access = peer.Get
			}
			_, _, err := access(c.place(scene{t, owner, memory[at:][:size], unpin}), buf)
			if err == nil {
				err = outcome(peer)
			}
			crossed := bytes.Contains(memory, []byte{2}) || bytes.Contains(buf, []byte{1})
			if crossed != c.allowed || c.allowed && err != nil || !c.allowed && !errors.Is(err, verbs.RemoteAccess) {
				t.Errorf("got %v, and bytes crossed: %v", err, crossed)
			}
		})
	}
}

func TestRDMAAnOpenDestinationIsNotRegisteredAgainForItsParts(t *testing.T) {
	begin(t)
	peer, owner := linked(t)
	memory := make([]byte, 1000)
	defer rdmalink.Pin(memory)()
	for _, c := range []struct{ from, to, made int }{{100, 900, 1}, {100, 500, 1}, {300, 900, 1}, {99, 900, 2}, {100, 901, 3}} {
		clear(memory)
		want := bytes.Repeat([]byte{1}, c.to-c.from)
		place, _ := owner.Expose(memory[c.from:c.to])
		_, _, err := peer.Put(place, want)
		must(t, errors.Join(err, outcome(peer)))
		if owner.made != c.made || !bytes.Equal(memory[c.from:c.to], want) {
			t.Errorf("%+v: %d registrations, and %d bytes arrived", c, owner.made, bytes.Count(memory, want[:1]))
		}
	}
}

func TestRDMAShortWritesBothWaysNeverRunOutOfCredit(t *testing.T) {
	begin(t)
	a, b := linked(t)
	const blocks = 5 * depth
	var sent, got [2]int
	block := make([]byte, 64)
	for got[0] < blocks || got[1] < blocks {
		for i, l := range []*link{a, b} {
			for n := 1; n > 0 && sent[i] < blocks; sent[i] += n / len(block) {
				var err error
				block[0] = byte(sent[i])
				n, err = l.Write([][]byte{block})
				must(t, err)
			}
		}
		for i, l := range []*link{a, b} {
			n, err := l.Read(block)
			must(t, err)
			if n > 0 && block[0] != byte(got[i]) {
				t.Fatalf("block %d is %d", got[i], block[0])
			}
			got[i] += n / len(block)
		}
	}
}

// The kernel raises an event when a completion queue overflows.
func TestRDMAAnAsynchronousErrorWakesASleeper(t *testing.T) {
	begin(t)
	a, _ := linked(t)
	for a.alarm.Load() == nil {
		if a.queue.Post(&verbs.Work{Opcode: verbs.Write, Flags: verbs.Signaled}, nil) != nil {
			time.Sleep(time.Millisecond)
		}
	}
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(a.poller), Events: unix.POLLIN}}, -1) // it is not armed
	if _, err := a.Peek(1); err == nil || !strings.Contains(err.Error(), "rxe0:1: the device reported a CQ error") {
		t.Errorf("got %v", err)
	}
}
