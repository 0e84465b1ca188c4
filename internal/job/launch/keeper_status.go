package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
)

// serveStatus lets "goclust status" see the job from here, also between its starts.
func (k *keeper) serveStatus() {
	if wait, err := status.Relay(k.ctx, k.status); err == nil { // else the job is only hidden
		k.tasks.Go(wait)
	}
}

// status is a rank's answer, with the keeper's own hosts if rank 0 has told of none.
func (k *keeper) status() status.Job {
	var asked []*host
	var own status.Job
	k.call(k.ctx, func() { asked, own = k.whomToAsk() })
	job := k.askInTurn(asked)
	if job.ID == "" {
		job = own
	}
	if job.ID != "" && len(job.Hosts) == 0 {
		job.Time = cmp.Or(job.Time, time.Now())
		job.SetCluster(k.cluster(time.Until(job.Time)))
	}
	return job
}

// whomToAsk returns the agents whose ranks can speak for the job, and what to say if none does.
func (k *keeper) whomToAsk() (asked []*host, own status.Job) {
	if k.epoch.phase == gathering || k.epoch.again {
		return nil, k.ownAccount(k.statusText())
	}
	for _, h := range k.hosts {
		if i := slices.IndexFunc(h.procs, (*process).isMember); i >= 0 {
			asked = append(asked, h.procs[i].agent.host)
		}
	}
	if len(asked) > 0 {
		own = k.ownAccount("none of its ranks answers")
	}
	return asked, own
}

func (k *keeper) ownAccount(verdict string) status.Job {
	job := status.Job{ID: "launcher-" + k.id[:8], Program: filepath.Base(k.job.Programs[0].Args[0]), PID: os.Getpid(), Started: k.epoch.began}
	job.Verdict = verdict
	return job
}

// cluster is the last picture, on a clock that is so far ahead.
func (k *keeper) cluster(ahead time.Duration) (c status.Cluster) {
	p := k.picture.Load()
	for _, h := range p.hosts.Hosts {
		shown := status.Host{Name: h.Name, State: status.State(h.State), Since: h.Since, RetryAt: h.RetryAt, Why: h.Why, Ranks: append([]int{}, h.Ranks...)}
		if h.State == launchrpc.Running {
			shown.State = status.Working
			if k.healing.SaysReady {
				shown.Why = cmp.Or(h.Why, "or idle, which only rank 0 could tell")
			}
		}
		c.Hosts = append(c.Hosts, shown)
	}
	for _, e := range p.hosts.Events {
		c.Events = append(c.Events, status.Event{At: e.At, Host: e.Host, Text: e.Text})
	}
	c.Shift(ahead)
	return c
}
