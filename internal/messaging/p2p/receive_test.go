package p2p

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// quietJob is a job whose other rank is played by a script.
type quietJob struct{ unreachable error }

func (*quietJob) Name(rank int) string              { return fmt.Sprint("rank ", rank) }
func (*quietJob) Link(int) string                   { return "tcp" }
func (*quietJob) Fallback(int) string               { return "" }
func (*quietJob) Connect(int)                       {}
func (j *quietJob) Unreachable(_ int, err error)    { j.unreachable = err }
func (*quietJob) Revoked(uint64, *Fault)            {}
func (*quietJob) Explain(_ string, err error) error { return err }

// scriptConn delivers what a test gives it a block at a time, and takes only
// as much as the test has room for.
type scriptConn struct {
	incoming, written []byte
	room, writes      int
}

func (c *scriptConn) Write(bufs [][]byte) (int, error) {
	all := slices.Concat(bufs...)
	n := min(len(all), c.room)
	c.writes++
	c.written, c.room = append(c.written, all[:n]...), c.room-n
	return n, nil
}

func (c *scriptConn) Peek(int) ([]byte, error) {
	return c.incoming[:min(len(c.incoming)&^(frame.Block-1), frame.Block)], nil
}

func (c *scriptConn) Discard(n int) { c.incoming = c.incoming[n:] }

func (c *scriptConn) Read(p []byte) (int, error) {
	arrived, _ := c.Peek(0)
	c.Discard(len(arrived))
	return copy(p, arrived), nil
}

func (*scriptConn) Watch(bool) (int, int16, bool) { return -1, 0, false }
func (*scriptConn) Close() error                  { return nil }

const testWindow = 4096

// scripted is rank 0 of two.
type scripted struct {
	*Group
	job  *quietJob
	conn *scriptConn
}

func newScripted(t *testing.T, room int) scripted {
	s := scripted{job: new(quietJob), conn: &scriptConn{room: room}}
	return s.attach(t, s.conn)
}

func (s scripted) attach(t *testing.T, conn link.Conn) scripted {
	e, err := New(Options{Job: s.job, Size: 2, Window: testWindow})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	s.Group = e.NewGroup(0, []int{0, 1}, Shape{Size: 2})
	e.Attach(1, conn, nil)
	return s
}

// play lets bytes arrive and makes room for more, and serves the peer.
func (s scripted) play(arriving []byte, room int) {
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	s.conn.incoming, s.conn.room = append(s.conn.incoming, arriving...), s.conn.room+room
	for moved := true; moved; {
		moved = e.peers[1].serve()
	}
}

func encode(h frame.Header, payload []byte) []byte {
	var block [frame.Block]byte
	h.Length = uint32(len(payload))
	h.Encode(&block)
	return slices.Concat(block[:], payload, padding[:frame.Padded(len(payload))-len(payload)])
}

func eager(payload []byte) []byte {
	return encode(frame.Header{Kind: frame.Eager, Source: 1, Size: uint64(len(payload))}, payload)
}

func pattern(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(i%251 + 1)
	}
	return b
}

func (s scripted) start(send bool, buf []byte) *Request {
	r := new(Request)
	s.Start(r, &Transfer{Send: send, Member: 1, Buf: elem.Span{Bytes: buf}})
	return r
}

func TestReceivePostedAtEveryPointOfAnArrival(t *testing.T) {
	want := pattern(300)
	whole := eager(want)
	for cut := 0; cut <= len(whole); cut += frame.Block {
		s := newScripted(t, 0)
		s.play(whole[:cut], 0)
		got := make([]byte, len(want))
		r := s.start(false, got)
		s.play(whole[cut:], 0)
		if _, err := r.Wait(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Errorf("posted after %d bytes: got %v, %v", cut, got, err)
		}
	}
}

