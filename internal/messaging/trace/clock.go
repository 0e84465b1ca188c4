package trace

import (
	"math"
	"os"
	"strconv"
	"strings"
	"time"
	_ "unsafe" // for go:linkname
)

// Now returns the nanoseconds of the system's monotonic clock, which package time
// gives only from the start of each process.
//
//go:linkname Now runtime.nanotime
func Now() int64

// Clock says whose Now a process shares.
type Clock struct {
	Machine string // "" if that is not known
	Shift   int64  // of its time namespace
}

// OwnClock returns that of this process.
func OwnClock() Clock {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return Clock{}
	}
	hostname, _ := os.Hostname()
	offsets, _ := os.ReadFile("/proc/self/timens_offsets") // older kernels have none
	c := Clock{Machine: hostname + " " + strings.TrimSpace(string(boot))}
	if fields := strings.Fields(string(offsets)); len(fields) >= 3 && fields[0] == "monotonic" {
		seconds, _ := strconv.ParseInt(fields[1], 10, 64)
		nanos, _ := strconv.ParseInt(fields[2], 10, 64)
		c.Shift = seconds*int64(time.Second) + nanos
	}
	return c
}

// cycles reads the processor's counter, which takes far less time than Now, or else Now.
func cycles() int64 {
	if hasCounter {
		return counter()
	}
	return Now()
}

// reading is one moment on both clocks.
type reading struct{ cycles, nanos int64 }

// read takes the best of several tries, since any may be interrupted.
func read() (best reading) {
	narrowest := int64(math.MaxInt64)
	for range 5 {
		before := cycles()
		nanos := Now()
		if width := cycles() - before; width < narrowest {
			narrowest, best = width, reading{before + width/2, nanos}
		}
	}
	return best
}

// scale turns cycles into nanoseconds, between two readings.
type scale struct{ from, to reading }

// rate is in nanoseconds for a cycle. It is 0 if the counter has been reset, as it may
// be when a machine sleeps.
func (s scale) rate() float64 {
	if s.to.cycles <= s.from.cycles {
		return 0
	}
	return float64(s.to.nanos-s.from.nanos) / float64(s.to.cycles-s.from.cycles)
}

func (s scale) duration(cycles int64) int64 { return int64(math.Round(float64(cycles) * s.rate())) }

func (s scale) nanos(cycles int64) int64 { return s.from.nanos + s.duration(cycles-s.from.cycles) }
