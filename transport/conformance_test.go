package transport

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/frame"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type delivery struct {
	conn link.Conn
	err  error
}

// pair is two ranks that have met, but have no connection yet.
type pair struct {
	endpoints [2]*endpoint
	offers    []link.Offer
	delivered [2]chan delivery
}

// newPair lets changes alter what each rank is told of the job.
func newPair(t *testing.T, cfg Config, changes ...func(*link.Job)) *pair {
	p := new(pair)
	for rank := range 2 {
		e, err := newEndpoint(cfg)
		must(t, err)
		offer, err := e.Listen(t.Context(), "here", true)
		must(t, err)
		p.endpoints[rank], p.offers, p.delivered[rank] = e.(*endpoint), append(p.offers, offer), make(chan delivery, 4)
		t.Cleanup(func() {
			e.Close()
			if len(p.delivered[rank]) > 0 {
				t.Errorf("rank %d also got %+v", rank, <-p.delivered[rank])
			}
		})
	}
	for rank, e := range p.endpoints {
		job := link.Job{ID: 1, Secret: "s", Rank: rank, Offers: []*link.Offer{new(p.offers[0]), new(p.offers[1])}}
		for _, change := range changes {
			change(&job)
		}
		must(t, e.Serve(job, func(_ int, conn link.Conn, err error) {
			p.delivered[rank] <- delivery{conn, err}
		}))
	}
	return p
}

// connect has the given ranks dial at once.
func (p *pair) connect(t *testing.T, diallers ...int) (a, b link.Conn) {
	for _, rank := range diallers {
		p.endpoints[rank].Connect(1 - rank)
	}
	var conns [2]link.Conn
	for rank := range conns {
		d := <-p.delivered[rank]
		must(t, d.err)
		conns[rank] = d.conn
		t.Cleanup(func() { d.conn.Close() })
	}
	return conns[0], conns[1]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sleep does what Watch says, until reader has something or writer has room.
func sleep(reader, writer link.Conn) {
	fd, events, ready := reader.Watch(false)
	fds := []unix.PollFd{{Fd: int32(fd), Events: events}}
	if writer != nil {
		fd, events, room := writer.Watch(true)
		fds, ready = append(fds, unix.PollFd{Fd: int32(fd), Events: events}), ready || room
	}
	if !ready {
		_, _ = unix.Poll(fds, -1)
	}
}

// fillRandomly leaves so many random bits in each byte.
func fillRandomly(data []byte, seed byte, bits int) {
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	for i := range data {
		data[i] >>= 8 - bits
	}
}

// carry writes data in random pieces, and reads it back by a random mixture of
// Peek and Read, on one goroutine.
func carry(t *testing.T, from, to link.Conn, seed byte, size int) {
	random := rand.New(rand.NewPCG(1, uint64(seed)))
	data := make([]byte, size)
	for part := range slices.Chunk(data, 300_000) {
		fillRandomly(part, byte(random.Uint32()), 8>>random.IntN(3)) // some of it compresses
	}
	piece := func() int { return 1 + random.IntN(1<<random.IntN(19)) }
	scratch := make([]byte, 1<<19)
	for offered, sent, got := 0, 0, 0; got < size; {
		offered = max(offered, min(frame.Padded(sent+piece()), size))
		unsent := data[sent:offered]
		cut := random.IntN(len(unsent) + 1)
		if len(unsent) > 0 {
			n, err := from.Write([][]byte{unsent[:cut], nil, unsent[cut:]})
			must(t, err)
			sent += n
		}
		if sent < size {
			sleep(to, from)
			_, err := from.Peek(1) // as anyone does on waking
			must(t, err)
		} else {
			sleep(to, nil)
		}
		var arrived []byte
		if random.IntN(2) == 0 {
			n, err := to.Read(scratch[:frame.Padded(piece())])
			must(t, err)
			arrived = scratch[:n]
		} else {
			peeked, err := to.Peek(piece())
			must(t, err)
			if len(peeked)%frame.Block != 0 {
				t.Fatalf("Peek gave %d bytes", len(peeked))
			}
			arrived = append(arrived, peeked[:min(len(peeked), frame.Padded(piece()))]...)
			to.Discard(len(arrived))
		}
		if len(arrived)%frame.Block != 0 || !bytes.HasPrefix(data[got:sent], arrived) {
			t.Fatalf("seed %d: the %d bytes at %d are wrong", seed, len(arrived), got)
		}
		got += len(arrived)
	}
}

// fillUp writes until c takes no more, and returns how much it took.
func fillUp(t *testing.T, c link.Conn) (sent int) {
	chunk := make([]byte, 1<<20)
	fillRandomly(chunk, 1, 8)
	for sent < 1<<30 {
		n, err := c.Write([][]byte{chunk[sent%len(chunk):]})
		must(t, err)
		if n == 0 {
			return sent
		}
		sent += n
	}
	t.Fatal("it holds a gigabyte that no one reads")
	return sent
}

func awaitEvent(t *testing.T, fd int, events int16) {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, 60_000)
		if n == 0 {
			t.Fatal("it sleeps on")
		} else if err == nil {
			return
		}
	}
}

