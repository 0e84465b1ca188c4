package transport

import "time"

const (
	// fastLink is a speed, in bytes a second, that no codec keeps up with.
	fastLink = 500e6

	// longestBackoff is the most records that go by between two tries.
	longestBackoff = 32

	// wastedShare is the part of a link's time that is worth spending on vain tries.
	wastedShare = 0.01
)

// compressionPolicy decides which records are worth compressing. It compares the time that
// the last one took to compress with the time that this saved on the link, and
// rests ever longer after each that did not pay.
type compressionPolicy struct {
	always bool                // the link's speed does not matter
	gauge  func(n int) float64 // measures that speed for records of n bytes; 0 if unknown

	speed, reading float64
	rest, skip     int
}

func (p *compressionPolicy) fast() bool { return p.speed > fastLink }

// tries reports whether to try to compress the next record, of n bytes.
func (p *compressionPolicy) tries(n int) bool {
	if p.always {
		return true
	}
	if p.skip == 0 || !p.fast() {
		p.note(p.gauge(n))
	}
	if p.skip > 0 {
		p.skip--
		return false
	}
	if p.fast() {
		p.lengthenRest()
	}
	return p.speed > 0 && !p.fast()
}

// note moves the speed a step towards each new reading. A busy receiver makes a
// link look slow, and a burst through an idle shaper ten times too fast.
func (p *compressionPolicy) note(reading float64) {
	switch {
	case reading == 0 || reading == p.reading:
		return
	case p.speed == 0:
		p.speed = reading
	default:
		p.speed = min(max(reading, 0.75*p.speed), 1.5*p.speed)
	}
	p.reading = reading
}

// learn takes the outcome of a try on n bytes. Inflating is taken to last as long
// again, and neither to overlap with the transfer.
func (p *compressionPolicy) learn(n, saved int, took time.Duration) {
	if p.always || saved > 0 && float64(saved)/p.speed > 2*took.Seconds() {
		p.rest = 0
		return
	}
	// On a slow link a sample costs next to nothing, and the data may change.
	p.lengthenRest()
	p.skip = min(p.skip, int(took.Seconds()/wastedShare*p.speed)/n)
}

func (p *compressionPolicy) lengthenRest() { p.skip, p.rest = p.rest, min(2*p.rest+1, longestBackoff) }
