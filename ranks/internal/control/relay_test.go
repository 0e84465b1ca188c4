package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// cluster is a job with several ranks on each host, any of which can be killed or frozen.
type cluster struct {
	t       *testing.T
	perHost int
	ranks   []*process
	shut    sync.Map // the addresses of killed ranks, which another test may have taken since
}

// process is one rank of a cluster.
type process struct {
	*Client
	port net.Listener
	shut *sync.Map

	mu    sync.Mutex
	heard []Notice
	conns []net.Conn // all that it has opened or accepted
	dead  bool
	thaw  func()
}

func (p *process) own(conn net.Conn, err error) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.dead {
		conn.Close()
		return nil, io.EOF
	}
	if err == nil {
		p.conns = append(p.conns, conn)
	}
	return conn, err
}

func (p *process) dial(ctx context.Context, addr string) (net.Conn, error) {
	if _, shut := p.shut.Load(addr); shut {
		return nil, syscall.ECONNREFUSED
	}
	return p.own(handshake.Dial(ctx, addr))
}

func (p *process) hear(n Notice) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard = append(p.heard, n)
}

func (p *process) texts(kind Kind) (texts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, n := range p.heard {
		if n.Kind == kind {
			texts = append(texts, n.Text)
		}
	}
	return texts
}

func (p *process) uplink() *uplink {
	p.Client.mu.Lock()
	defer p.Client.mu.Unlock()
	return p.session
}

