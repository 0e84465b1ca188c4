package control

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// lobby is the part of rank 0's hub that gathers the ranks.
type lobby struct {
	listener net.Listener
	members  []*roster.Member
	joined   int
	relayed  bool
	refusal  *Notice // why the job cannot start
	lastNo   string  // why a process was last turned away
}

// openLobby makes this the job's first hub.
func (h *hub) openLobby(l net.Listener) {
	h.active, h.lobby = true, &lobby{listener: l, members: make([]*roster.Member, h.cfg.Size)}
	h.wg.Go(func() { handshake.Serve(l, func(conn net.Conn) { h.admit(conn, 0) }) })
}

func (h *hub) closeLobby() {
	if h.lobby != nil {
		h.lobby.listener.Close()
	}
}

// noteRefusal keeps a reason that may explain why a rank never joins.
func (h *hub) noteRefusal(from net.Addr, err error) {
	if h.lobby != nil && errors.Is(err, handshake.ErrRefused) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.lobby.lastNo = fmt.Sprintf("%s (it came from %v)", strings.TrimPrefix(err.Error(), handshake.ErrRefused.Error()+": "), from)
	}
}

// enter seats a rank that joins, or tells it why not.
func (h *hub) enter(rank int, s *caller, n Notice) bool {
	l := h.lobby
	if l.refusal != nil {
		s.post(*l.refusal)
		return false
	}
	if whyRefused := l.whyRefused(h.cfg, rank, n); whyRefused != "" {
		l.lastNo = whyRefused
		s.post(Notice{Kind: refused, Text: whyRefused})
		return false
	}
	l.members[rank], h.sessions[rank] = n.Member, s
	l.joined++
	l.relayed = l.relayed || n.Relayed
	if l.joined == h.cfg.Size {
		r := roster.New(l.members)
		r.Relayed, r.Anchored, r.Loopback = l.relayed, h.cfg.Anchored, h.cfg.Loopback
		r.Traced, r.DeepBuffers = h.cfg.Traced, h.cfg.DeepBuffers
		h.begin(r)
		h.broadcast(Notice{Kind: started, Roster: r})
	}
	return true
}

func (l *lobby) whyRefused(cfg Config, rank int, n Notice) string {
	switch {
	case n.Size != cfg.Size || rank >= cfg.Size:
		return fmt.Sprintf("rank %d counts %d ranks but rank 0 counts %d; give every rank the same GOCLUST_SIZE", rank, n.Size, cfg.Size)
	case n.LostAfter != cfg.LostAfter:
		return fmt.Sprintf("rank %d allows %v of silence but rank 0 allows %v; give every rank the same GOCLUST_LOST_AFTER", rank, n.LostAfter, cfg.LostAfter)
	case n.Anchored != cfg.Anchored:
		return fmt.Sprintf("of ranks 0 and %d only one is Anchored; run the same program on every rank, with the same Config", rank)
	case l.members[rank] != nil:
		return stall.Name(rank, l.members[rank].Offer.Host) + " has joined already; give each process its own GOCLUST_RANK"
	}
	return ""
}

func (l *lobby) leave(h *hub, rank int, why error) {
	l.refuse(h, Notice{Kind: refused, Ranks: []int{rank}, Text: fmt.Sprintf("%s %v", stall.Name(rank, l.members[rank].Offer.Host), why)})
}

// callOff fails the Join of every rank, unless they have all come.
func (h *hub) callOff(rank int, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.terms == nil {
		h.lobby.refuse(h, Notice{Kind: refused, Ranks: []int{rank}, Text: text})
	}
}

// refuse calls the job off, for the ranks that have come and those to come.
func (l *lobby) refuse(h *hub, n Notice) {
	if l.refusal == nil {
		l.refusal = &n
		h.broadcast(n)
	}
}

// missing says which ranks have not joined.
func (l *lobby) missing(cfg Config) string {
	var ranks []string
	for rank, member := range l.members {
		if member == nil {
			ranks = append(ranks, strconv.Itoa(rank))
		}
	}
	text := fmt.Sprintf("rank %s of %d never joined at %s; check that each started, has the same secret and can reach that address",
		stall.List(ranks), cfg.Size, strings.Join(cfg.Addrs, ","))
	if l.lastNo != "" {
		text += "; a process was turned away because " + l.lastNo
	}
	return text
}

// awaited says which ranks have not joined, or nothing if the wait is over.
func (h *hub) awaited() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.terms != nil || h.lobby.refusal != nil {
		return ""
	}
	return h.lobby.missing(h.cfg)
}
