package p2p

import (
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// scriptRing shows all that has arrived at once, but wakes no one for it.
type scriptRing struct {
	*scriptConn
	reserved []byte
	brief    *frame.Brief // of the one frame that has arrived, or of the last that was written
}

func (c *scriptRing) Peek(int) ([]byte, error) {
	return c.incoming[:len(c.incoming)&^(frame.Block-1)], nil
}

func (*scriptRing) Ready(bool) bool { return false }

func (c *scriptRing) Reserve(n int) []byte {
	c.reserved = make([]byte, n)
	return c.reserved
}

func (c *scriptRing) Commit(n int, brief *frame.Brief) {
	c.written, c.brief = append(c.written, c.reserved[:n]...), brief
}

func (*scriptRing) Linger() {}

func (c *scriptRing) Brief() *frame.Brief { return c.brief }

func newRinged(t *testing.T, arrived []byte) scripted {
	s := scripted{job: new(quietJob), conn: &scriptConn{incoming: arrived, room: 1 << 20}}
	return s.attach(t, &scriptRing{scriptConn: s.conn})
}

func TestShortSendWritesTheUsualFramesWithinItsCredit(t *testing.T) {
	usual, short, buf := newScripted(t, 1<<20), newRinged(t, nil), pattern(700)
	for range testWindow / cost(700) {
		usual.start(true, buf)
		if !short.SendShort(t.Context(), 1, 0, buf, nil, elem.Uint8) {
			t.Fatal("a send was refused")
		}
	}
	if short.SendShort(t.Context(), 1, 0, buf, nil, elem.Uint8) || !slices.Equal(short.conn.written, usual.conn.written) {
		t.Errorf("wrote %v, want %v", short.conn.written, usual.conn.written)
	}
}

func TestShortReceiveTakesItsMessageAndRepaysIt(t *testing.T) {
	s, got := newRinged(t, slices.Concat(eager(pattern(1000)), eager(pattern(900)))), make([]byte, 1000)
	for _, want := range []int{1000, 900} {
		clear(got)
		if n, ok := s.RecvShort(t.Context(), 1, 0, got, nil, elem.Uint8); !ok || !slices.Equal(got[:n], pattern(want)) {
			t.Fatalf("got %v, %v", got[:n], ok)
		}
	}
	if want := encode(frame.Header{Kind: frame.Credit, Credits: uint32(cost(1000) + cost(900))}, nil); !slices.Equal(s.conn.written, want) {
		t.Errorf("wrote %v, want %v", s.conn.written, want)
	}
}

func TestABriefStandsForItsFrame(t *testing.T) {
	ringOf := func(s scripted) *scriptRing { return s.engine.peers[1].ring.(*scriptRing) }
	for size := range frame.MaxBrief + 1 {
		sender, receiver := newRinged(t, nil), newRinged(t, nil)
		sender.engine.peers[1].in.owed = 5
		sender.SendShort(t.Context(), 1, 3, pattern(size), nil, elem.Uint8)
		ringOf(receiver).brief = ringOf(sender).brief
		receiver.conn.incoming = make([]byte, len(sender.conn.written)) // so only the brief can tell

		got := make([]byte, frame.MaxBrief)
		_, otherTag := receiver.RecvShort(t.Context(), 1, 4, got, nil, elem.Uint8)
		_, otherType := receiver.RecvShort(t.Context(), 1, 3, got, nil, elem.Int8)
		n, ok := receiver.RecvShort(t.Context(), 1, 3, got, nil, elem.Uint8)
		if otherTag || otherType || !ok || !slices.Equal(got[:n], pattern(size)) {
			t.Fatalf("%d bytes: got %v, %v; the wrong receives got %v, %v", size, got[:n], ok, otherTag, otherType)
		}
		if credits := receiver.engine.peers[1].out.credits; len(receiver.conn.incoming) > 0 || credits != testWindow+5 {
			t.Errorf("%d bytes left %d in the ring, and %d credits", size, len(receiver.conn.incoming), credits)
		}
	}
}

func TestShortReceiveLeavesAllElse(t *testing.T) {
	with := func(h frame.Header) []byte {
		h.Kind, h.Source, h.Size = frame.Eager, 1, 8
		return encode(h, pattern(8))
	}
	for name, stream := range map[string][]byte{
		"another tag":   with(frame.Header{Call: frame.Call{Tag: 1}}),
		"another type":  with(frame.Header{Call: frame.Call{Type: elem.Int8}}),
		"another group": with(frame.Header{Group: 1}),
		"a collective":  with(frame.Header{Call: frame.Call{Collective: frame.Barrier, Seq: 1}}),
		"too long":      eager(pattern(101)),
		"half a frame":  eager(pattern(100))[:2*frame.Block],
		"an offer":      encode(frame.Header{Kind: frame.Offer, Source: 1, Size: 8}, nil),
		"garbage":       pattern(frame.Block),
	} {
		s := newRinged(t, stream)
		if _, ok := s.RecvShort(t.Context(), 1, 0, make([]byte, 100), nil, elem.Uint8); ok || len(s.conn.incoming) != len(stream) {
			t.Errorf("%s was taken", name)
		}
	}
}

func TestShortReceiveOvertakesNothing(t *testing.T) {
	posted := newRinged(t, eager(pattern(1)))
	posted.start(false, make([]byte, 1))
	early := newRinged(t, nil)
	early.play(eager(pattern(1)), 0)
	early.conn.incoming = eager(pattern(2))
	for name, s := range map[string]scripted{"an earlier receive": posted, "an earlier message": early} {
		if _, ok := s.RecvShort(t.Context(), 1, 0, make([]byte, 2), nil, elem.Uint8); ok {
			t.Errorf("it overtook %s", name)
		}
	}
}

func TestShortReceiveOfACollectiveWantsItsExactCallAndLength(t *testing.T) {
	ours := frame.Call{Collective: frame.AllReduce, Seq: 1, Op: elem.Sum, Count: 8}
	other := ours
	other.Op = elem.Max
	for _, c := range []struct {
		call  frame.Call
		size  int
		taken bool
	}{{ours, 8, true}, {ours, 7, false}, {other, 8, false}} {
		s := newRinged(t, encode(frame.Header{Kind: frame.Eager, Source: 1, Size: uint64(c.size), Call: c.call}, pattern(c.size)))
		turn, err := s.Begin(t.Context(), new(ours))
		if err != nil || turn.RecvShort(1, make([]byte, 8), &Fold{}) != c.taken {
			t.Errorf("%d bytes of %v: want taken to be %v (%v)", c.size, c.call, c.taken, err)
		}
	}
}
