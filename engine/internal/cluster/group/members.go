package group

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/ranks"
)

// A member is what rank 0 knows of a rank of the job.
type member struct {
	ranks.Member
	newcomer  bool
	trouble   string    // why it cannot work
	leaving   time.Time // when it asked to, if it has
	dismissed bool
	resident  int64
	gone, why string // Lost or Left, once it is
}

// enrol brings the members up to date with a new Comm of the job.
func (g *Group) enrol(job *ranks.Comm) {
	var members []*member
	for _, who := range membersOf(job) {
		known := g.member(who.Rank)
		if known == nil {
			known = &member{Member: who}
		}
		members = append(members, known)
	}
	g.members = members
	isGone := func(rank int, _ string) bool { return g.member(rank) == nil }
	for _, m := range g.models {
		maps.DeleteFunc(m.passed, isGone)
		maps.DeleteFunc(m.unfit, isGone)
	}
	g.ledger.keepTo(func(rank int) bool { return g.member(rank) != nil })
	g.publish()
}

// member takes a rank in the whole job, and returns nil for one that is gone.
func (g *Group) member(rank int) *member {
	i := slices.IndexFunc(g.members, func(mb *member) bool { return mb.Rank == rank })
	if i < 0 {
		return nil
	}
	return g.members[i]
}

// hear takes in a roll call.
func (g *Group) hear(all []greeting) {
	for rank, said := range all {
		mb := g.members[rank]
		if said.Trouble != "" && mb.trouble == "" {
			g.logger.Warn(fmt.Sprintf("%s stays idle: %s", mb, said.Trouble))
		}
		mb.newcomer, mb.trouble = said.Newcomer, said.Trouble
		mb.dismissed = false // another rank's going may have overtaken that order
		mb.take(said.Note)
	}
}

// noteGone records on rank 0 that some ranks are, and why if that is known.
func (g *Group) noteGone(gone []ranks.Member, cause error) {
	if !g.leads {
		return
	}
	g.losses++
	for _, who := range gone {
		mb := g.member(who.Rank)
		if mb == nil || mb.gone != "" || g.isFirst(who) {
			continue
		}
		mb.gone, mb.why = Lost, fmt.Sprint(who, " was lost")
		if cause != nil {
			mb.why = cause.Error()
		}
		left := fmt.Sprint(who, " left the job")
		if mb.dismissed || strings.Contains(mb.why, left) || cause == nil && !mb.leaving.IsZero() {
			mb.gone, mb.why = Left, left
		}
	}
	g.publish()
}
