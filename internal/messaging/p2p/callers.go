package p2p

import (
	"context"
	"strings"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// attributed is a collective that a binding to another language has made.
type attributed struct {
	caller *trace.Caller
	group  *Group
	call   frame.Call
	count  uint64 // the recorder's, once it had noted the call
}

// attributedKept is as many as a sequence remembers, and so can find a mismatch in.
const attributedKept = 64

// noteCollective is note for a collective. It looks no deeper than ctx itself, which is free.
func (rec *recorder) noteCollective(ctx context.Context, g *Group, call *frame.Call) {
	rec.note(g, call, Any, false)
	if caller, ok := ctx.(*trace.Caller); ok {
		rec.noteCaller(caller, g, call)
	}
}

func (rec *recorder) noteCaller(caller *trace.Caller, g *Group, call *frame.Call) {
	a := &rec.attributed[rec.attributions%attributedKept]
	rec.attributions++
	a.caller, a.group, a.count = caller, g, rec.count
	a.call.Set(call)
}

// NoteStarter gives the group's last collective a caller, unless it has one.
func (g *Group) NoteStarter(caller *trace.Caller) {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	rec, s := &g.engine.recorder, &g.collective
	// Only in a group that has failed can the start have been refused.
	if g.err == nil || rec.callerOf(func(a *attributed) bool { return a.group == g && a.call.Seq == s.seq }) == nil {
		rec.noteCaller(caller, g, s.remembered(s.seq))
	}
}

// callerOf returns that of a recent collective, or nil.
func (rec *recorder) callerOf(is func(*attributed) bool) *trace.Caller {
	for i := range min(rec.attributions, attributedKept) {
		if a := &rec.attributed[i]; is(a) {
			return a.caller
		}
	}
	return nil
}

// inFailedGroups returns the recent collectives of groups that no longer work, oldest first.
func (rec *recorder) inFailedGroups() (all []attributed) {
	for i := max(rec.attributions, attributedKept) - attributedKept; i < rec.attributions; i++ {
		if a := rec.attributed[i%attributedKept]; a.group.err != nil {
			all = append(all, a)
		}
	}
	return all
}

// renamed puts the name of a caller, if there is one, in place of an operation's own.
func renamed(operation string, caller *trace.Caller) string {
	if caller == nil {
		return operation
	}
	if _, details, found := strings.Cut(operation, " "); found {
		return caller.Name + " " + details
	}
	return caller.Name
}

// located is renamed with the caller's line.
func located(operation string, caller *trace.Caller) string {
	if caller == nil {
		return operation
	}
	return renamed(operation, caller) + " at " + caller.Line()
}

// attribute words what w waits in, such as "MPI_Recv (tag 7)" or "MPI_Waitall on Recv (tag 7)".
func (rec *recorder) attribute(w *longWait, operation string, seq uint64) string {
	if w.vote != "" {
		return w.caller.Name
	}
	starter := rec.callerOf(func(a *attributed) bool { return a.group == w.group && a.call.Seq == seq })
	kind, _, _ := strings.Cut(operation, " ")
	if starter == w.caller || starter == nil && strings.HasSuffix(strings.ToLower(w.caller.Name), strings.ToLower(kind)) {
		return renamed(operation, w.caller)
	}
	return w.caller.Name + " on " + renamed(operation, starter)
}
