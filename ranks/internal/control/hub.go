package control

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/ranks/internal/agree"
	"github.com/goclust/goclust/ranks/internal/roster"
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
	carry  func(w *wire, leader int) // serves a rank that comes to this one for a ride
	hungUp chan struct{}             // signalled when a seated rank or a guest does

	mu       sync.Mutex
	lobby    *lobby        // on rank 0
	terms    *roster.Terms // nil until the job starts
	relayed  bool          // some rank reaches the hub through the launcher
	dial     dialer
	leader   int // the rank whose hub its own rank follows
	active   bool
	held     []heldNotice       // what ranks said while it was dormant
	ownLeave *Notice            // its own rank's Left, if that came before the others had
	accused  []Notice           // losses that it is not yet sure of
	callers  map[uint64]*caller // all sessions, by ticket
	sessions map[int]*caller    // those of seated ranks
	known    factLog
	finished map[int]bool      // ranks in the job that need no other any more
	spared   map[int]bool      // ranks that stayed when they could not reach another
	silent   map[int]time.Time // when ranks that were lost in silence were last heard
	tallies  map[uint64]*agree.Tally
	proposed *agree.Tally // the last Grow that this hub was the first to propose
	stale    []uint64     // the tallies that were final at the last Grow
	room     waitingRoom

	gathering *time.Timer // see gatherSoon
}

type dialer func(ctx context.Context, rank int) (net.Conn, error)

type heldNotice struct {
	from int
	Notice
}

func newHub(cfg Config, config *tls.Config) *hub {
	h := &hub{
		cfg: cfg, tls: config, hungUp: make(chan struct{}, 1), known: newFactLog(nil),
		callers: make(map[uint64]*caller), sessions: make(map[int]*caller),
		finished: make(map[int]bool), spared: make(map[int]bool), silent: make(map[int]time.Time), tallies: make(map[uint64]*agree.Tally),
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h
}

// begin tells the hub of the job.
func (h *hub) begin(r *roster.Roster) {
	h.terms, h.relayed, h.known = &r.Terms, r.Relayed, newFactLog(r.Members)
}

// admit serves a connection from the network, if it is from a rank of job, or from
// a newcomer, which does not know the job yet.
func (h *hub) admit(raw net.Conn, job uint64) {
	conn := tls.Server(raw, h.tls)
	var rank int
	err := handshake.GuardFor(h.ctx, raw, handshake.Patience(h.cfg.LostAfter), func() (err error) {
		rank, err = handshake.Identity{Secret: h.cfg.Secret, Job: job, Rank: h.cfg.Rank}.Server(conn)
		isNewcomer := rank == handshake.NoRank && job == 0
		if err == nil && (rank == h.cfg.Rank || rank < 0 && !isNewcomer) {
			return handshake.ErrRefused
		}
		return err
	})
	if err != nil {
		h.noteRefusal(raw.RemoteAddr(), err)
		return
	}
	h.reached(rank)
	h.attend(rank, conn)
}

// connectSelf returns the connection of the hub's own rank.
func (h *hub) connectSelf() net.Conn {
	ours, theirs := net.Pipe()
	h.wg.Go(func() { h.attend(h.cfg.Rank, ours) })
	return theirs
}

// expectRank has a new session seated by its first notice. One that is turned away
// reads why, and hangs up.
func (h *hub) expectRank(c *caller, rank int) {
	c.rank, c.leave = rank, func(error) {}
	c.hear = func(first Notice) {
		c.hear = func(Notice) {}
		if h.seat(rank, c, first) {
			c.hear = func(n Notice) { h.onceActive(n, rank) }
			c.leave = func(why error) { h.unseat(rank, why) }
		}
	}
}

// seat takes a rank's first notice, and reports whether it has a place.
func (h *hub) seat(rank int, s *caller, n Notice) bool {
	switch {
	case n.Kind == join && n.Member != nil && h.lobby != nil:
		return h.enter(rank, s, n)
	case n.Kind == rejoin && h.known.isGone(rank):
		s.post(h.turnAway(rank, n.History))
		return false
	case n.Kind != rejoin || h.lobby != nil || h.sessions[rank] != nil:
		s.hangUp()
		return false
	}
	// A newcomer may know of its admission before this hub does.
	h.sessions[rank] = s
	if rank != h.cfg.Rank {
		h.onceActive(n, rank)
		return true
	}
	h.active = true
	h.handle(rank, n)
	for _, held := range h.held {
		h.handle(held.from, held.Notice)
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
		h.held = append(h.held, heldNotice{from, n})
	}
}

func (h *hub) unseat(rank int, why error) {
	s := h.sessions[rank]
	if silence := s.overdue(); silence > 0 && h.active {
		h.silent[rank] = time.Now().Add(-silence)
	}
	delete(h.sessions, rank)
	if h.terms == nil {
		h.lobby.leave(h, rank, why)
	} else if !h.known.isGone(rank) {
		h.accuse(s, lost(rank, fmt.Sprintf("%s %v", h.known.name(rank), why)))
	}
	h.noteHangUp()
}

func (h *hub) noteHangUp() {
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
	if h.active || !fact.isDeparture() && fact.Kind != Admitted || !h.record(fact) {
		return
	}
	if fact.isDeparture() {
		h.turnAwayWaiting(fact.Ranks[0])
	}
}

// ageWhileDormant follows each Grow that its own rank has seen carried.
func (h *hub) ageWhileDormant() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.active {
		h.age()
	}
}