var conformance = map[string]func(*testing.T, *pair){
	"bytes arrive in order both ways": func(t *testing.T, p *pair) {
		a, b := p.connect(t, 1)
		carry(t, a, b, 1, 4<<20)
		carry(t, b, a, 2, 4<<20)
	},
	"dialling at once gives one connection": func(t *testing.T, p *pair) {
		a, b := p.connect(t, 0, 1, 0, 1)
		carry(t, a, b, 3, frame.Block)
	},
	"an idle link has nothing": func(t *testing.T, p *pair) {
		a, _ := p.connect(t, 0)
		peeked, peekErr := a.Peek(1)
		n, readErr := a.Read(make([]byte, frame.Block))
		if _, _, ready := a.Watch(false); len(peeked) > 0 || n > 0 || peekErr != nil || readErr != nil || ready {
			t.Errorf("got %v, %v; %d, %v; ready %v", peeked, peekErr, n, readErr, ready)
		}
	},
	"a full link takes nothing": func(t *testing.T, p *pair) {
		a, _ := p.connect(t, 0)
		fillUp(t, a)
	},
	"closing wakes the other end with an error": func(t *testing.T, p *pair) {
		a, b := p.connect(t, 0)
		must(t, a.Close())
		for err := error(nil); err == nil; _, err = b.Peek(1) {
			sleep(b, nil)
		}
	},
	"a sleeping reader is woken": func(t *testing.T, p *pair) {
		a, b := p.connect(t, 0)
		fd, events, _ := b.Watch(false)
		_, err := a.Write([][]byte{make([]byte, frame.Block)})
		must(t, err)
		awaitEvent(t, fd, events)
	},
	"a sleeping writer is woken": func(t *testing.T, p *pair) {
		a, b := p.connect(t, 0)
		sent, chunk := fillUp(t, a), make([]byte, 1<<20)
		fd, events, _ := a.Watch(true)
		for got := 0; got < wholeBlocks(sent); {
			sleep(b, nil)
			n, err := b.Read(chunk)
			must(t, err)
			got += n
		}
		awaitEvent(t, fd, events)
	},
	"strangers are dropped": func(t *testing.T, p *pair) {
		addr := candidates(p.offers[1], p.offers[0])[0]
		silent, err := net.Dial("tcp", addr)
		must(t, err)
		defer silent.Close()
		browser, err := net.Dial("tcp", addr)
		must(t, err)
		defer browser.Close()
		_, err = io.WriteString(browser, "GET / HTTP/1.1\r\n\r\n")
		must(t, err)
		if reply, _ := io.ReadAll(browser); len(reply) > 0 {
			t.Errorf("a stranger was told %q", reply)
		}
		a, b := p.connect(t, 1)
		carry(t, a, b, 4, frame.Block)
	},
}

func TestConformance(t *testing.T) {
	setups := map[string]Config{
		"tcp encrypted":  {Links: []string{"tcp"}, Encrypt: true},
		"tcp compressed": {Links: []string{"tcp"}, Compress: "on"},
		"mux with both":  {Links: []string{"mux"}, Encrypt: true, Compress: "on"},
	}
	for _, name := range []string{"shm", "tcp", "mux"} {
		setups[name] = Config{Links: []string{name}}
	}
	testConformance(t, setups)
}

func testConformance(t *testing.T, setups map[string]Config) {
	for setup, cfg := range setups {
		for name, test := range conformance {
			t.Run(setup+"/"+name, func(t *testing.T) {
				if setup == "shm" {
					needSharedMemory(t)
				}
				p := newPair(t, cfg)
				test(t, p)
				p.wantLink(t, cfg.Links[0])
			})
		}
	}
}
