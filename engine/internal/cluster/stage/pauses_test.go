package stage

import (
	"testing"
	"testing/synctest"
	"time"
)

// In a bubble no timer is ever late. A pause is a time that is given from beyond the clock.
func TestOnlyAWaitInWhichTimersAreLateIsAPause(t *testing.T) {
	const pause = time.Second
	for name, c := range map[string]struct {
		wait   func(*pauseMeter) (end time.Time)
		counts bool
	}{
		"a long wait": {func(*pauseMeter) time.Time {
			time.Sleep(10 * probePeriod)
			return time.Now()
		}, false},
		"the wait ends before the probe runs": {func(*pauseMeter) time.Time { return time.Now().Add(pause) }, true},
		"the probe runs first": {func(m *pauseMeter) time.Time {
			m.probe(time.Now().Add(pause))
			return time.Now().Add(pause)
		}, true},
		"no step follows": {func(m *pauseMeter) time.Time {
			m.probe(time.Now().Add(pause))
			time.Sleep(2 * mostProbes * probePeriod)
			return time.Now().Add(pause)
		}, false},
		"it falls in computing": {func(m *pauseMeter) time.Time {
			m.endWait(time.Now())
			m.beginWait(time.Now().Add(pause))
			return time.Now().Add(pause)
		}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := new(pauseMeter)
			defer m.close()
			m.beginWait(time.Now())
			m.endWait(c.wait(m))
			if got := m.paused(); c.counts && (got < pause-2*probePeriod || got > pause) || !c.counts && got != 0 {
				t.Errorf("%s: got %v", name, got)
			}
		})
	}
}