// age drops what no rank can need any more; see factLog.
func (h *hub) age() {
	h.known.age()
	maps.DeleteFunc(h.silent, func(rank int, _ time.Time) bool { return h.known.members.Find(rank) == nil })
	for _, group := range h.stale {
		delete(h.tallies, group)
	}
	h.stale = h.stale[:0]
	for group, tally := range h.tallies {
		if ruling := tally.Ruling(); ruling.Final() {
			h.stale = append(h.stale, group)
		}
	}
}

// follow notes whose hub its own rank has turned to.
func (h *hub) follow(leader int, dial dialer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.leader, h.dial = leader, dial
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
	case h.terms == nil && n.Kind == impatient:
		h.lobby.refuse(h, Notice{Kind: refused, Text: h.lobby.missing(h.cfg)})
	case h.terms == nil || h.known.isGone(from) || h.over():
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

// apply acts on a notice, and reports whether a vote or the job may be over.
func (h *hub) apply(from int, n Notice) bool {
	if !n.sound(h.known.next) {
		return false
	}
	switch n.Kind {
	case Revoked, Lost, Left, Aborted:
		if n.Kind == Left && from == h.cfg.Rank && len(h.absent()) > 0 {
			h.postpone(n)
			return false
		}
		return h.announce(n)
	case Admitted:
		if !h.letIn(*n.Motion) {
			return false
		}
		h.count(from, *n.Motion)
		return true
	case arrived:
		delete(h.room.arriving, from)
		return true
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
		if from < h.known.next && !h.known.isGone(from) {
			h.finished[from] = true
		}
		return true
	}
	return false
}

func (h *hub) send(rank int, n Notice) {
	if s := h.sessions[rank]; s != nil {
		s.post(n)
	}
}

func (h *hub) broadcast(n Notice) { multicast(n, slices.Collect(maps.Values(h.sessions))) }

// sendMissed tells a rank that has just come what it may have missed.
func (h *hub) sendMissed(rank int) {
	for _, fact := range h.known.facts {
		h.send(rank, fact)
	}
	for _, tally := range h.tallies {
		h.send(rank, ruling(tally))
	}
	if h.room.announced {
		h.send(rank, Notice{Kind: waiting, Size: len(h.room.guests)})
	}
}

// record keeps a fact, and reports whether it is news.
func (h *hub) record(fact Notice) bool {
	if !h.known.record(fact) {
		return false
	}
	if fact.isDeparture() {
		delete(h.finished, fact.Ranks[0])
		delete(h.room.arriving, fact.Ranks[0])
	}
	if fact.Kind == Admitted {
		clear(h.spared) // old troubles say little of the new ranks'
		h.relayed = h.relayed || slices.ContainsFunc(fact.Motion.Newcomers, func(m roster.Member) bool { return m.Relayed })
	}
	return true
}

// out reports whether a rank has finished, left or been lost.
func (h *hub) out(rank int) bool { return h.finished[rank] || h.known.isGone(rank) }

// announce tells every rank a fact, unless it has before.
func (h *hub) announce(fact Notice) bool {
	if !h.record(fact) {
		return false
	}
	h.broadcast(fact)
	return true
}

// arbitrate drops one of two live ranks that cannot reach each other. That is
// the one complained of, or a newcomer that came after it, unless it runs the hub,
// or the other has had this trouble before and so is the likelier cause.
func (h *hub) arbitrate(n Notice) bool {
	stays, goes := n.Ranks[0], n.Ranks[1]
	if h.known.isGone(stays) || h.known.isGone(goes) || stays == goes {
		return false
	}
	if stays >= h.terms.Founders && stays > goes {
		stays, goes = goes, stays
	}
	if goes == h.cfg.Rank || h.spared[stays] && stays != h.cfg.Rank {
		stays, goes = goes, stays
	}
	h.spared[stays] = true
	return h.announce(lost(goes, fmt.Sprintf("%s is cut off from %s (%s); check the network and firewalls between them",
		h.known.name(goes), h.known.name(stays), n.Text)))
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
	var members []*caller
	for _, rank := range slices.Compact(slices.Sorted(slices.Values(n.Motion.Members))) {
		if s := h.sessions[rank]; s != nil {
			members = append(members, s)
		}
	}
	multicast(n, members)
}

// settle rules on each vote that can move on, and lets all ranks go once none
// needs another. One that closed its connections sooner could destroy data that
// is still on its way.
func (h *hub) settle() {
	if h.ownLeave != nil && len(h.absent()) == 0 {
		h.announce(*h.ownLeave)
	}
	for _, tally := range h.tallies {
		h.advance(tally)
	}
	h.tellOfArrivals()
	if h.over() {
		h.closeLobby() // so that a rank that joins again waits for the next job's hub
		h.broadcast(Notice{Kind: end})
		for _, g := range h.room.guests {
			h.dismiss(g)
		}
	}
}

func (h *hub) advance(tally *agree.Tally) {
	choose := func(members []int) []roster.Member {
		h.proposed = tally
		return h.chooseGuests(members)
	}
	for tally.Advance(h.out, choose) {
		ruling := tally.Ruling()
		if ruling.Carried() && len(ruling.Newcomers) > 0 {
			h.letIn(ruling)
		}
		h.tellMembers(tally)
		if ruling.Supersedes() {
			delete(h.tallies, ruling.Follows)
		}
		// A hub that only repeats an outcome has not seen the ranks catch up.
		if ruling.Carried() && tally == h.proposed {
			h.age()
		}
	}
}

func (h *hub) over() bool { return len(h.finished) == h.known.size() }

// close lets the ranks read their last notices and hang up. It stops waiting
// once none has done so for as long as patience.
func (h *hub) close(patience time.Duration) {
	if !h.hasRiders() { // which may need it to come back
		h.closeLobby()
	}
	for waiting := true; waiting && h.occupied(); {
		select {
		case <-h.hungUp:
		case <-time.After(patience):
			waiting = false
		}
	}
	h.closeLobby()
	h.mu.Lock()
	h.cancel()
	if h.gathering != nil {
		h.gathering.Stop()
	}
	h.mu.Unlock()
	h.wg.Wait()
}

// spawn starts a task, unless close may be waiting for the last one already.
func (h *hub) spawn(task func()) {
	if h.ctx.Err() == nil {
		h.wg.Go(task)
	}
}

func (h *hub) occupied() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.active && (len(h.sessions) > 0 || h.over() && len(h.room.guests) > 0)
}
