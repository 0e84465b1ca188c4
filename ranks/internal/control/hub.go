package control

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/ranks/internal/agree"
)

// hub passes each failure on to all ranks in one order, so that they all blame
// the same rank. Every rank has one, which lies dormant until its own rank
// turns to it. Unexported methods that take no lock expect mu to be held.
type hub struct {
	cfg    Config
	tls    *tls.Config
	ctx    context.Context // ends all sessions
	cancel context.CancelFunc
	wg     sync.WaitGroup
	hungUp chan struct{} // signalled when a seated rank does

	mu       sync.Mutex
	lobby    *lobby  // on rank 0
	roster   *Roster // nil until the job starts
	active   bool
	held     []func() // what ranks said while it was dormant
	ownLeave *Notice  // its own rank's Left, if that came before the others had
	sessions map[int]*session
	known    factLog
	out      map[int]bool // ranks that have finished, left or been lost
	spared   map[int]bool // ranks that stayed when they could not reach another
	tallies  map[uint64]*agree.Tally
}

func newHub(cfg Config, config *tls.Config) *hub {
	h := &hub{
		cfg: cfg, tls: config, hungUp: make(chan struct{}, 1), known: newFactLog(),
		sessions: make(map[int]*session), out: make(map[int]bool), spared: make(map[int]bool), tallies: make(map[uint64]*agree.Tally),
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h
}

// admit serves a connection from the network, if it is from a rank of job.
func (h *hub) admit(raw net.Conn, job uint64) {
	conn := tls.Server(raw, h.tls)
	var rank int
	err := handshake.GuardFor(h.ctx, raw, handshake.Patience(h.cfg.LostAfter), func() (err error) {
		rank, err = handshake.Identity{Secret: h.cfg.Secret, Job: job, Rank: h.cfg.Rank}.Server(conn)
		if err == nil && rank <= h.cfg.Rank {
			return handshake.ErrRefused
		}
		return err
	})
	if err == nil {
		h.reached(rank)
		h.attend(rank, conn)
	} else {
		h.noteRefusal(raw.RemoteAddr(), err)
	}
}

// connectSelf returns the connection of the hub's own rank.
func (h *hub) connectSelf() net.Conn {
	ours, theirs := net.Pipe()
	h.wg.Go(func() { h.attend(h.cfg.Rank, ours) })
	return theirs
}

// attend serves one rank until it hangs up.
func (h *hub) attend(rank int, conn net.Conn) {
	s, err := newSession(h.ctx, conn, false, h.cfg.LostAfter)
	if err != nil {
		return // the loser of a race between addresses, or a sign of life
	}
	defer s.close()
	defer context.AfterFunc(h.ctx, s.hangUp)()
	n, err := s.next()
	if err != nil {
		return
	}
	if n.Relayed {
		s.watch.CannotAsk()
	}
	seated := h.seat(rank, s, n)
	for err == nil { // one that was turned away reads why, and hangs up
		if n, err = s.next(); err == nil && seated {
			h.mu.Lock()
			h.onceActive(n, rank)
			h.mu.Unlock()
		}
	}
	if seated {
		h.unseat(rank, err)
	}
}

// seat takes a rank's first notice, and reports whether it has a place.
func (h *hub) seat(rank int, s *session, n Notice) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case n.Kind == join && n.Member != nil && h.lobby != nil:
		return h.enter(rank, s, n)
	case n.Kind != rejoin || h.lobby != nil || rank >= h.cfg.Size || h.sessions[rank] != nil:
		s.hangUp()
		return false
	case h.known.isGone(rank):
		s.post(h.known.gone[rank])
		return false
	}
	h.sessions[rank] = s
	if rank != h.cfg.Rank {
		h.onceActive(n, rank)
		return true
	}
	h.active = true
	h.handle(rank, n)
	for _, do := range h.held {
		do()
	}
	h.held = nil
	return true
}

// onceActive handles a notice now, or when this hub's turn has come. Until then
// the sender may be the one that is cut off, and its news false.
func (h *hub) onceActive(n Notice, from int) {
	if h.active {
		h.handle(from, n)
	} else {
		h.held = append(h.held, func() { h.handle(from, n) })
	}
}

func (h *hub) unseat(rank int, why error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.sessions, rank)
	if h.roster == nil {
		h.lobby.leave(h, rank, why)
	} else {
		h.onceActive(lost(rank, fmt.Sprintf("%s %v", h.roster.name(rank), why)), rank)
	}
	select {
	case h.hungUp <- struct{}{}:
	default:
	}
}

// learnWhileDormant tells a dormant hub what its own rank has learnt, so that a rank
// which was dropped from the job and comes here is told so.
func (h *hub) learnWhileDormant(fact Notice) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.active && (fact.Kind == Lost || fact.Kind == Left) && h.known.record(fact) {
		h.out[fact.Ranks[0]] = true
		h.send(fact.Ranks[0], fact)
	}
}

