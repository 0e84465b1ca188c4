package control

import (
	"fmt"
	"net"
	"slices"

	"github.com/goclust/goclust/ranks/internal/agree"
	"github.com/goclust/goclust/ranks/internal/roster"
)

const (
	// maxGuests is how many newcomers may wait at once.
	maxGuests = 256

	// maxContacts is how many ranks' ports are given as ways to the job.
	maxContacts = 16
)

// waitingRoom is the part of a hub that holds newcomers until a Grow.
type waitingRoom struct {
	guests    []*guest // in the order they came
	announced bool     // the ranks have been told that some wait

	admitting uint64       // names the last Grow that let any in
	arriving  map[int]bool // those of its newcomers that may not be dialled yet; nil once the ranks know of none
}

// guest is a newcomer's session with the hub.
type guest struct {
	*caller
	self *roster.Member
}

// expectNewcomer greets a newcomer, and serves it as a rank once it is one. One that
// is turned away reads why, and hangs up.
func (h *hub) expectNewcomer(c *caller, conn net.Conn) {
	g, greeting := &guest{caller: c}, h.greeting(conn)
	c.post(greeting)
	c.hear = func(n Notice) {
		if g.rank > 0 {
			h.handle(g.rank, n)
		} else if n.Kind == knock && n.Member != nil && g.self == nil && greeting.Kind == terms {
			h.hearKnock(g, n)
		}
	}
	c.leave = func(why error) {
		if g.rank > 0 {
			h.unseat(g.rank, why)
			return
		}
		h.dropGuests(func(other *guest) bool { return other == g })
		h.noteHangUp()
	}
}

// greeting returns the first thing that a newcomer hears.
func (h *hub) greeting(conn net.Conn) Notice {
	switch {
	case h.terms == nil || h.known.isGone(h.cfg.Rank):
		return Notice{Kind: elsewhere}
	case !h.active && (h.leader == h.cfg.Rank || h.known.isGone(h.leader)):
		return Notice{Kind: elsewhere}
	case !h.active:
		return Notice{Kind: elsewhere, Addrs: h.known.members.Find(h.leader).Offer.Endpoints()}
	case h.terms.Loopback && !isLocal(conn):
		return Notice{Kind: refused, Text: "the job listens on loopback alone, as its GOCLUST_ADDR did; start it with an address on the network"}
	}
	return Notice{Kind: terms, LostAfter: h.cfg.LostAfter, Loopback: h.terms.Loopback, Anchored: h.terms.Anchored, Addrs: h.contacts()}
}

// isLocal reports whether conn comes from this machine.
func isLocal(conn net.Conn) bool {
	ours, isTCP := conn.LocalAddr().(*net.TCPAddr)
	theirs, _ := conn.RemoteAddr().(*net.TCPAddr)
	return !isTCP || theirs.IP.IsLoopback() || theirs.IP.Equal(ours.IP)
}

func (h *hub) hearKnock(g *guest, n Notice) {
	g.self = n.Member
	h.dropGuests(func(other *guest) bool { // it has found that session dead
		if other.self.Ticket == g.self.Ticket {
			other.hangUp()
		}
		return other.self.Ticket == g.self.Ticket
	})
	if h.over() {
		h.dismiss(g)
		return
	}
	if h.welcome(g) { // an earlier hub let it in, and was lost before it could say so
		return
	}
	if why := h.whyTurnedAway(g.self, h.room.guests); why != "" {
		g.post(Notice{Kind: refused, Text: why})
		return
	}
	h.room.guests = append(h.room.guests, g)
	g.post(Notice{Kind: queued})
	h.tellOfGuests()
}

// whyTurnedAway returns why a newcomer cannot be in a job with the ranks and
// those that wait before it, or "".
func (h *hub) whyTurnedAway(m *roster.Member, ahead []*guest) string {
	if len(ahead) >= maxGuests {
		return fmt.Sprintf("%d newcomers wait already; try again once the job has called Grow", len(ahead))
	}
	name := fmt.Sprintf("the newcomer (%s)", m.Offer.Host)
	for _, rank := range h.known.live() {
		other := h.known.members.Find(rank)
		if err := h.cfg.Compatible(other.Offer, m.Offer, other.Name(), name); err != nil {
			return err.Error()
		}
	}
	for _, g := range ahead {
		if err := h.cfg.Compatible(g.self.Offer, m.Offer, fmt.Sprintf("an earlier newcomer (%s)", g.self.Offer.Host), name); err != nil {
			return err.Error()
		}
	}
	return ""
}

