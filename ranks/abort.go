package ranks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/internal/messaging/trace"
	"github.com/goclust/goclust/internal/sys/awake"
	"github.com/goclust/goclust/ranks/internal/control"
)

// abortTime is how long Abort waits for the job to agree on its end. It outlasts a survey.
const abortTime = 5 * time.Second

// abortion is a rank's way through an Abort. Each rank that calls it claims the right to
// explain, and the hub passes on the first claim. That rank logs its cause, and only then
// tells all to stop, since a launcher kills the rest when one exits.
type abortion struct {
	claim, stop sync.Once
	won         chan struct{} // closed if this rank is to explain
	over        chan struct{}
}

// Abort ends the whole job, whichever Comm c is, and even if c has failed. However many
// ranks call it, only the first logs its cause, after its own name: so word that like
// "cannot read the mesh". Then each rank calls its [Config.OnAbort] with that rank's
// status, and all its calls fail with [ErrRevoked], past the help of Shrink.
//
// Abort returns once that is so on this rank. If the job does not answer within five
// seconds, or ctx ends, this rank logs its cause and stops alone. Call Close afterwards.
func (c *Comm) Abort(ctx context.Context, status int, cause error) {
	if t := c.group.Trace; t != nil {
		defer t.Other().End()
	}
	j, a := c.job, &c.job.abortion
	a.claim.Do(func() {
		ctx, cancel := awake.WithTimeout(ctx, abortTime)
		defer cancel()
		n := control.Notice{
			Kind: control.Aborted, Step: control.Claim, Ranks: []int{j.rank}, Status: status,
			Text: fmt.Sprintf("%s %v", j.Name(j.rank), cause),
		}
		j.post(n)
		if j.awaitAbortion(ctx, a.won) {
			return
		}
		if errors.Is(cause, ErrMismatch) && trace.CallerOf(ctx) != nil {
			n.Text = j.nameCallers(ctx, n.Text)
		}
		j.watchdog.cfg.Logger.ErrorContext(ctx, n.Text)
		n.Step = control.Stop
		j.post(n)
		if !j.awaitAbortion(ctx, nil) {
			j.hearAbort(n)
		}
	})
}

// awaitAbortion reports whether it is over, once it is, or turn has come, or nothing more will.
func (j *job) awaitAbortion(ctx context.Context, turn <-chan struct{}) (over bool) {
	var ended <-chan struct{}
	if j.control != nil {
		ended = j.control.Ended()
	}
	select {
	case <-j.abortion.over:
	case <-turn:
	case <-ended:
	case <-ctx.Done():
	}
	select {
	case <-j.abortion.over:
		return true
	default:
		return false
	}
}

// nameCallers rewords a mismatch with the callers that the ranks know for their collectives.
func (j *job) nameCallers(ctx context.Context, text string) string {
	for rank, r := range j.watchdog.survey(ctx) {
		if r.Snapshot == nil {
			continue
		}
		called := j.Name(rank) + " called "
		for call, byCaller := range r.Snapshot.Callers {
			for _, next := range []string{" ", ";", ","} { // so that call 1 is not taken for call 10
				text = strings.Replace(text, called+call+next, called+byCaller+next, 1)
			}
		}
	}
	return text
}

func (j *job) hearAbort(n control.Notice) {
	a := &j.abortion
	if n.Step == control.Claim {
		j.tellLauncher(n)
		j.tracer.hear(n)
		if n.Ranks[0] == j.rank {
			close(a.won)
		}
		return
	}
	a.stop.Do(func() {
		if onAbort := j.watchdog.cfg.OnAbort; onAbort != nil {
			onAbort(n.Status)
		}
		fault := &p2p.Fault{Kind: ErrRevoked, Text: "the job was aborted: " + n.Text, Ranks: n.Ranks}
		j.end(fault)
		j.engine.Lose(j.rank, fault) // every Comm holds this rank
		close(a.over)
	})
}

// PrepareClose waits for every member to call it, and leaves c open. A Close that fails has
// already left the job, so this is for a rank that would answer the failure with Abort.
func (c *Comm) PrepareClose(ctx context.Context) error {
	if t := c.group.Trace; t != nil {
		defer t.Collective(0).End()
	}
	return c.group.Explain("PrepareClose", c.group.Meet(ctx, frame.Close))
}