func (p *process) rides() bool {
	u := p.uplink()
	if u == nil {
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.riding
}

// freeze stops all that the rank does for its session and its riders, by taking their locks.
func (p *process) freeze() {
	u := p.uplink()
	var held []*sync.Mutex
	hold := func(mu *sync.Mutex) {
		mu.Lock()
		held = append(held, mu)
	}
	hold(&p.hub.mu)
	for _, c := range p.hub.callers {
		hold(&c.mu)
	}
	hold(&u.mu)
	if u.relay != nil {
		hold(&u.relay.mu)
	}
	p.thaw = sync.OnceFunc(func() {
		for _, mu := range held {
			mu.Unlock()
		}
	})
}

// kill closes the rank's sockets with no word on any.
func (p *process) kill() {
	u := p.uplink()
	p.freeze()
	defer p.thaw()
	p.shut.Store(p.port.Addr().String(), true)
	if lobby := p.hub.lobby; lobby != nil {
		p.shut.Store(lobby.listener.Addr().String(), true)
	}
	p.port.Close()
	p.hub.closeLobby()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dead = true
	for _, conn := range append(p.conns, u.wire.conn) {
		conn.Close()
	}
	if u.relay != nil {
		for _, rider := range u.relay.riders {
			rider.conn.Close()
		}
	}
}

// forming has jobs form in turn. On a busy machine, all their handshakes at once would
// outlast a rider's patience.
var forming sync.Mutex

func newCluster(t *testing.T, hosts, perHost int, lostAfter time.Duration, change ...func(*Config)) *cluster {
	forming.Lock()
	defer forming.Unlock()
	c := &cluster{t: t, perHost: perHost}
	lobby, secret := listen(t), rand.Text()
	var wg sync.WaitGroup
	for rank := range hosts * perHost {
		p := &process{port: listen(t), shut: &c.shut, thaw: func() {}}
		c.ranks = append(c.ranks, p)
		cfg := Config{
			Rank: rank, Size: hosts * perHost, Secret: secret, Addrs: []string{lobby.Addr().String()}, LostAfter: lostAfter,
			Self: roster.Member{Offer: link.Offer{Host: fmt.Sprint("node", rank/perHost)}}, BesideHub: rank < perHost,
			Dial: p.dial,
		}
		for _, f := range change {
			f(&cfg)
		}
		wg.Go(func() {
			var err error
			if p.Client, err = Join(t.Context(), cfg, lobby); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if t.Failed() {
		t.FailNow()
	}
	for _, p := range c.ranks {
		p.Watch(Hooks{Hear: p.hear, Snapshot: func() stall.Snapshot { return stall.Snapshot{} }, Dial: func(ctx context.Context, to int) (net.Conn, error) {
			return p.dial(ctx, c.ranks[to].port.Addr().String())
		}})
		go handshake.Serve(p.port, func(conn net.Conn) {
			if conn, err := p.own(conn, nil); err == nil {
				p.Admit(conn)
			}
		})
	}
	t.Cleanup(func() {
		for _, p := range c.ranks {
			p.thaw()
			wg.Go(func() {
				p.Close(io.EOF)
				p.port.Close()
			})
		}
		wg.Wait()
	})
	return c
}

func (c *cluster) await(what string, holds func() bool) {
	c.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > slowness*30*time.Second {
			for rank, p := range c.ranks {
				c.t.Logf("rank %d has heard %q", rank, p.texts(Lost))
			}
			c.t.Fatal("in vain: ", what)
		}
	}
}

// wires returns how many connections carry the sessions at a rank's hub.
func (c *cluster) wires(hub int) int {
	h := c.ranks[hub].hub
	h.mu.Lock()
	defer h.mu.Unlock()
	wires := make(map[*wire]bool)
	for _, s := range h.sessions {
		w, _ := s.way()
		wires[w] = true
	}
	return len(wires)
}

// awaitGathered waits until a hub has one wire for each other host, and one for each rank of its own.
func (c *cluster) awaitGathered(hub int, gone ...int) {
	c.t.Helper()
	wires, hosts := 0, make(map[int]bool)
	for _, rank := range c.without(gone...) {
		if host := rank / c.perHost; host == hub/c.perHost || !hosts[host] {
			wires, hosts[host] = wires+1, true
		}
	}
	c.await(fmt.Sprint(wires, " wires"), func() bool {
		direct := slices.DeleteFunc(c.without(gone...), func(rank int) bool { return c.ranks[rank].rides() })
		return c.wires(hub) == wires && len(direct) == wires
	})
}

func (c *cluster) without(gone ...int) (ranks []int) {
	for rank := range c.ranks {
		if !slices.Contains(gone, rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// on returns the first rank of a host that rides, or that does not.
func (c *cluster) on(host int, rides bool) int {
	for rank := range c.ranks {
		if rank/c.perHost == host && c.ranks[rank].rides() == rides {
			return rank
		}
	}
	c.t.Fatalf("no rank of host %d has rides = %v", host, rides)
	return 0
}

// wantLost checks that every other rank hears of just these losses, in these words.
func (c *cluster) wantLost(says string, gone ...int) {
	c.t.Helper()
	for _, rank := range c.without(gone...) {
		p := c.ranks[rank]
		c.await("the losses", func() bool { return len(p.texts(Lost)) >= len(gone) })
		if got := p.Gone(); !slices.Equal(got, slices.Sorted(slices.Values(gone))) {
			c.t.Fatalf("rank %d has heard %q, want the loss of %v", rank, p.texts(Lost), gone)
		}
		if texts := p.texts(Lost); len(gone) > 0 && !strings.Contains(texts[len(texts)-1], says) {
			c.t.Errorf("rank %d has heard %q, want %q", rank, texts, says)
		}
	}
}

func onLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has doors")
	}
}

// With no time to gather its ranks, the hub can only have met them through their doors.
func TestRankZeroIsDialledOnceFromEachHost(t *testing.T) {
	t.Parallel()
	onLinux(t)
	const hosts, perHost = 6, 4
	c := newCluster(t, hosts, perHost, time.Hour)
	dials := 0
	for _, p := range c.ranks[perHost:] {
		p.mu.Lock()
		dials += len(p.conns)
		p.mu.Unlock()
	}
	if wires := c.wires(0); dials != hosts-1 || wires != perHost+hosts-1 {
		t.Errorf("the other %d hosts dialled %d times, and the hub has %d wires", hosts-1, dials, wires)
	}
	for rank, r := range c.ranks[c.on(3, true)].Survey(t.Context()) {
		if r.Snapshot == nil {
			t.Errorf("rank %d did not answer", rank)
		}
	}
	for _, p := range c.ranks {
		p.Finish()
	}
	for _, p := range c.ranks {
		<-p.Ended()
	}
	c.wantLost("")
}

const relayLostAfter = slowness * 2 * time.Second

// These mostly wait for a limit, so more run at once than -parallel allows.
func TestFaultsAmongRelays(t *testing.T) {
	t.Parallel()
	var wg sync.WaitGroup
	run := func(name string, test func(*testing.T)) { wg.Go(func() { t.Run(name, test) }) }
	for seed, blow := range []string{"kill", "leave", "freeze", "nap"} {
		run("relay/"+blow, func(t *testing.T) { strikeRelay(t, uint64(seed), blow) })
	}
	run("rider/freeze", freezeRider)
	run("host/freeze", freezeHost)
	run("hub/kill", func(t *testing.T) { strikeHub(t, (*process).kill, "ended without closing") })
	run("hub/freeze", func(t *testing.T) { strikeHub(t, (*process).freeze, "stopped answering") })
	run("hub/kill behind a frozen relay", killHubBehindFrozenRelay)
	wg.Wait()
}

// strikeRelay has every rank talk without pause meanwhile. Facts must reach all in one
// order, and other notices their rank once and in order.
func strikeRelay(t *testing.T, seed uint64, blow string) {
	random := mathrand.New(mathrand.NewPCG(seed, 20))
	c := newCluster(t, 3, 4, relayLostAfter)
	c.awaitGathered(0)
	host := 1 + random.IntN(2)
	victim := c.on(host, false)
	talkers := c.without(victim)

	said := 0
	talk := func(rounds int) {
		for range rounds {
			for _, rank := range talkers {
				text := fmt.Sprint(rank, " ", said, strings.Repeat(" ", random.IntN(300)))
				c.ranks[rank].Post(Notice{Kind: Stalled, Text: text})
				if rank%4 == said%4 {
					c.ranks[rank].Post(Notice{Kind: Revoked, Group: uint64(said<<8 | rank), Text: text})
				}
			}
			said++
			time.Sleep(time.Duration(random.IntN(500)) * time.Microsecond)
		}
	}
	talk(1 + random.IntN(8))
	gone := []int{victim}
	switch blow {
	case "kill":
		c.ranks[victim].kill()
	case "leave":
		go c.ranks[victim].Close(ErrOrderly)
	default:
		c.ranks[victim].freeze()
	}
	talk(8)
	switch blow {
	case "kill":
		c.wantLost("ended without closing", victim)
	case "freeze":
		c.wantLost("stopped answering", victim)
	case "nap":
		c.await("the riders to leave", func() bool {
			return !slices.ContainsFunc(talkers, func(rank int) bool { return rank/c.perHost == host && c.ranks[rank].rides() })
		})
		c.ranks[victim].thaw()
		gone = nil
	}
	for c.wires(0) != c.perHost+2 && said < 100 { // and while the next relay is found
		talk(1)
		time.Sleep(10 * time.Millisecond)
	}
	c.awaitGathered(0, gone...)
	talk(2)

	hub := c.ranks[0]
	c.await("all complaints", func() bool { return len(hub.texts(Stalled)) >= said*len(talkers) })
	counts := make(map[int]int)
	for _, text := range hub.texts(Stalled) {
		var rank, count int
		if _, err := fmt.Sscan(text, &rank, &count); err != nil || count != counts[rank] {
			t.Fatalf("after %d notices of rank %d came %q", counts[rank], rank, text)
		}
		counts[rank]++
	}
	hub.Post(Notice{Kind: Revoked, Group: 1 << 40, Text: "the last"})
	c.await("the last fact", func() bool { return slices.Contains(hub.texts(Revoked), "the last") })
	for _, rank := range c.without(gone...) {
		p := c.ranks[rank]
		c.await("all facts in one order", func() bool { return slices.Equal(p.texts(Revoked), hub.texts(Revoked)) })
		if !slices.Equal(p.Gone(), gone) {
			t.Errorf("rank %d has heard %q", rank, p.texts(Lost))
		}
	}
}

func freezeRider(t *testing.T) {
	c := newCluster(t, 2, 3, relayLostAfter)
	c.awaitGathered(0)
	victim, hub := c.on(1, true), c.ranks[0]
	c.ranks[victim].freeze()
	c.await("its silence", func() bool { return hub.Silence(victim) > 0 })
	if len(hub.Gone()) > 0 {
		t.Error("its silence did not show before its loss")
	}
	c.wantLost("stopped answering", victim)
	if silence := hub.Silence(victim); silence < relayLostAfter {
		t.Errorf("it has been silent for %v", silence)
	}
}

// No test here lasts as long as an hour's silence.
func TestDeathsBehindARelayAreFoundAtOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 3, time.Hour)
	c.awaitGathered(0)
	rider := c.on(1, true)
	c.ranks[rider].kill()
	c.wantLost("ended without closing", rider)

	relay, other := c.ranks[c.on(2, false)], c.on(2, true)
	relay.freeze() // so that it cannot tell
	c.ranks[other].kill()
	relay.uplink().wire.conn.Close()
	relay.thaw()
	relay.kill()
	c.wantLost("ended without closing", rider, relay.Rank(), other)
}

func freezeHost(t *testing.T) {
	c := newCluster(t, 3, 3, relayLostAfter)
	c.awaitGathered(0)
	for _, p := range c.ranks[6:] {
		p.freeze()
	}
	c.wantLost("stopped answering", 6, 7, 8)
}

// strikeHub checks that the next one gathers its ranks, and outlives a relay in turn.
func strikeHub(t *testing.T, blow func(*process), says string) {
	c := newCluster(t, 3, 3, relayLostAfter)
	c.awaitGathered(0)
	blow(c.ranks[0])
	c.wantLost(says, 0)
	c.awaitGathered(1, 0)
	relay := c.on(2, false)
	c.ranks[relay].kill()
	c.wantLost("ended without closing", 0, relay)
}

// The riders never hear the hub hang up, and must still come to the next before that gives up on them.
func killHubBehindFrozenRelay(t *testing.T) {
	c := newCluster(t, 2, 3, relayLostAfter)
	c.awaitGathered(0)
	relay := c.on(1, false)
	c.ranks[relay].freeze()
	c.ranks[0].kill()
	c.wantLost("was gone when the ranks regrouped", 0, relay)
}

// Only the relay's own connection is reset, so its riders must not take its word for rank 0's end.
func TestRidersOutliveTheirRelaysConnection(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, 3, time.Hour, func(cfg *Config) { cfg.Anchored = true })
	c.awaitGathered(0)
	relay := c.on(1, false)
	w, _ := c.ranks[relay].uplink().way()
	w.conn.Close()
	c.wantLost("ended without closing", relay)
}

func TestRanksGoRoundADoorThatIsTaken(t *testing.T) {
	t.Parallel()
	onLinux(t)
	for name, behave := range map[string]func(net.Conn){
		"silent":  func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) },
		"garbled": func(conn net.Conn) { _, _ = io.WriteString(conn, strings.Repeat(`{"Kind":"aboard"}`, 9)) },
		"with another secret": func(conn net.Conn) {
			_, _ = handshake.Identity{Secret: "another"}.Server(conn)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 2, 3, relayLostAfter, func(cfg *Config) {
				if cfg.Rank != 3 {
					return
				}
				name, _ := doorOf(*cfg)
				l, err := net.Listen("unix", name)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { l.Close() })
				go handshake.Serve(l, func(conn net.Conn) {
					defer conn.Close()
					behave(conn)
				})
			})
			c.awaitGathered(0)
			c.wantLost("")
		})
	}
}

