package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/link/memfd"
	"github.com/goclust/goclust/internal/messaging/frame"
)

func (p *pair) wantLink(t *testing.T, want string) {
	t.Helper()
	for rank, e := range p.endpoints {
		if got := e.Link(1 - rank); got != want {
			t.Errorf("rank %d says %s, want %s", rank, got, want)
		}
	}
}

func needSharedMemory(t *testing.T) {
	if memfd.Domain() == "" {
		t.Skip("this system has no shm link")
	}
}

func TestWrongSecretGetsNoConnection(t *testing.T) {
	p := newPair(t, Config{}, func(job *link.Job) { job.Secret = fmt.Sprint(job.Rank) })
	p.endpoints[1].Connect(0)
	if d := <-p.delivered[1]; d.err == nil {
		t.Error("it was admitted")
	}
}

func TestBadConfig(t *testing.T) {
	for says, cfg := range map[string]Config{
		"among shm, rdma, tcp, mux": {Links: []string{"udp"}},
		"auto, on or off":           {Compress: "yes"},
		"7000-7099":                 {Ports: "9-1"},
		"no subnet":                 {Interface: "10.0.0.0/99"},
	} {
		if _, err := newEndpoint(cfg); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: got %v", cfg, err)
		}
	}
}

func TestLoopbackJobListensOnLoopback(t *testing.T) {
	p := newPair(t, Config{Interface: "192.0.2.0/24"})
	if addr := p.endpoints[0].listener.Addr().(*net.TCPAddr); !addr.IP.IsLoopback() {
		t.Errorf("it listens at %v", addr)
	}
}

func TestRanksThatAreApartUseTCP(t *testing.T) {
	for name, part := range map[string]func(*link.Job){
		"hosts":      func(job *link.Job) { job.Offers[1].Host = "there" },
		"containers": func(job *link.Job) { job.Offers[1].Memory = "another" },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, Config{}, part)
			p.wantLink(t, "tcp")
			a, b := p.connect(t, 0)
			carry(t, a, b, 1, frame.Block)
			p.wantLink(t, "tcp")
		})
	}
}

func TestRanksThatCountOtherNeighboursShareMemory(t *testing.T) {
	needSharedMemory(t)
	p := newPair(t, Config{})
	for rank := 2; rank < 100; rank++ {
		p.endpoints[1].Add(rank, p.offers[0])
	}
	a, b := p.connect(t, 0)
	carry(t, a, b, 1, 1<<20)
	p.wantLink(t, "shm")
}

func TestRemovedRankIsRefused(t *testing.T) {
	p := newPair(t, Config{})
	p.endpoints[0].Remove(1)
	for rank, e := range p.endpoints {
		e.Connect(1 - rank)
		if d := <-p.delivered[rank]; d.err == nil {
			t.Errorf("rank %d got a link", rank)
		}
	}
}

// Rank 0 offers rings that are too small, so rank 1 refuses the memory.
func TestRefusedMemoryFallsBack(t *testing.T) {
	needSharedMemory(t)
	stingy := func(cfg Config) *pair {
		p := newPair(t, cfg)
		p.endpoints[0].ringSize = func(int) int { return minRing / 2 }
		return p
	}
	p := stingy(Config{})
	p.wantLink(t, "shm")
	a, b := p.connect(t, 0)
	carry(t, a, b, 1, 1<<20)
	p.wantLink(t, "tcp")

	p = stingy(Config{Links: []string{"shm"}})
	p.endpoints[0].Connect(1)
	for _, delivered := range p.delivered {
		if d := <-delivered; d.err == nil || !strings.Contains(d.err.Error(), "add tcp") {
			t.Errorf("with no other link, got %v", d.err)
		}
	}
}

func TestRingsOfARankStayModest(t *testing.T) {
	for neighbours := range 256 {
		if size := ringSize(neighbours); size&(size-1) != 0 || size < minRing || size*neighbours > 8<<20 {
			t.Errorf("%d rings of %d bytes", neighbours, size)
		}
	}
}

// wall moves rank 1 to another host, at a port that hangs up on everyone.
func wall(t *testing.T) (addr string, change func(*link.Job)) {
	l, err := handshake.Listen(t.Context(), "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	go handshake.Serve(l, func(conn net.Conn) { conn.Close() })
	return l.Addr().String(), func(job *link.Job) {
		job.Offers[1].Host, job.Offers[1].Port = "there", l.Addr().(*net.TCPAddr).AddrPort().Port()
	}
}

func TestRelayCarriesMuxPastAFirewall(t *testing.T) {
	var p *pair
	offered, walled := wall(t)
	p = newPair(t, Config{Encrypt: true}, walled, func(job *link.Job) {
		job.Relay = func(_ context.Context, peer int, addr string) (net.Conn, error) {
			if addr != offered {
				return nil, fmt.Errorf("asked for %s", addr)
			}
			conn, err := handshake.Dial(t.Context(), p.endpoints[peer].listener.Addr().String())
			return struct{ net.Conn }{conn}, err // no socket to be had from it
		}
		job.Control = func(conn net.Conn) {
			defer conn.Close()
			fmt.Fprint(conn, "control of ", job.Rank)
		}
	})
	a, b := p.connect(t, 0)
	carry(t, a, b, 1, 1<<20)
	carry(t, b, a, 2, 1<<20)
	p.wantLink(t, "mux")
	for rank, e := range p.endpoints {
		conn, err := e.DialControl(t.Context(), 1-rank)
		must(t, err)
		if said, _ := io.ReadAll(conn); string(said) != fmt.Sprint("control of ", 1-rank) {
			t.Errorf("rank %d heard %q", rank, said)
		}
		conn.Close()
	}
}

func TestFailureNamesEveryWayTried(t *testing.T) {
	offered, walled := wall(t)
	p := newPair(t, Config{}, walled, func(job *link.Job) {
		job.Relay = func(context.Context, int, string) (net.Conn, error) { return nil, errors.New("ssh is gone") }
	})
	p.endpoints[0].Connect(1)
	if d := <-p.delivered[0]; strings.Count(fmt.Sprint(d.err), offered) < 2 || !strings.Contains(fmt.Sprint(d.err), "ssh is gone") {
		t.Errorf("got %v", d.err)
	}
}

func TestCandidates(t *testing.T) {
	offer := func(host string, addrs ...string) link.Offer {
		o := link.Offer{Host: host, Port: 9}
		for _, addr := range addrs {
			o.Addrs = append(o.Addrs, netip.MustParseAddr(addr))
		}
		return o
	}
	from, bound := offer("a", "172.17.0.1", "192.0.2.1"), offer("a", "192.0.2.1")
	bound.Bound = true
	for _, tc := range []struct {
		to   link.Offer
		want []string
	}{
		{offer("b", "172.17.0.1", "192.0.2.2", "2001:db8::2"), []string{"192.0.2.2:9", "[2001:db8::2]:9", "172.17.0.1:9"}},
		{offer("a", "192.0.2.1"), []string{"127.0.0.1:9", "192.0.2.1:9"}},
		{bound, []string{"192.0.2.1:9"}},
		{offer("b"), []string{"127.0.0.1:9"}},
	} {
		if got := candidates(from, tc.to); !slices.Equal(got, tc.want) {
			t.Errorf("got %v, want %v", got, tc.want)
		}
	}
}