func TestCancelledReceiveLetsGoOfItsBuffer(t *testing.T) {
	s := newScripted(t, 0)
	whole, buf := eager(pattern(300)), make([]byte, 300)
	r := s.start(false, buf)
	s.play(whole[:2*frame.Block], 0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.Wait(ctx); !errors.Is(err, ErrRevoked) || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	clear(buf)
	s.play(whole[2*frame.Block:], 0)
	if slices.Max(buf) != 0 || s.job.unreachable != nil {
		t.Errorf("the rest of the frame gave %v, %v", buf, s.job.unreachable)
	}
}

func TestRevokedSendCompletesItsFrameFromACopy(t *testing.T) {
	s := newScripted(t, 100)
	buf := pattern(300)
	r := s.start(true, buf)
	s.Revoke(errors.New("test"))
	if _, err := r.Wait(t.Context()); !errors.Is(err, ErrRevoked) {
		t.Fatalf("got %v", err)
	}
	clear(buf)
	s.play(nil, 1000)
	if want := encode(frame.Header{Kind: frame.Eager, Size: 300}, pattern(300)); !slices.Equal(s.conn.written, want) {
		t.Errorf("wrote %v, want %v", s.conn.written, want)
	}
}

func TestTwoSendsShareAWrite(t *testing.T) {
	for _, size := range []int{0, 24, maxHeldBack} {
		apart, together := newScripted(t, 1<<20), newScripted(t, 1<<20)
		first := Transfer{Send: true, Member: 1, Buf: elem.Span{Bytes: pattern(size)}}
		second := Transfer{Send: true, Member: 1, Tag: 1, Buf: elem.Span{Bytes: pattern(300)}}
		for range 2 {
			_, err1 := apart.Do(t.Context(), first)
			_, err2 := apart.Do(t.Context(), second)
			_, err3 := together.Do(t.Context(), first, second)
			if err := errors.Join(err1, err2, err3); err != nil {
				t.Fatal(err)
			}
		}
		if got := together.conn; got.writes != 2 || !slices.Equal(got.written, apart.conn.written) {
			t.Errorf("after %d bytes, %d writes made %v, want %v", size, got.writes, got.written, apart.conn.written)
		}
	}
}

func TestBrokenProtocolSeversTheConnection(t *testing.T) {
	for name, stream := range map[string][]byte{
		"garbage":       pattern(frame.Block),
		"beyond credit": slices.Repeat(eager(pattern(1000)), 8),
		"false source":  encode(frame.Header{Kind: frame.Eager, Source: 0}, nil),
		"data too long": slices.Concat(encode(frame.Header{Kind: frame.Offer, Source: 1, Size: 8}, nil), encode(frame.Header{Kind: frame.Data}, pattern(9))),
	} {
		s := newScripted(t, 1000)
		s.start(false, make([]byte, 8))
		s.play(stream, 0)
		if s.job.unreachable == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

// Whatever a peer sends, a rank stays inside its buffers and its window.
func FuzzFrames(f *testing.F) {
	f.Add(slices.Concat(eager(pattern(70)), eager(nil), eager(pattern(200))))
	f.Add(slices.Concat(encode(frame.Header{Kind: frame.Offer, Source: 1, Size: 90, ID: 5}, nil), encode(frame.Header{Kind: frame.Data, ID: 5}, pattern(90))))
	f.Add(encode(frame.Header{Kind: frame.Accept, ID: 1, Size: 2000}, nil))
	f.Add(encode(frame.Header{Kind: frame.Probe, Source: 1, Call: frame.Call{Collective: frame.Barrier, Seq: 1}}, nil))
	f.Fuzz(func(t *testing.T, stream []byte) {
		s := newScripted(t, 1<<20)
		guarded := make([]byte, 200)
		s.start(false, guarded[:100])
		s.start(true, pattern(2000))
		s.play(stream, 0)
		short := newRinged(t, stream)
		short.RecvShort(t.Context(), 1, 0, guarded[:100], nil, elem.Uint8)
		if turn, err := s.Begin(t.Context(), &frame.Call{Collective: frame.Barrier}); err == nil {
			turn.End()
		}
		s.engine.mu.Lock()
		defer s.engine.mu.Unlock()
		held := 0
		for _, m := range s.messages.early.items() {
			held += len(m.data)
		}
		if held > testWindow || slices.Max(guarded[100:]) != 0 {
			t.Fatalf("holds %d bytes, and wrote %v past its buffer", held, guarded[100:])
		}
	})
}
