package launch

import (
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
)

const (
	// statusTime is what a host needs to survey a job in which some ranks are frozen.
	statusTime = 6 * time.Second
	// nextAskTime is how long one host is waited for alone.
	nextAskTime = 250 * time.Millisecond
)

// serveStatus lets "goclust status" see the job from here, if no rank is here to show it.
func (r *run) serveStatus(ctx context.Context) {
	if slices.ContainsFunc(r.hosts, func(h *host) bool { return h.local }) {
		return
	}
	wait, err := status.Relay(ctx, func() status.Job { return r.askInTurn(r.hosts) })
	if err == nil { // else the job is only hidden
		r.tasks.Go(wait)
	}
}

// askInTurn returns the first answer of any host, or the zero Job. Each surveys the
// whole job, so the next is asked only if those before it may be frozen.
func (l *launcher) askInTurn(hosts []*host) (job status.Job) {
	answers := make(chan status.Job, len(hosts))
	for asked, heard := 0, 0; heard < len(hosts) && job.ID == ""; {
		var next <-chan time.Time
		if asked < len(hosts) {
			h := hosts[asked]
			l.tasks.Go(func() { answers <- h.askStatus() })
			asked++
			next = time.After(nextAskTime)
		}
		select {
		case job = <-answers:
			heard++
		case <-next:
		}
	}
	return job
}

// askStatus returns the zero Job unless a rank on the host answers.
func (h *host) askStatus() (job status.Job) {
	stream, err := h.session.Open()
	if err != nil {
		return job
	}
	defer stream.Close()
	_ = stream.SetDeadline(time.Now().Add(statusTime))
	if launchrpc.Write(stream, launchrpc.Request{Status: true}) == nil && launchrpc.Read(stream, &job) == nil && !h.local {
		job.Host = h.share.Host.Name
	}
	return job
}
