package trace

import "time"

// A rank sends its collector a Hello and then Reports, in gob, and each Report gets
// a Receipt. The greeting of the connection has compared frame.Version.

// Hello introduces a rank.
type Hello struct {
	Job        uint64
	Rank, Size int
	Founders   int // the size with which the job began
	Host       string
	Clock      Clock
}

// Report is what has happened since the last one.
type Report struct {
	Sent int64    // on the rank's clock
	Echo Exchange // of the last Report

	// A Report that only compares clocks has none of the rest.
	Until   int64           // the moment of which it tells
	Sites   []Site          // new ones, numbered on from the last
	Totals  map[int32]Total // what to add, by site
	Events  Packed
	Open    []Event // still under way
	Dropped int64   // events that only the totals have
	Marks   []Mark
	Last    bool
}

// Receipt answers a Report. Its times are on the collector's clock.
type Receipt struct {
	Arrived, Answered int64
	Offset            int64 // what the collector would now add to the rank's clock
	Exact             bool  // that is known without comparing the clocks any further
}

// Exchange is the times of a Report and its Receipt.
type Exchange struct {
	Sent, Returned    int64 // on the rank's clock
	Arrived, Answered int64 // on the collector's
}

// Mark is something that befell the job.
type Mark struct {
	At   int64
	Text string
}

// Limits are what each rank may keep and send. They shrink as a job grows, so that
// the collector's work and memory hardly do.
type Limits struct {
	// Events is how many of a rank's the file holds. It may send as many at once.
	Events int
	// Beyond those it sends few but the calls that are under way at a multiple of Tick on
	// the collector's clock, and the next call on each channel. Those tell who waited for
	// whom at that moment.
	Tick time.Duration
	// Period is the time between reports.
	Period time.Duration
}

// JobEvents is how many events a file holds.
const JobEvents = 1 << 18

// LimitsFor returns those of a job with so many ranks.
func LimitsFor(size int) Limits {
	return Limits{
		Events: min(max(JobEvents/size, 64), 1<<16),
		Tick:   487 * time.Microsecond * time.Duration((size+15)/16), // in step with no program's timer
		Period: 100 * time.Millisecond * time.Duration((size+127)/128),
	}
}
