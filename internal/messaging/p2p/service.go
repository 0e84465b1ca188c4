package p2p

import (
	"errors"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// Handler acts on a message, and may ask for one transfer to follow it. Its
// error revokes the group. It runs with the Engine's mutex held, so it must not
// block, or call back other than through reply.
type Handler func(source int, message []byte, reply Reply) (next Transfer, follow bool, err error)

// Reply sends a member a copy of some bytes.
type Reply func(member int, tag int32, data []byte)

// ErrLater is a Handler's way to wait: it is soon called again with the same message.
var ErrLater = errors.New("the message must wait")

const retryAfter = 100 * time.Microsecond

// service answers messages on whichever goroutine does the I/O. A goroutine of
// its own would add two hand-offs to every answer.
type service struct {
	group     *Group
	handle    Handler
	receive   Transfer
	listening *Request // for the next message
	following []follower
	reply     Reply
	spare     [][]byte    // for the copies that reply makes
	retry     *time.Timer // nil before the first ErrLater
}

// follower is a transfer that a Handler has asked for.
type follower struct {
	*Request
	copied []byte // by a Reply
}

// mostSpareCopies bounds what a burst of replies leaves behind.
const mostSpareCopies = 16

// services is what an Engine keeps for all of its groups' services.
type services struct {
	running   []*service
	locks     map[*Group]Locks
	busyTurns int // turns for which more messages are likely
}

// busyTurnsPerMessage outlasts a round trip on a slow network.
const busyTurnsPerMessage = 4096

// Serve has handle called for each message of bytes with a tag, until the group
// fails. buf must hold the longest. It returns at once.
func (g *Group) Serve(tag int32, buf []byte, handle Handler) {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if g.err != nil {
		return
	}
	s := &service{group: g, handle: handle, receive: Transfer{Member: Any, Tag: tag, Buf: elem.Span{Bytes: buf}}}
	s.reply = s.sendCopy
	s.listening = g.startPooled(&s.receive)
	e.services.running = append(e.services.running, s)
	e.services.answerAll()
	e.background.expectWork()
}

// answerAll answers the messages that have come. It must follow every read, so
// that a receive that a Handler asks for is posted before its message is met.
func (all *services) answerAll() {
	for i := len(all.running) - 1; i >= 0; i-- {
		s := all.running[i]
		for s.reap(); s.listening.done && s.group.err == nil; s.reap() {
			all.busyTurns = busyTurnsPerMessage
			err := s.answer()
			if errors.Is(err, ErrLater) {
				s.retrySoon()
				break
			}
			if err != nil {
				s.group.revokeFor(err)
			}
		}
		if s.group.err != nil {
			all.running = slices.Delete(all.running, i, i+1)
		}
	}
}

func (s *service) answer() error {
	g, r := s.group, s.listening
	if r.err != nil {
		return r.err
	}
	next, follow, err := s.handle(r.status.Source, s.receive.Buf.Bytes[:r.status.Count], s.reply)
	if err != nil {
		return err
	}
	if g.err != nil { // a reply has found its link broken
		return g.err
	}
	if follow && !g.sendAtOnce(&next) {
		s.following = append(s.following, follower{Request: g.startPooled(&next)})
	}
	g.engine.recycle(r)
	s.listening = g.startPooled(&s.receive)
	return nil
}

func (s *service) sendCopy(member int, tag int32, data []byte) {
	g := s.group
	send := Transfer{Send: true, Member: member, Tag: tag, Buf: elem.Span{Bytes: data}}
	if g.err != nil || g.sendAtOnce(&send) {
		return
	}
	var copied []byte
	if last := len(s.spare) - 1; last >= 0 {
		copied, s.spare = s.spare[last], s.spare[:last]
	}
	copied = append(copied[:0], data...)
	send.Buf.Bytes = copied
	s.following = append(s.following, follower{g.startPooled(&send), copied})
}

// retrySoon makes sure of another try, even if nothing more is read.
func (s *service) retrySoon() {
	if s.retry != nil {
		s.retry.Reset(retryAfter)
		return
	}
	e := s.group.engine
	s.retry = time.AfterFunc(retryAfter, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.services.answerAll()
	})
}

// reap recycles the transfers that have ended. One that failed revokes the
// group, before a later answer can suggest that it worked.
func (s *service) reap() {
	var failure error
	s.following = slices.DeleteFunc(s.following, func(r follower) bool {
		if !r.done {
			return false
		}
		if r.err != nil {
			failure = r.err
		}
		if r.copied != nil && len(s.spare) < mostSpareCopies {
			s.spare = append(s.spare, r.copied)
		}
		s.group.engine.recycle(r.Request)
		return true
	})
	if failure != nil && s.group.err == nil {
		s.group.revokeFor(failure)
	}
}

// expectMore reports whether a caller should look at every peer in this turn,
// and count their traffic as a reason to stay awake.
func (all *services) expectMore() bool {
	if all.busyTurns == 0 {
		return false
	}
	all.busyTurns--
	return true
}
