package p2p

import (
	"context"
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// readyRing lets a sweep see what has arrived.
type readyRing struct{ scriptRing }

func (c *readyRing) Ready(bool) bool { return len(c.incoming) > 0 }

func TestAStandingReceiveLeavesBusyCallersTheirMessages(t *testing.T) {
	s := scripted{job: new(quietJob), conn: &scriptConn{room: 1 << 20}}
	s = s.attach(t, &readyRing{scriptRing{scriptConn: s.conn}})
	takesOver := func(callersSwept bool) bool {
		e := s.engine
		e.mu.Lock()
		defer e.mu.Unlock()
		s.conn.incoming, e.background.urgent = eager(nil), false
		e.takeOverIfStarved(callersSwept)
		s.conn.incoming = nil
		return e.background.urgent
	}
	stand := func() *Request {
		r := new(Request)
		s.Start(r, &Transfer{Member: Any, Tag: 7, Buf: elem.Span{Bytes: make([]byte, 8)}})
		return r
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = stand().Wait(cancelled)
	stand()
	if takesOver(true) || !takesOver(false) {
		t.Error("a receive with no message must be served exactly if the callers have not swept")
	}
	s.play(encode(frame.Header{Kind: frame.Offer, Source: 1, Size: 8, Call: frame.Call{Tag: 7}}, nil), 0)
	if !takesOver(true) {
		t.Error("a receive that is under way was left to starve")
	}
}
