package control

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/ranks/internal/agree"
	"github.com/goclust/goclust/ranks/internal/roster"
)

func anyLinks(_, _ link.Offer, _, _ string) error { return nil }

func newcomerAt(addr string) Newcomer {
	return Newcomer{
		Config:   Config{Secret: secret, Addrs: []string{addr}, Dial: handshake.Dial},
		Describe: func(bool) (roster.Member, error) { return roster.Member{Offer: link.Offer{Host: "late"}}, nil },
	}
}

func TestOnlySoManyMayWait(t *testing.T) {
	h := newHub(Config{Compatible: anyLinks}, nil)
	defer h.close(0)
	var ahead []*guest
	for range maxGuests {
		if why := h.whyTurnedAway(new(roster.Member), ahead); why != "" {
			t.Fatal(why)
		}
		ahead = append(ahead, &guest{self: new(roster.Member)})
	}
	if why := h.whyTurnedAway(new(roster.Member), ahead); !strings.Contains(why, "256 newcomers wait already") {
		t.Errorf("got %q", why)
	}
}

func TestNewcomerOfAnotherBuildIsToldSo(t *testing.T) {
	l := listen(t)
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
	_, _, err = Knock(t.Context(), newcomerAt(l.Addr().String()))
	want := fmt.Sprintf("rank 0 speaks wire version %d and the newcomer version %d", frame.Version+1, frame.Version)
	if !errors.Is(err, handshake.ErrRefused) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

// The hub learns of an admission that another hub made, and never told the newcomer of.
func TestLaterHubWelcomesOneThatWasLetIn(t *testing.T) {
	l := listen(t)
	zero := startMember(t.Context(), t, 0, 1, l.Addr().String(), l, func(cfg *Config) { cfg.Compatible = anyLinks })
	if err := zero.wait(); err != nil {
		t.Fatal(err)
	}
	var late *Client
	knocked := make(chan error)
	go func() {
		var err error
		late, _, err = Knock(t.Context(), newcomerAt(l.Addr().String()))
		knocked <- err
	}()
	for waits, changed := zero.NewcomerWaits(); !waits; waits, changed = zero.NewcomerWaits() {
		<-changed
	}

	h := zero.hub
	h.mu.Lock()
	g := h.room.guests[0]
	h.room.guests = nil
	h.dial = func(ctx context.Context, _ int) (net.Conn, error) { // its port is open, and says nothing
		<-ctx.Done()
		return nil, ctx.Err()
	}
	grow := agree.Motion{Group: 7, Members: []int{0}, Survivors: []int{0}, Stage: agree.Agreed, Grow: true}
	grow.Newcomers = roster.Number([]*roster.Member{g.self}, 1)
	h.handle(0, Notice{Kind: Admitted, Motion: &grow})
	h.mu.Unlock()
	g.hangUp()

	if err := <-knocked; err != nil {
		t.Fatal(err)
	}
	defer late.Close(io.EOF)
	if late.Rank() != 1 || late.LostAfter() != time.Minute || fmt.Sprint(late.Live()) != "[0 1]" {
		t.Errorf("it is rank %d of %v, and allows %v", late.Rank(), late.Live(), late.LostAfter())
	}
}

func TestSilenceShowsBeforeTheLossAndAfter(t *testing.T) {
	l := listen(t)
	var cut atomic.Bool
	quick := func(cfg *Config) { cfg.LostAfter = 1600 * time.Millisecond }
	zero := startMember(t.Context(), t, 0, 2, l.Addr().String(), l, quick)
	one := startMember(t.Context(), t, 1, 2, layCable(t, l.Addr().String(), &cut), nil, quick)
	if err := errors.Join(zero.wait(), one.wait()); err != nil {
		t.Fatal(err)
	}
	cut.Store(true)
	for zero.Silence(1) == 0 {
		time.Sleep(time.Millisecond)
	}
	if n := <-zero.heard; n.Kind != Lost || zero.Silence(1) < 1600*time.Millisecond || zero.Silence(0) != 0 {
		t.Errorf("after %+v, rank 1 has been silent for %v", n, zero.Silence(1))
	}
}

func TestFactLogForgetsAfterTwoGrows(t *testing.T) {
	l := newFactLog(roster.New([]*roster.Member{{}, {}}).Members)
	for rank := 1; rank < 100; rank++ {
		admission := Notice{Kind: Admitted, Motion: &agree.Motion{Newcomers: []roster.Member{{Rank: rank + 1}}}}
		if !l.record(lost(rank, "why")) || !l.record(Notice{Kind: Revoked, Group: uint64(rank)}) || !l.record(admission) || l.record(admission) {
			t.Fatalf("round %d went wrong", rank)
		}
		l.age()
	}
	if len(l.facts) != 3 || len(l.members) != 3 || len(l.revoked) != 1 || fmt.Sprint(l.live(), l.size()) != "[0 100] 2" {
		t.Errorf("it holds %+v", l)
	}
	if !l.isGone(1) || l.isGone(101) || l.record(lost(1, "again")) || !strings.Contains(l.whyGone(1).Text, "as a newcomer") || l.whyGone(99).Text != "why" {
		t.Errorf("it has forgotten too much: %+v", l)
	}
}

func TestNewcomerThatCannotReachAMemberIsTheOneToGo(t *testing.T) {
	for _, pair := range [][]int{{1, 2}, {2, 1}} {
		h := newHub(Config{}, nil)
		h.begin(roster.New([]*roster.Member{{}, {}}))
		h.spared[1] = true // from before the newcomer
		h.record(Notice{Kind: Admitted, Motion: &agree.Motion{Newcomers: []roster.Member{{Rank: 2}}}})
		h.arbitrate(Notice{Kind: disputed, Ranks: pair})
		if live := fmt.Sprint(h.known.live()); live != "[0 1]" {
			t.Errorf("after rank %d complained, %s are left", pair[0], live)
		}
		h.close(0)
	}
}

// farConn seems to come from another machine.
type farConn struct{ net.Conn }

func (farConn) LocalAddr() net.Addr  { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }
func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 2)} }

func TestJobOnLoopbackRefusesOtherMachines(t *testing.T) {
	h := newHub(Config{}, nil)
	defer h.close(0)
	h.begin(roster.New([]*roster.Member{{}}))
	h.active = true
	for loopback, want := range map[bool]Kind{false: terms, true: refused} {
		h.terms.Loopback = loopback
		if got := h.greeting(farConn{}); got.Kind != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
