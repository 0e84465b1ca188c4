package launch

import (
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
)

// statusTime is what a host needs to survey a job in which some ranks are frozen.
const statusTime = 6 * time.Second

// serveStatus lets "goclust status" see the job from here, if no rank is here to show it.
func (r *run) serveStatus(ctx context.Context) {
	if slices.ContainsFunc(r.hosts, func(h *host) bool { return h.local }) {
		return
	}
	wait, err := status.Relay(ctx, func() (job status.Job) {
		for i := 0; i < len(r.hosts) && job.ID == ""; i++ {
			job = r.hosts[i].askStatus()
		}
		return job
	})
	if err == nil { // else the job is only hidden
		r.tasks.Go(wait)
	}
}

// askStatus returns the zero Job unless a rank on the host answers.
func (h *host) askStatus() (job status.Job) {
	stream, err := h.session.Open()
	if err != nil {
		return job
	}
	defer stream.Close()
	_ = stream.SetDeadline(time.Now().Add(statusTime))
	if launchrpc.Write(stream, launchrpc.Request{Status: true}) == nil && launchrpc.Read(stream, &job) == nil {
		job.Host = h.share.Host.Name
	}
	return job
}
