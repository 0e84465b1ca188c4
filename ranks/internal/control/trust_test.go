package control

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks/internal/roster"
)

const secret = "correct horse battery staple"

// member is a rank of a test's job.
type member struct {
	*Client
	err   error
	heard chan Notice
	ready chan struct{}
}

// startMember joins in the background, and closes with the test.
func startMember(ctx context.Context, t *testing.T, rank, size int, addr string, l net.Listener, change ...func(*Config)) *member {
	m := &member{heard: make(chan Notice, 8), ready: make(chan struct{})}
	cfg := Config{
		Rank: rank, Size: size, Secret: secret, Addrs: []string{addr}, LostAfter: time.Minute,
		Self: roster.Member{Offer: link.Offer{Host: "a-private-name"}},
	}
	for _, f := range change {
		f(&cfg)
	}
	go func() {
		defer close(m.ready)
		if m.Client, m.err = Join(ctx, cfg, l); m.err == nil {
			m.Watch(Hooks{Hear: func(n Notice) { m.heard <- n }, Dial: func(context.Context, int) (net.Conn, error) { return nil, io.EOF }})
		}
	}()
	t.Cleanup(func() {
		if m.wait() == nil {
			m.Close(io.EOF)
		}
	})
	return m
}

func (m *member) wait() error {
	<-m.ready
	return m.err
}

// wantUndisturbed checks that the first thing each member hears is from the last.
func wantUndisturbed(t *testing.T, members ...*member) {
	t.Helper()
	for _, m := range members {
		if err := m.wait(); err != nil {
			t.Fatal(err)
		}
	}
	members[len(members)-1].Post(Notice{Kind: Revoked, Text: "a private reason"})
	for rank, m := range members {
		if n := <-m.heard; n.Text != "a private reason" {
			t.Errorf("rank %d heard %+v", rank, n)
		}
	}
}