func TestDoorAdmitsNobodyWithoutTheSecret(t *testing.T) {
	t.Parallel()
	onLinux(t)
	l := listen(t)
	addr := l.Addr().String()
	var cfg Config
	one := startMember(t.Context(), t, 1, 3, addr, nil, func(c *Config) { cfg = *c })
	name, job := doorOf(cfg)
	conn, err := net.Dial("unix", name)
	for ; err != nil; conn, err = net.Dial("unix", name) {
		time.Sleep(time.Millisecond)
	}
	defer conn.Close()
	if err := (handshake.Identity{Secret: "another", Job: job, Rank: 2}).Client(conn, 1); !errors.Is(err, handshake.ErrRefused) {
		t.Errorf("got %v", err)
	}
	wantUndisturbed(t, startMember(t.Context(), t, 0, 3, addr, l), one, startMember(t.Context(), t, 2, 3, addr, nil))
	if conn, err := net.Dial("unix", name); err == nil {
		conn.Close()
		t.Error("the door is still open")
	}
}

func TestOnlyRanksOfOneJobAndHostShareADoor(t *testing.T) {
	names := make(map[string]bool)
	for _, change := range []func(*Config){
		func(*Config) {},
		func(cfg *Config) { cfg.Secret += "2" },
		func(cfg *Config) { cfg.Addrs = []string{"node0:2"} },
		func(cfg *Config) { cfg.Self.Offer.Host = "node2" },
		func(cfg *Config) { cfg.Size++ },
		func(cfg *Config) { cfg.LostAfter++ },
	} {
		cfg := Config{Secret: secret, Addrs: []string{"node0:1"}, Size: 3}
		change(&cfg)
		name, _ := doorOf(cfg)
		if names[name] {
			t.Errorf("%+v has the door of another", cfg)
		}
		names[name] = true
	}
}

