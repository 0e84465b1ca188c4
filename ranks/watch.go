package ranks

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/ranks/internal/control"
)

// watchdog looks out for stalls and silent links, and explains the job to those
// who ask. Each rank's complains of its own waits, and that of the rank which
// runs the control plane's hub answers all complaints, so each stall is
// reported once.
type watchdog struct {
	job    *job
	cfg    Config
	period time.Duration
	// fatalAfter is cfg.StallTimeout. Without one it may be a limit on deadlocks alone.
	fatalAfter time.Duration
	hidden     bool // from "goclust status"

	// Complaints that come during a survey need only one more.
	warnings, fatalities chan time.Duration
}

func newWatchdog(j *job, cfg Config, overrides override.Settings) *watchdog {
	w := &watchdog{
		job: j, cfg: cfg, period: time.Second, fatalAfter: cmp.Or(cfg.StallTimeout, overrides.DeadlockAfter), hidden: overrides.Hidden,
		warnings: make(chan time.Duration, 1), fatalities: make(chan time.Duration, 1),
	}
	for _, limit := range []time.Duration{cfg.LostAfter, cfg.StallAfter, w.fatalAfter} {
		if limit > 0 {
			w.period = min(w.period, max(limit/8, 20*time.Millisecond))
		}
	}
	return w
}

// start sets the watchdog going until ctx ends.
func (w *watchdog) start(ctx context.Context, id uint64) {
	j := w.job
	j.tasks.Go(func() { w.reportOverdue(ctx) })
	j.tasks.Go(func() { w.hearComplaints(ctx) })
	if j.control == nil || w.hidden {
		return
	}
	// A job that may not open this socket is only hidden from "goclust status".
	if wait, err := status.Serve(ctx, id, j.control.Glance); err == nil {
		j.tasks.Go(wait)
	}
}

func (w *watchdog) snapshot() stall.Snapshot {
	s := w.job.engine.Snapshot(w.period)
	if c := w.job.control; c != nil {
		s.Overdue, s.Account = c.Overdue(), status.Account()
	}
	return s
}

func (w *watchdog) survey(ctx context.Context) []stall.Rank {
	if w.job.control == nil {
		return []stall.Rank{{Host: w.job.self.Offer.Host, Snapshot: new(w.snapshot())}}
	}
	return w.job.control.Survey(ctx)
}

// reportOverdue complains of each wait as it becomes overdue.
func (w *watchdog) reportOverdue(ctx context.Context) {
	ticker := time.NewTicker(w.period)
	defer ticker.Stop()
	var before map[uint64]stall.Wait
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		w.checkLinks(ctx)
		waits := w.job.engine.Waits(w.period)
		for _, complaint := range []control.Notice{
			{Kind: control.Stalled, Allowed: w.cfg.StallAfter},
			{Kind: control.Stalled, Allowed: w.fatalAfter, Fatal: true},
		} {
			for _, wait := range waits {
				if wait.Overdue(complaint.Allowed) && !before[wait.ID].Overdue(complaint.Allowed) {
					w.job.post(complaint)
					break
				}
			}
		}
		before = make(map[uint64]stall.Wait, len(waits))
		for _, wait := range waits {
			before[wait.ID] = wait
		}
	}
}

// checkLinks dials each rank whose link has long been silent.
func (w *watchdog) checkLinks(ctx context.Context) {
	j := w.job
	for rank, watch := range j.engine.CheckLinks(w.period, w.cfg.LostAfter, j.self.Offer.Port) {
		dial := func(ctx context.Context) (net.Conn, error) { return j.endpoint.DialControl(ctx, rank) }
		j.tasks.Go(func() { watch.Ask(ctx, func(ctx context.Context) bool { return outage.Reaches(ctx, dial) }) })
	}
}

// hear takes a complaint from any rank. It never blocks.
func (w *watchdog) hear(n control.Notice) {
	queue := w.warnings
	if n.Fatal {
		queue = w.fatalities
	}
	select {
	case queue <- n.Allowed:
	default:
	}
}

func (w *watchdog) hearComplaints(ctx context.Context) {
	var told stall.Told
	for {
		var allowed time.Duration
		fatal := false
		select {
		case allowed = <-w.warnings:
		case allowed = <-w.fatalities:
			fatal = true
		case <-ctx.Done():
			return
		}
		ranks := w.survey(ctx)
		if ctx.Err() != nil || !stall.Stalled(ranks, allowed) {
			continue
		}
		report := stall.Diagnose(ranks)
		if fatal && w.cfg.StallTimeout == 0 && w.fatalAfter > 0 {
			if stall.Deadlocked(ranks, report, allowed) {
				w.job.post(control.Notice{Kind: control.Aborted, Text: report.String() + "\n  " + report.Advice()})
			}
			continue
		}
		if told.News(ranks, allowed) {
			w.cfg.Logger.WarnContext(ctx, fmt.Sprintf("the job has stalled for %v: %v\n  %s", allowed, report, report.Advice()))
		}
		if fatal {
			w.job.post(control.Notice{
				Kind: control.Aborted,
				Text: fmt.Sprintf("the job stalled for %v, its GOCLUST_STALL_TIMEOUT: %s", allowed, report.Verdict),
			})
		}
	}
}
