package p2p

import "time"

// stopwatch measures time only while this process runs, so that a job which is
// suspended and resumed has neither stalled nor lost anyone.
type stopwatch struct {
	elapsed time.Duration
	read    time.Time
}

// advance adds the time since the last reading, but no more than limit.
func (s *stopwatch) advance(limit time.Duration) time.Duration {
	now := time.Now()
	if !s.read.IsZero() {
		s.elapsed += min(now.Sub(s.read), limit)
	}
	s.read = now
	return s.elapsed
}