func TestRanksThatShareOnlyAHostsNameStayApart(t *testing.T) {
	h := newHub(Config{}, nil)
	defer h.close(0)
	here := link.Offer{Host: "localhost", Memory: "a"}
	elsewhere := link.Offer{Host: "localhost", Memory: "b"}
	h.begin(roster.New([]*roster.Member{{}, {Offer: here}, {Offer: elsewhere}, {Offer: here}}))
	direct := []passenger{{1, h.hostOf(1), 0}, {2, h.hostOf(2), 0}, {3, h.hostOf(3), 0}}
	if rides := fmt.Sprint(chooseRelays(direct)); rides != "map[3:1]" {
		t.Errorf("got %s", rides)
	}
	direct[2].riders = 1
	if rides := fmt.Sprint(chooseRelays(direct)); rides != "map[1:3]" {
		t.Errorf("got %s once rank 3 has a rider", rides)
	}
}

// The rank that waits at the door has never dialled, and must say what its relay found.
func TestRiderSaysWhyRankZeroWasNotReached(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var searching, dials atomic.Int32
	giveUpLater := func(cfg *Config) {
		cfg.WatchEnds = func(context.Context, func(int, string)) { searching.Add(1) }
		cfg.Dial = func(context.Context, string) (net.Conn, error) {
			if searching.Load() == 2 && dials.Add(1) == 8 { // after half a second or more
				cancel()
			}
			return nil, syscall.ECONNREFUSED
		}
	}
	addr := listen(t).Addr().String() // only names the door
	one, two := startMember(ctx, t, 1, 3, addr, nil, giveUpLater), startMember(ctx, t, 2, 3, addr, nil, giveUpLater)
	for _, err := range []error{one.wait(), two.wait()} {
		if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "connection refused") {
			t.Errorf("got %v", err)
		}
	}
}

