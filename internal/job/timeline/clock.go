package timeline

import (
	"slices"
	"sort"
	"time"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// clock relates the clock of one machine to the collector's. The offset is taken to
// change evenly from one knot to the next, which follows drift.
type clock struct {
	machine string
	exact   bool // it is the collector's own
	knots   []knot
}

// knot says that the offset at a time of the machine's was within doubt of this.
type knot struct{ at, offset, doubt int64 }

// knotOf reasons as NTP does: no message arrives before it is sent.
func knotOf(x trace.Exchange) knot {
	least, most := x.Answered-x.Returned, x.Arrived-x.Sent
	return knot{at: x.Sent + (x.Returned-x.Sent)/2, offset: least + (most-least)/2, doubt: max(most-least, 0) / 2}
}

const (
	// driftDivisor is for 100 parts in a million, which two ordinary crystals may differ by.
	driftDivisor = 10_000
	// knotSpacing keeps the errors of two knots from making a steep slope.
	knotSpacing = int64(100 * time.Millisecond)
	maxKnots    = 1024
)

// outdoes reports whether k tells more about the time of other than that does itself.
func (k knot) outdoes(other knot) bool {
	apart := abs(k.at - other.at)
	return k.doubt+apart/driftDivisor < other.doubt || apart < knotSpacing && k.doubt <= other.doubt
}

func abs(n int64) int64 { return max(n, -n) }

func (c *clock) add(k knot) {
	if c.exact {
		return
	}
	for len(c.knots) > 0 {
		last := c.knots[len(c.knots)-1]
		if last.outdoes(k) || k.at+knotSpacing <= last.at {
			return
		}
		if !k.outdoes(last) {
			break
		}
		c.knots = c.knots[:len(c.knots)-1]
	}
	c.knots = append(c.knots, k)
	if len(c.knots) > maxKnots {
		c.thin()
	}
}

// thin drops every other knot of middle age. Most events are from a job's start or its end.
func (c *clock) thin() {
	const from, to = maxKnots / 8, maxKnots * 5 / 8
	for i := range (to - from) / 2 {
		c.knots[from+i] = c.knots[from+2*i]
	}
	c.knots = slices.Delete(c.knots, (from+to)/2, to)
}

// around returns the knots on each side of t, which are one knot beyond the ends.
func (c *clock) around(t int64) (before, after knot) {
	i := sort.Search(len(c.knots), func(i int) bool { return c.knots[i].at > t })
	return c.knots[max(i-1, 0)], c.knots[min(i, len(c.knots)-1)]
}

// common returns a time of the machine's on the collector's clock.
func (c *clock) common(t int64) int64 {
	if len(c.knots) == 0 {
		return t
	}
	before, after := c.around(t)
	if before == after {
		return t + before.offset
	}
	part := float64(t-before.at) / float64(after.at-before.at)
	return t + before.offset + int64(part*float64(after.offset-before.offset))
}

// doubt returns how far common may be out.
func (c *clock) doubt(t int64) int64 {
	if c.exact || len(c.knots) == 0 {
		return 0
	}
	before, after := c.around(t)
	return max(before.doubt, after.doubt) + min(abs(t-before.at), abs(t-after.at))/driftDivisor
}

func (c *clock) contradicts(k knot) bool {
	return len(c.knots) > 0 && abs(c.common(k.at)-k.at-k.offset) > k.doubt+c.doubt(k.at)+int64(time.Millisecond)
}
