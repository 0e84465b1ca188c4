package agent

import (
	"errors"
	"net"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/link/outage"
)

const careTick = 100 * time.Millisecond

// care is what an agent does for the ranks of a job that heals, which end one by
// one. It counts time in ticks, so that none passes while the host is frozen.
type care struct {
	job       *job
	ticker    *time.Ticker
	wards     map[int]*ward // by process id
	suspended bool          // the launcher has stopped every rank
	leaving   bool
	handOver  net.Listener // open while they hand over, for a later agent to wait on
}

type ward struct {
	told       bool // to end, which a second signal would cut short
	doomed     bool
	left       time.Duration // until it is killed, if doomed
	stopped    bool
	stoppedFor time.Duration
	frozen     bool
}

func newCare(j *job) *care {
	return &care{job: j, ticker: time.NewTicker(careTick), wards: make(map[int]*ward)}
}

func (c *care) close() {
	c.ticker.Stop()
	if c.handOver != nil {
		c.handOver.Close()
	}
}

func (c *care) ward(pid int) *ward {
	if c.wards[pid] == nil {
		c.wards[pid] = new(ward)
	}
	return c.wards[pid]
}

func (w *ward) killIn(d time.Duration) {
	if !w.doomed || d < w.left {
		w.doomed, w.left = true, d
	}
}

func (c *care) carryOut(order protocol.Order) {
	sig := unix.SignalNum(order.Signal)
	if sig == syscall.SIGSTOP || sig == syscall.SIGCONT {
		c.suspended = sig == syscall.SIGSTOP
	}
	for pid, rank := range c.job.live {
		w := c.ward(pid)
		switch {
		case order.HandOver != nil && slices.Contains(order.HandOver.Ranks, rank):
			c.tellToEnd(pid, syscall.SIGTERM)
			w.killIn(c.job.plan.Healing.Drain)
		case order.Dismiss != nil && slices.Contains(order.Dismiss.Ranks, rank):
			w.killIn(dismissTime)
			if w.stopped && !c.suspended { // it will say nothing more
				w.killIn(0)
			}
		case sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGHUP:
			c.tellToEnd(pid, sig)
		case sig != 0:
			signalRank(pid, sig)
		}
	}
}

func (c *care) tellToEnd(pid int, sig syscall.Signal) {
	if w := c.ward(pid); !w.told {
		w.told = true
		signalRank(pid, sig)
	}
}

// leave has every rank hand over, because the agent has been signalled.
func (c *care) leave() {
	if c.leaving {
		return
	}
	healing := c.job.plan.Healing
	c.leaving = true
	c.handOver, _ = net.Listen("unix", handOverSocket(healing.Lineage, healing.Serial)) // without it, a later agent does not wait
	for pid := range c.job.live {
		c.tellToEnd(pid, syscall.SIGTERM)
		c.ward(pid).killIn(healing.Drain)
	}
	c.job.session.Send(protocol.Report{Leaving: true})
}

// tick kills the ranks whose time is up. Among them is one that stays stopped for
// longer than the others would bear, since there may be none to miss it.
func (c *care) tick() {
	if c.suspended && !c.leaving {
		return
	}
	for pid, w := range c.wards {
		w.left -= careTick
		if w.stopped {
			w.stoppedFor += careTick
		}
		overdue := w.doomed && w.left <= 0 || w.stoppedFor > outage.Recovery(c.job.plan.LostAfter)
		if overdue {
			w.frozen = w.frozen || w.stopped
			signalRank(pid, syscall.SIGKILL)
		}
	}
}

func (c *care) noteStop(pid int, stopped bool) {
	w := c.ward(pid)
	w.stopped, w.stoppedFor = stopped, 0
}

// noteExit comes before the exit is reported, and adds to it.
func (c *care) noteExit(pid int, exit *protocol.Exit) {
	w := c.ward(pid)
	exit.Frozen = w.frozen
	delete(c.wards, pid)
	if exit.Rank == 0 && !w.told {
		// A host that shuts down signals its processes one by one, and this exit may end the job.
		select {
		case <-c.job.shutdown.signalled.Done():
		case <-time.After(careTick):
		}
	}
	if c.job.shutdown.signalled.Err() != nil {
		c.leave() // the launcher must know that the host took the rank with it
	}
	if len(c.job.live) > 0 {
		// The agent may run for months yet, so the rank's children cannot wait for its end.
		time.AfterFunc(lingerTime, func() { killGroupOfDead(pid) })
	}
}

// killGroupOfDead spares a new process that has been given the same id.
func killGroupOfDead(pid int) {
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
	}
}
