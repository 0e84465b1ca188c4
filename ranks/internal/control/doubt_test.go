package control

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/ranks/internal/roster"
)

const doubtLostAfter = slowness * 1200 * time.Millisecond

// network is a job in which what one host sends another can be held up, as in an outage.
// Each of the first ranks has the host of that number, and any others join them from host 1 on.
type network struct {
	t       *testing.T
	clients []*Client
	done    chan struct{}

	mu   sync.Mutex
	held map[[2]int]bool // by sender and receiver
}

const networkHosts = 5

func networkHost(rank int) int {
	if rank < networkHosts {
		return rank
	}
	return rank - networkHosts + 1
}

// on returns the ranks of some hosts.
func (n *network) on(hosts ...int) (ranks []int) {
	for rank := range n.clients {
		if slices.Contains(hosts, networkHost(rank)) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func newNetwork(t *testing.T, size int) *network {
	forming.Lock()
	defer forming.Unlock()
	n := &network{t: t, clients: make([]*Client, size), done: make(chan struct{}), held: make(map[[2]int]bool)}
	lobby := listen(t)
	var wg sync.WaitGroup
	for rank := range size {
		wg.Go(func() {
			var err error
			n.clients[rank], err = Join(t.Context(), Config{
				Rank: rank, Size: size, Secret: secret, Addrs: []string{lobby.Addr().String()}, LostAfter: doubtLostAfter,
				Self: roster.Member{Offer: link.Offer{Host: fmt.Sprint("node", networkHost(rank))}},
				Dial: func(ctx context.Context, addr string) (net.Conn, error) { return n.dial(ctx, rank, 0, addr) },
			}, lobby)
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if t.Failed() {
		t.FailNow()
	}
	var addrs []string
	for _, c := range n.clients {
		l := listen(t)
		addrs = append(addrs, l.Addr().String())
		go handshake.Serve(l, c.Admit)
	}
	for rank, c := range n.clients {
		c.Watch(Hooks{Hear: func(Notice) {}, Dial: func(ctx context.Context, to int) (net.Conn, error) { return n.dial(ctx, rank, to, addrs[to]) }})
	}
	t.Cleanup(func() {
		close(n.done)
		for _, c := range n.clients {
			wg.Go(func() { c.Close(io.EOF) })
		}
		wg.Wait()
	})
	return n
}

func (n *network) hold(senders, receivers []int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, from := range senders {
		for _, to := range receivers {
			n.held[[2]int{from, to}] = true
		}
	}
}

func (n *network) cut(some, others []int) {
	n.hold(some, others)
	n.hold(others, some)
}

func (n *network) mend() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.held)
}

// pass returns once the way from one rank to another is open.
func (n *network) pass(ctx context.Context, from, to int) error {
	for {
		n.mu.Lock()
		held := n.held[[2]int{networkHost(from), networkHost(to)}]
		n.mu.Unlock()
		if !held {
			return nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		case <-n.done:
			return nil
		}
	}
}

func (n *network) dial(ctx context.Context, from, to int, addr string) (net.Conn, error) {
	if err := n.pass(ctx, to, from); err != nil {
		return nil, err
	}
	far, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	ours, near := net.Pipe()
	go n.carry(far, near, from, to)
	go n.carry(near, far, to, from)
	return pipeEnd{ours, far.RemoteAddr()}, nil
}

type pipeEnd struct {
	net.Conn
	remote net.Addr
}

func (p pipeEnd) RemoteAddr() net.Addr { return p.remote }

// carry takes all that is written at once, as a socket does.
func (n *network) carry(dst, src net.Conn, from, to int) {
	defer dst.Close()
	chunks := make(chan []byte, 4096)
	go func() {
		defer close(chunks)
		for err := error(nil); err == nil; {
			var size int
			buf := make([]byte, 4096)
			size, err = src.Read(buf)
			chunks <- buf[:size]
		}
	}()
	for chunk := range chunks {
		_ = n.pass(context.Background(), from, to)
		_, _ = dst.Write(chunk) // its reader sees the end too
	}
}

func (n *network) await(what string, holds func() bool) {
	n.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 10*doubtLostAfter {
			for rank, c := range n.clients {
				c.mu.Lock()
				for _, fact := range c.known.gone {
					n.t.Logf("rank %d has heard: %.120s", rank, fact.Text)
				}
				c.mu.Unlock()
			}
			n.t.Fatal("in vain: ", what)
		}
	}
}

func (n *network) awaitLoss(of int, by ...int) {
	n.t.Helper()
	n.await("a loss", func() bool {
		return !slices.ContainsFunc(by, func(rank int) bool { return !n.clients[rank].isGone(of) })
	})
}

// wantTogether checks that some ranks go on without rank 0, at one hub.
func (n *network) wantTogether(ranks ...int) {
	n.t.Helper()
	last := n.clients[ranks[len(ranks)-1]]
	n.awaitLoss(0, ranks...)
	last.Post(Notice{Kind: Revoked, Group: 1})
	n.await("word from the last rank", func() bool {
		return !slices.ContainsFunc(ranks, func(rank int) bool {
			c := n.clients[rank]
			c.mu.Lock()
			defer c.mu.Unlock()
			return !c.known.revoked[1] || slices.ContainsFunc(ranks, c.known.isGone)
		})
	})
}

// Ranks 1 and 2 have given up on rank 0 when it returns, and the others have not quite.
func TestHubThatReturnsTooLateDoesNotSplitItsRanks(t *testing.T) {
	t.Parallel()
	for name, silence := range map[string]func(n *network, hub, others []int){"thawed": (*network).hold, "cut off": (*network).cut} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			returnTooLate(t, networkHosts, silence)
		})
	}
}

func returnTooLate(t *testing.T, size int, silence func(n *network, hub, others []int)) {
	n := newNetwork(t, size)
	silence(n, []int{0}, []int{1, 2})
	time.Sleep(doubtLostAfter / 2)
	silence(n, []int{0}, []int{3, 4})
	n.awaitLoss(0, n.on(1, 2)...)
	n.mend()
	n.wantTogether(n.on(1, 2, 3, 4)...)
}

// The network returns while the majority is still trying rank 1, which has heard that they are lost.
func TestMinorityDoesNotVoteOutTheMajority(t *testing.T) {
	t.Parallel()
	outvote(t, networkHosts)
}

func outvote(t *testing.T, size int) {
	n := newNetwork(t, size)
	n.cut([]int{0, 1}, []int{2, 3, 4})
	for _, rank := range n.on(2, 3, 4) {
		n.awaitLoss(rank, 1)
		n.awaitLoss(0, rank)
	}
	n.mend()
	n.wantTogether(n.on(2, 3, 4)...)
}
