package stage

import (
	"context"
	"time"

	"github.com/goclust/goclust/ranks"
)

// A relay moves a head's messages while it computes, so that a stage never waits for a link.
type relay struct {
	coming, leaving message
	// These are under way, or nil.
	arrival, departure, answer *ranks.Request
}

// makeMessages returns the function that lets go of their memory.
func (w *Worker) makeMessages(tokens, width int) (unregister func()) {
	all := []*message{&w.message}
	if w.team.isHead() && w.comm.Rank() != 0 {
		all = append(all, &w.relay.coming)
	}
	if w.team.isHead() && (w.next != 0 || w.team.comm == nil) {
		all = append(all, &w.relay.leaving)
	}
	var releases []func()
	for _, m := range all {
		*m = newMessage(tokens, width)
		releases = append(releases, ranks.Register(m.room()))
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}

// receive makes the next message the worker's.
func (w *Worker) receive(idle context.Context) error {
	r := &w.relay
	if r.arrival == nil {
		r.arrival = ranks.StartRecv(w.comm, w.source, messageTag, r.coming.room())
	}
	status, err := r.arrival.Wait(idle)
	r.arrival = nil
	if err != nil {
		return err
	}
	w.message, r.coming = r.coming, w.message
	w.message.words = w.message.words[:status.Count]
	if w.message.kind() != stop {
		r.arrival = ranks.StartRecv(w.comm, w.source, messageTag, r.coming.room())
	}
	return nil
}

// pass sends the worker's message on, and leaves it another.
func (w *Worker) pass(ctx context.Context, to int) error {
	r := &w.relay
	if err := w.complete(ctx, &r.departure); err != nil {
		return err
	}
	w.message, r.leaving = r.leaving, w.message
	r.departure = ranks.StartSend(w.comm, to, messageTag, r.leaving.words)
	if r.leaving.kind() == stop {
		return w.complete(ctx, &r.departure)
	}
	return nil
}

// complete waits for a send, if there is one.
func (w *Worker) complete(ctx context.Context, send **ranks.Request) error {
	if *send == nil {
		return nil
	}
	start := time.Now()
	_, err := (*send).Wait(ctx)
	*send, w.passing = nil, w.passing+time.Since(start)
	return err
}