// redirectWaiting sends on the ranks that wait at a hub whose turn will never come.
func (h *hub) redirectWaiting() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.active {
		h.cancel()
	}
}

func (h *hub) handle(from int, n Notice) {
	switch {
	case h.roster == nil && n.Kind == impatient:
		h.lobby.refuse(h, Notice{Kind: refused, Text: h.lobby.missing(h.cfg)})
	case h.roster == nil || h.known.isGone(from) || h.over():
	case n.Kind == rejoin:
		h.sendMissed(from)
		for _, old := range n.History {
			h.apply(from, old)
		}
		h.settle()
	default:
		if h.apply(from, n) {
			h.settle()
		}
	}
}

// apply acts on a notice, and reports whether a Shrink or the job may be over.
func (h *hub) apply(from int, n Notice) bool {
	if !n.sound(h.cfg.Size) {
		return false
	}
	switch n.Kind {
	case Revoked, Lost, Left, Aborted:
		if n.Kind == Left && from == h.cfg.Rank && len(h.absent()) > 0 {
			h.postpone(n)
			return false
		}
		return h.announce(n)
	case Stalled:
		h.send(h.cfg.Rank, n)
	case unreachable:
		h.send(n.Ranks[1], n)
	case disputed:
		return h.arbitrate(n)
	case question:
		h.broadcast(n)
	case answer:
		h.send(n.Ranks[0], n)
	case motion:
		h.count(from, *n.Motion)
		return true
	case finished:
		h.out[from] = true
		return true
	}
	return false
}

func (h *hub) send(rank int, n Notice) {
	if s := h.sessions[rank]; s != nil {
		s.post(n)
	}
}

func (h *hub) broadcast(n Notice) {
	line := n.encode()
	for _, s := range h.sessions {
		s.postEncoded(line)
	}
}

// sendMissed tells a rank that has just come what it may have missed.
func (h *hub) sendMissed(rank int) {
	for _, fact := range h.known.facts {
		h.send(rank, fact)
	}
	for _, tally := range h.tallies {
		h.send(rank, ruling(tally))
	}
}

// announce tells every rank a fact, unless it has before.
func (h *hub) announce(fact Notice) bool {
	if !h.known.record(fact) {
		return false
	}
	if fact.Kind == Lost || fact.Kind == Left {
		h.out[fact.Ranks[0]] = true
	}
	h.broadcast(fact)
	return true
}

// arbitrate drops one of two live ranks that cannot reach each other. That is
// the one complained of, unless it runs the hub, or the other has had this
// trouble before and so is the likelier cause.
func (h *hub) arbitrate(n Notice) bool {
	stays, goes := n.Ranks[0], n.Ranks[1]
	if h.known.isGone(stays) || h.known.isGone(goes) || stays == goes {
		return false
	}
	if goes == h.cfg.Rank || h.spared[stays] && stays != h.cfg.Rank {
		stays, goes = goes, stays
	}
	h.spared[stays] = true
	return h.announce(lost(goes, fmt.Sprintf("%s is cut off from %s (%s); check the network and firewalls between them",
		h.roster.name(goes), h.roster.name(stays), n.Text)))
}

func (h *hub) count(from int, vote agree.Motion) {
	tally := h.tallies[vote.Group]
	if tally == nil {
		tally = agree.NewTally(vote, h.cfg.Rank)
		h.tallies[vote.Group] = tally
		h.tellMembers(tally)
	}
	tally.Cast(from, vote)
}

func ruling(tally *agree.Tally) Notice { return Notice{Kind: motion, Motion: new(tally.Ruling())} }

func (h *hub) tellMembers(tally *agree.Tally) {
	n := ruling(tally)
	for _, rank := range n.Motion.Members {
		h.send(rank, n)
	}
}

// settle rules on each Shrink that can move on, and lets all ranks go once none
// needs another. One that closed its connections sooner could destroy data that
// is still on its way.
func (h *hub) settle() {
	if h.ownLeave != nil && len(h.absent()) == 0 {
		h.announce(*h.ownLeave)
	}
	for _, tally := range h.tallies {
		for tally.Advance(func(rank int) bool { return h.out[rank] }) {
			h.tellMembers(tally)
		}
	}
	if h.over() {
		h.closeLobby() // so that a rank that joins again waits for the next job's hub
		h.broadcast(Notice{Kind: end})
	}
}

func (h *hub) over() bool { return len(h.out) == h.cfg.Size }

// close lets the ranks read their last notices and hang up. It stops waiting
// once none has done so for as long as patience.
func (h *hub) close(patience time.Duration) {
	h.closeLobby()
	for waiting := true; waiting && h.occupied(); {
		select {
		case <-h.hungUp:
		case <-time.After(patience):
			waiting = false
		}
	}
	h.cancel()
	h.wg.Wait()
}

func (h *hub) occupied() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.active && len(h.sessions) > 0
}