// A wire may break after any notice, with any of the confirmations on their way.
func TestSequenceDeliversOnceAndInOrder(t *testing.T) {
	for seed := range uint64(200) {
		random := mathrand.New(mathrand.NewPCG(seed, 1))
		var sender, receiver sequence
		var onWire [][]byte
		sent, heard := 0, 0
		for step := 0; step < 300 || len(onWire) > 0; step++ {
			switch choice := random.IntN(20); {
			case step < 300 && choice == 0:
				onWire = slices.Clone(sender.kept)
				if !receiver.resume(sender.first) {
					t.Fatalf("seed %d: notices are missing", seed)
				}
			case step < 300 && choice < 8:
				line := fmt.Append(nil, sent)
				sender.keep(line)
				onWire, sent = append(onWire, line), sent+1
			case len(onWire) > 0:
				news, confirm := receiver.hear(random.IntN(confirmAfter / 2))
				if news && string(onWire[0]) != fmt.Sprint(heard) {
					t.Fatalf("seed %d: got %s, want %d", seed, onWire[0], heard)
				}
				if news {
					heard++
				}
				if confirm && choice%3 > 0 {
					sender.confirm(receiver.heard)
				}
				onWire = onWire[1:]
			}
		}
		if heard != sent || len(sender.kept) > sent/2 {
			t.Fatalf("seed %d: %d of %d came, and %d are still kept", seed, heard, sent, len(sender.kept))
		}
	}
}

// Whatever comes on a wire, the hub must stay whole, and keep no session once it has closed.
func FuzzRoute(f *testing.F) {
	const opening = `{"Kind":"resume","Place":{"Ticket":1,"Move":1}}{"Kind":"rejoin"}`
	f.Add(opening + `{"Kind":"carried","Slots":[1],"Inner":{"Kind":"resume","Place":{"Ticket":2,"Move":1,"Rank":2}}}` +
		`{"Kind":"carried","Slots":[1],"Inner":{"Kind":"rejoin"}}{"Kind":"beat","Late":{"1":5}}{"Kind":"hung up","Slots":[1,7,0]}`)
	f.Add(opening + `{"Kind":"confirmed","Size":9}{"Kind":"carried","Slots":[-3],"Inner":{"Kind":"resume","Place":{"Ticket":1,"Move":2,"First":8}}}`)
	f.Add(`{"Kind":"carried","Slots":[1],"Inner":{"Kind":"resume","Place":{"Rank":-1}}}{"Kind":"resume"}{"Kind":"carried"}`)
	f.Fuzz(func(t *testing.T, stream string) {
		h := newHub(Config{Size: 3, LostAfter: time.Minute}, nil)
		h.begin(roster.New([]*roster.Member{{}, {}, {}}))
		h.active = true
		h.dial = func(context.Context, int) (net.Conn, error) { return nil, io.EOF }
		conn, _ := net.Pipe()
		w := newPlainWire(conn)
		defer w.close()
		w.input.Reader = strings.NewReader(stream)
		at := &trunk{wire: w, rank: 1, callers: make(map[int]*caller)}
		for n, err := w.read(); err == nil && h.route(at, n) == nil; {
			n, err = w.read()
		}
		h.close(0)
		if len(h.callers) > 0 || len(h.sessions) > 0 {
			t.Errorf("it keeps %d sessions, and %d ranks", len(h.callers), len(h.sessions))
		}
	})
}
