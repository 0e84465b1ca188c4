// Package backoff decides when a host of a healing job is tried again. It has no
// clock and does no I/O.
//
// A host that is merely away costs the job nothing, so it is tried often however
// long that lasts. One that comes back and fails again disturbs the job each time,
// so it is left out for longer and longer.
package backoff

import "time"

// These are in units.
const (
	longestWait = 300
	goodSpell   = 60
)

// awayWait is the longest pause between tries of a host that is away, unless the unit is longer.
const awayWait = 2 * time.Second

// Policy is the unit of all waits.
type Policy time.Duration

// Forgives reports whether working for this long wipes out a host's failures.
func (p Policy) Forgives(worked time.Duration) bool { return worked/goodSpell >= time.Duration(p) }

// Failed counts one more failure of a host, which had worked for so long since the
// last. It returns the new count, and how long to leave the host out.
func (p Policy) Failed(failures int, worked time.Duration) (count int, wait time.Duration) {
	if p.Forgives(worked) {
		failures = 0
	}
	units := 1
	for i := 0; i < failures && units < longestWait; i++ {
		units *= 2
	}
	return failures + 1, time.Duration(p) * time.Duration(min(units, longestWait))
}

// Away returns the time from the start of one try to that of the next, for a host
// that has not answered for so long.
func (p Policy) Away(away time.Duration) time.Duration {
	return max(time.Duration(p), min(away/4, awayWait))
}