func dial(t *testing.T, addr string) net.Conn {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func secured(t *testing.T, conn net.Conn, secret string) *tls.Conn {
	config, err := handshake.TLS(secret)
	if err != nil {
		t.Fatal(err)
	}
	config.VerifyConnection = nil // so that it is the hub that must refuse
	return tls.Client(conn, config)
}

// visitAsStrangers tries what has no place in a job, and leaves some of it half open.
func visitAsStrangers(t *testing.T, connect func() net.Conn, as handshake.Identity, hub int) {
	for range 20 {
		connect()
	}
	_, _ = connect().Write([]byte{0x16, 3, 1}) // the start of a TLS record
	_ = secured(t, connect(), secret).Handshake()
	for _, text := range []string{"GET / HTTP/1.1\r\n\r\n", "SSH-2.0-OpenSSH_9.9\r\n", `{"Kind":"lost","Ranks":[1]}`} {
		conn := connect()
		_, _ = io.WriteString(conn, text)
		if reply, _ := io.ReadAll(conn); len(reply) > 7 { // a TLS alert
			t.Errorf("%q was answered with %q", text, reply)
		}
	}
	stranger := as
	stranger.Secret = "another"
	otherJob := as
	otherJob.Job++
	for _, id := range []handshake.Identity{stranger, otherJob} {
		if id.Client(secured(t, connect(), id.Secret), hub) == nil {
			t.Errorf("%+v was admitted", id)
		}
	}
}

func TestStrangersDisturbNeitherRendezvousNorJob(t *testing.T) {
	l := listen(t)
	addr := l.Addr().String()
	connect := func() net.Conn { return dial(t, addr) }
	zero, one := startMember(t.Context(), t, 0, 3, addr, l), startMember(t.Context(), t, 1, 3, addr, nil)
	visitAsStrangers(t, connect, handshake.Identity{Secret: secret, Rank: 2}, 0)
	two := startMember(t.Context(), t, 2, 3, addr, nil)
	if err := errors.Join(zero.wait(), one.wait(), two.wait()); err != nil {
		t.Fatal(err)
	}
	visitAsStrangers(t, connect, handshake.Identity{Secret: secret, Rank: 2}, 0)
	if err := startMember(t.Context(), t, 1, 3, addr, nil).wait(); err == nil || !strings.Contains(err.Error(), "has joined already") {
		t.Errorf("a second rank 1 got %v", err)
	}

	standby := listen(t)
	go handshake.Serve(standby, one.Admit)
	visitAsStrangers(t, func() net.Conn { return dial(t, standby.Addr().String()) }, handshake.Identity{Secret: secret, Job: one.Roster.Job, Rank: 2}, 1)
	wantUndisturbed(t, zero, one, two)
}

func TestOtherBuildIsRefusedByName(t *testing.T) {
	l := listen(t)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	zero := startMember(ctx, t, 0, 2, l.Addr().String(), l)

	conn := secured(t, dial(t, l.Addr().String()), secret)
	hello := binary.LittleEndian.AppendUint32([]byte("goclust\x00"), frame.Version+1)
	_, _ = conn.Write(append(binary.LittleEndian.AppendUint32(hello, 1), make([]byte, 24)...))
	if reply, _ := io.ReadAll(conn); len(reply) != 40 || binary.LittleEndian.Uint32(reply[8:]) != frame.Version {
		t.Fatalf("got %x, want the hub's own greeting and no more", reply)
	}
	time.Sleep(200 * time.Millisecond) // the hub hangs up before it takes note
	giveUp()
	if err := zero.wait(); err == nil || !strings.Contains(err.Error(), "rank 1 speaks wire version") || !strings.Contains(err.Error(), conn.LocalAddr().String()) {
		t.Errorf("got %v", err)
	}
}

// Rank 0's other address never answers, which must not make the rank try on.
func TestRankZeroOfAnotherBuildEndsTheSearch(t *testing.T) {
	silent, l := listen(t), listen(t)
	config, err := handshake.TLS(secret)
	if err != nil {
		t.Fatal(err)
	}
	go handshake.Serve(l, func(raw net.Conn) {
		conn := tls.Server(raw, config)
		defer conn.Close()
		_, _ = io.ReadFull(conn, make([]byte, 40))
		_, _ = conn.Write(append(binary.LittleEndian.AppendUint32([]byte("goclust\x00"), frame.Version+1), make([]byte, 28)...))
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = startMember(ctx, t, 1, 2, "", nil, func(cfg *Config) { cfg.Addrs = []string{silent.Addr().String(), l.Addr().String()} }).wait()
	want := fmt.Sprintf("%v: refused: rank 0 speaks wire version %d and rank 1 version %d", l.Addr(), frame.Version+1, frame.Version)
	if ctx.Err() != nil || err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestOtherSettingsAreRefusedByName(t *testing.T) {
	l := listen(t)
	addr := l.Addr().String()
	zero := startMember(t.Context(), t, 0, 2, addr, l)
	hasty := startMember(t.Context(), t, 1, 2, addr, nil, func(cfg *Config) { cfg.LostAfter /= 2 })
	if err := hasty.wait(); err == nil || !strings.Contains(err.Error(), "the same GOCLUST_LOST_AFTER") {
		t.Errorf("got %v", err)
	}
	wantUndisturbed(t, zero, startMember(t.Context(), t, 1, 2, addr, nil))
}

// tapped keeps all that passes on a connection.
type tapped struct {
	net.Conn
	mu   sync.Mutex
	seen []byte
}

func (c *tapped) keep(p []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = append(c.seen, p...)
}

func (c *tapped) Write(p []byte) (int, error) {
	c.keep(p)
	return c.Conn.Write(p)
}

func (c *tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.keep(p[:n])
	return n, err
}

func TestNothingPassesInTheClear(t *testing.T) {
	l := listen(t)
	addr := l.Addr().String()
	tap := &tapped{Conn: dial(t, addr)}
	wantUndisturbed(t, startMember(t.Context(), t, 0, 2, addr, l), startMember(t.Context(), t, 1, 2, addr, nil, func(cfg *Config) {
		cfg.Dial = func(context.Context, string) (net.Conn, error) { return tap, nil }
	}))
	tap.mu.Lock()
	defer tap.mu.Unlock()
	for _, text := range []string{secret, "private", "Kind"} {
		if len(tap.seen) < 1000 || bytes.Contains(tap.seen, []byte(text)) {
			t.Errorf("%q is among the %d bytes that passed", text, len(tap.seen))
		}
	}
}

// Whatever a rank sends, the hub must pass on only what others can act on.
func FuzzHub(f *testing.F) {
	f.Add(`{"Kind":"lost","Ranks":[2]}{"Kind":"finished"}{"Kind":"left"}{"Kind":"lost","Ranks":[-1]}`)
	f.Add(`{"Kind":"rejoin","History":[{"Kind":"disputed","Ranks":[1,2]},{"Kind":"answer","Ranks":[3]},{"Kind":"left","Ranks":[0]}]}`)
	f.Add(`{"Kind":"motion","Motion":{"Members":[1],"Stage":1,"Survivors":[1]}}{"Kind":"motion","Motion":{}}{"Kind":"motion"}`)
	f.Add(`{"Kind":"admitted","Motion":{"Members":[0,1,2],"Survivors":[0,1,2],"Stage":2,"Grow":true,"Newcomers":[{"Rank":3}]}}` +
		`{"Kind":"lost","Ranks":[3]}{"Kind":"arrived"}{"Kind":"admitted"}` +
		`{"Kind":"motion","Motion":{"Group":1,"Members":[1],"Survivors":[1],"Stage":2,"Grow":true,"Newcomers":[{"Rank":-4}]}}`)
	f.Fuzz(func(t *testing.T, stream string) {
		h := newHub(Config{Size: 3, LostAfter: time.Minute}, nil)
		defer h.close(0)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.begin(roster.New([]*roster.Member{{}, {}, {}}))
		h.dial = func(context.Context, int) (net.Conn, error) { return nil, io.EOF }
		for from, decoder := 0, json.NewDecoder(strings.NewReader(stream)); ; from++ {
			var n Notice
			if decoder.Decode(&n) != nil {
				break
			}
			h.handle((from+1)%3, n)
		}
		for _, fact := range h.known.facts {
			if !fact.sound(h.known.next) {
				t.Errorf("the hub announced %+v", fact)
			}
		}
	})
}

func TestJoinSaysThatRankZeroHungUp(t *testing.T) {
	l := listen(t)
	m := startMember(t.Context(), t, 1, 2, l.Addr().String(), nil)
	raw, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	config, err := handshake.TLS(secret)
	if err == nil {
		_, err = handshake.Identity{Secret: secret}.Server(tls.Server(raw, config))
	}
	raw.Close()
	if err != nil {
		t.Fatal(err)
	}
	if lost, ok := errors.AsType[*LostError](m.wait()); !ok || !lost.HungUp {
		t.Errorf("got %#v", m.err)
	}
}
