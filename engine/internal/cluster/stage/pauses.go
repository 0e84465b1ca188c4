package stage

import (
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// A probe is due after probePeriod, give or take half, so that it keeps step with no throttle.
	probePeriod = 10 * time.Millisecond
	// probeSlack is how late a timer may be in a process that runs.
	probeSlack = 2 * time.Millisecond
	// mostProbes end the watch on one wait. A rank that waits longer is idle, or is not the late one.
	mostProbes = 25
)

// A pauseMeter finds the part of a rank's waits in which its process could not run, as when
// it is stopped, throttled or swapping. Such a rank is late for the next sum, though by its own
// clock it has only waited. A timer that is overdue shows it. A nil meter measures nothing.
type pauseMeter struct {
	mu      sync.Mutex
	timer   *time.Timer
	due     time.Time // of the next probe; zero if there is none
	since   time.Time // the start of this wait; zero while the rank computes
	probes  int       // in this wait
	pending time.Duration
	total   time.Duration
}

func (m *pauseMeter) beginWait(now time.Time) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.since, m.probes, m.pending = now, 0, 0
	if m.due.IsZero() {
		m.arm(now)
	}
}

func (m *pauseMeter) endWait(now time.Time) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total += m.pending + m.overdue(now)
	m.since, m.pending = time.Time{}, 0
}

// overdue returns how long a pause that holds up the probe has lasted within this wait. It
// began some time before the probe was due: on average, as long before as it ends after.
func (m *pauseMeter) overdue(now time.Time) time.Duration {
	if m.due.IsZero() || m.since.IsZero() || now.Sub(m.due) < probeSlack {
		return 0
	}
	late := now.Sub(m.due)
	return min(late+min(late, probePeriod/2), now.Sub(m.since))
}

func (m *pauseMeter) arm(now time.Time) {
	period := probePeriod/2 + rand.N(probePeriod)
	m.due = now.Add(period)
	if m.timer == nil {
		m.timer = time.AfterFunc(period, func() { m.probe(time.Now()) })
	} else {
		m.timer.Reset(period)
	}
}

func (m *pauseMeter) probe(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pending += m.overdue(now)
	m.probes++
	if m.since.IsZero() || m.probes > mostProbes {
		m.due, m.pending = time.Time{}, 0
		return
	}
	m.arm(now)
}

func (m *pauseMeter) paused() time.Duration {
	if m == nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.total
}

func (m *pauseMeter) close() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.since = time.Time{}
	if m.timer != nil {
		m.timer.Stop()
	}
}