// contacts returns where the next few hubs would be.
func (h *hub) contacts() []string {
	var members []*roster.Member
	for _, rank := range h.known.live() {
		members = append(members, h.known.members.Find(rank))
	}
	return Contacts(members)
}

// Contacts returns the addresses at which a newcomer can find the first few of members.
func Contacts(members []*roster.Member) (addrs []string) {
	for _, m := range members[:min(len(members), maxContacts)] {
		addrs = append(addrs, m.Offer.Endpoints()...)
	}
	return addrs
}

func (h *hub) dropGuests(drop func(*guest) bool) {
	h.room.guests = slices.DeleteFunc(h.room.guests, drop)
	h.tellOfGuests()
}

// tellOfGuests tells the ranks when the first newcomer comes, and when the last goes.
func (h *hub) tellOfGuests() {
	if some := len(h.room.guests) > 0; some != h.room.announced {
		h.room.announced = some
		h.broadcast(Notice{Kind: waiting, Size: len(h.room.guests)})
	}
}

// dismiss sends a guest away from a hub whose ranks are all out. Unless they have
// finished, they may only have been cut off from a job that goes on elsewhere.
func (h *hub) dismiss(g *guest) {
	if len(h.finished) > 0 {
		g.post(Notice{Kind: end})
	} else {
		g.hangUp()
	}
}

// chooseGuests returns those whom a Grow of these members should let in.
func (h *hub) chooseGuests(members []int) []roster.Member {
	// A newcomer knows only the members, so no other rank may ever be its hub.
	if len(h.room.guests) == 0 || !slices.Contains(members, h.cfg.Rank) {
		return nil
	}
	for _, rank := range h.known.live() {
		if _, isMember := slices.BinarySearch(members, rank); !isMember {
			h.announce(lost(rank, "the other ranks have gone on without "+h.known.name(rank)))
		}
	}
	var kept []*guest
	var chosen []*roster.Member
	for _, g := range h.room.guests {
		if g.overdue() > 0 {
			g.hangUp() // if it lives, it knocks again
		} else if why := h.whyTurnedAway(g.self, kept); why != "" {
			g.post(Notice{Kind: refused, Text: why})
		} else {
			kept, chosen = append(kept, g), append(chosen, g.self)
		}
	}
	h.room.guests = kept
	h.tellOfGuests()
	return roster.Number(chosen, h.known.next)
}

// letIn acts on a Grow that is agreed, and reports whether it was news.
func (h *hub) letIn(m agree.Motion) bool {
	if !h.announce(Notice{Kind: Admitted, Motion: &m}) {
		return false
	}
	h.room.admitting, h.room.arriving = m.Group, make(map[int]bool)
	for _, newcomer := range m.Newcomers {
		if h.sessions[newcomer.Rank] == nil {
			h.room.arriving[newcomer.Rank] = true
		}
	}
	h.dropGuests(h.welcome)
	if len(h.absent()) > 0 {
		h.spawn(h.awaitRanks)
	}
	return true
}

// welcome seats a guest as a rank, if the last Grow has made it one.
func (h *hub) welcome(g *guest) bool {
	m := h.known.lastAdmission()
	if m == nil {
		return false
	}
	i := slices.IndexFunc(m.Newcomers, func(newcomer roster.Member) bool { return newcomer.Ticket == g.self.Ticket })
	if i < 0 || h.known.isGone(m.Newcomers[i].Rank) || h.sessions[m.Newcomers[i].Rank] != nil {
		return false
	}
	r := &roster.Roster{Terms: *h.terms, Relayed: h.relayed}
	for _, rank := range m.Members {
		r.Members = append(r.Members, *h.known.members.Find(rank))
	}
	g.rank = m.Newcomers[i].Rank
	h.sessions[g.rank] = g.caller
	h.gatherSoon()
	g.post(Notice{Kind: welcome, Ranks: []int{g.rank, h.cfg.Rank}, Roster: r, Motion: m})
	h.sendMissed(g.rank)
	return true
}

// tellOfArrivals lets the ranks use a grown group, once its newcomers can all be dialled.
func (h *hub) tellOfArrivals() {
	if h.room.arriving != nil && len(h.room.arriving) == 0 {
		h.room.arriving = nil
		h.broadcast(Notice{Kind: complete, Group: h.room.admitting})
	}
}
