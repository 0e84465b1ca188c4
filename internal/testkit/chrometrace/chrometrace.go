// Package chrometrace reads a trace for a test, and holds it to the rules of Perfetto's
// importer (json_trace_tokenizer.cc, json_trace_parser.cc and slice_tracker.cc there).
package chrometrace

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
	"time"
)

// Trace is a file.
type Trace struct {
	Slices    []Event        // by their starts
	Instants  []Event        // likewise
	Processes map[int]string // their names, by pid
	Summary
}

// Summary is goclust's "otherData".
type Summary struct {
	Calls, Spans []Total
	Ranks        []Rank
	Dropped      int64 `json:"dropped_events"`
	Notes        []string
}

// Total is that of one line.
type Total struct {
	Name, Line   string
	Count, Bytes int64
	Time         time.Duration `json:"ns"`
}

// Rank is what the Summary says of one.
type Rank struct {
	Rank       int
	Host       string
	WaitedFor  time.Duration `json:"waited_for_ns"`
	MostAt     string        `json:"waited_for_most_at"`
	ClockError time.Duration `json:"clock_error_ns"`
}

// Event is a slice or an instant.
type Event struct {
	Ph, Name, Cat, S string
	Pid, Tid         int
	TS, Dur          *float64
	Args             map[string]any
}

// Start is rounded as Perfetto rounds it.
func (e Event) Start() time.Duration { return time.Duration(math.Round(*e.TS * 1000)) }

// End is for a slice.
func (e Event) End() time.Duration { return e.Start() + time.Duration(math.Round(*e.Dur*1000)) }

// Int returns an argument, or -1 if there is none.
func (e Event) Int(key string) int {
	if value, ok := e.Args[key].(float64); ok {
		return int(value)
	}
	return -1
}

// Read is Parse for a file.
func Read(t testing.TB, path string) *Trace {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return Parse(t, data)
}

// Parse fails the test over any event that Perfetto would drop, or move to another track.
func Parse(t testing.TB, data []byte) *Trace {
	t.Helper()
	var file struct {
		TraceEvents []Event
		OtherData   Summary
	}
	if err := json.Unmarshal(data, &file); err != nil {
		t.Fatalf("the trace is no JSON: %v", err)
	}
	trace := &Trace{Processes: make(map[int]string), Summary: file.OtherData}
	for _, e := range file.TraceEvents {
		timed := e.TS != nil && *e.TS >= 0
		switch {
		case e.Ph == "M" && e.Name == "process_name":
			trace.Processes[e.Pid], _ = e.Args["name"].(string)
		case e.Ph == "M" && (e.Name == "thread_name" || e.Name == "process_sort_index"):
		case e.Ph == "X" && timed && e.Dur != nil && *e.Dur > 0:
			trace.Slices = append(trace.Slices, e)
		case e.Ph == "i" && timed && e.S == "p":
			trace.Instants = append(trace.Instants, e)
		default:
			t.Fatalf("the trace holds the event %+v", e)
		}
	}
	for _, events := range [][]Event{trace.Slices, trace.Instants} {
		slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(*a.TS, *b.TS) })
	}
	trace.checkTracks(t)
	return trace
}

func (trace *Trace) checkTracks(t testing.TB) {
	t.Helper()
	open, owners := make(map[int][]Event), make(map[int]int)
	for _, e := range trace.Slices {
		if owner, known := owners[e.Tid]; known && owner != e.Pid || trace.Processes[e.Pid] == "" {
			t.Fatalf("%s is on track %d of process %d, which is another's or has no name", e.Name, e.Tid, e.Pid)
		}
		stack := slices.DeleteFunc(open[e.Tid], func(outer Event) bool { return outer.End() <= e.Start() })
		for _, outer := range stack {
			if outer.End() < e.End() {
				t.Fatalf("on track %d, %s from %v to %v outlasts %s, which ends at %v", e.Tid, e.Name, e.Start(), e.End(), outer.Name, outer.End())
			}
		}
		open[e.Tid], owners[e.Tid] = append(stack, e), e.Pid
	}
}

// Named returns a process's slices of one name.
func (trace *Trace) Named(pid int, name string) (found []Event) {
	for _, e := range trace.Slices {
		if e.Pid == pid && e.Name == name {
			found = append(found, e)
		}
	}
	return found
}

// Total sums the lines of a call or span.
func (s Summary) Total(name string) (sum Total) {
	for _, total := range slices.Concat(s.Calls, s.Spans) {
		if total.Name == name {
			sum = Total{name, total.Line, sum.Count + total.Count, sum.Bytes + total.Bytes, sum.Time + total.Time}
		}
	}
	return sum
}

// Straggler returns the rank that the others waited for most.
func (s Summary) Straggler() (most Rank) {
	for _, r := range s.Ranks {
		if r.WaitedFor > most.WaitedFor {
			most = r
		}
	}
	return most
}
