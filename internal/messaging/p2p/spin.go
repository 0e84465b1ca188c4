package p2p

import (
	"context"
	"runtime"
	"time"

	"github.com/goclust/goclust/internal/sys/machine"
)

const (
	// longSpin is how long a caller polls in vain before it sleeps. Ranks that
	// compute between collectives arrive milliseconds apart, and waking from
	// sleep costs more than a short collective does.
	longSpin = 5 * time.Millisecond

	// shortSpin covers only a reply that is already on its way.
	shortSpin = 40 * time.Microsecond

	// Every shareEvery vain turns, a caller lets other goroutines have its
	// thread. That wakes another thread, so it is too dear to do each time.
	shareEvery = 512

	// A yield that takes slowYield for each rank on the core has most likely
	// given a time slice to another program.
	slowYield = time.Millisecond

	// Slow yields that follow each other within suspectFor each begin a spell
	// without yields, four times as long as the last.
	suspectFor   = 10 * time.Millisecond
	firstSpell   = 2 * time.Millisecond
	longestSpell = 256 * time.Millisecond
)

type withoutSpin struct{}

// WithoutSpin marks calls that sleep as soon as they must wait.
func WithoutSpin(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutSpin{}, true)
}

func maySpin(ctx context.Context) bool { return ctx.Value(withoutSpin{}) == nil }

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// spinner decides how a caller passes the time between vain polls.
//
// It yields its core each time, because the rank that it waits for may need
// that very core. But beside a busy program each yield loses a time slice,
// while a sleeper is woken ahead of that program: there it sleeps early.
type spinner struct {
	perCore    int // see Options.RanksPerCore
	vain       int
	quietSince time.Duration

	spell, contendedUntil time.Duration
}

// reset notes that something has moved.
func (s *spinner) reset() { s.vain = 0 }

// pause passes a moment, or reports false if it is time to sleep. See
// Options.Polite for polite.
func (s *spinner) pause(polite bool) bool {
	start := now()
	s.vain++
	if s.vain == 1 {
		s.quietSince = start
	}
	contended := start < s.contendedUntil
	if quiet := start - s.quietSince; quiet > longSpin || quiet > shortSpin && (polite || contended) {
		return false
	}
	switch {
	case polite || s.vain%shareEvery == 0:
		runtime.Gosched()
	case !contended:
		machine.YieldCore()
		s.noteYield(start, now())
	}
	return true
}

func (s *spinner) noteYield(start, end time.Duration) {
	if end-start < slowYield*time.Duration(s.perCore) {
		return
	}
	if start < s.contendedUntil+suspectFor {
		s.spell = min(max(4*s.spell, firstSpell), longestSpell)
	} else {
		s.spell = 0
	}
	s.contendedUntil = end + s.spell
}
