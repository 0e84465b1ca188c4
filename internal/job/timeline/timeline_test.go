package timeline

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/messaging/trace"
	"github.com/goclust/goclust/internal/testkit/chrometrace"
)

const (
	us = int64(time.Microsecond)
	ms = int64(time.Millisecond)
	// began is when the simulated jobs do, on the collector's clock.
	began = int64(time.Hour)
)

// The sites of a simulated rank.
const (
	sendSite = iota
	recvSite
	barrierSite
	broadcastSite
)

var sites = []trace.Site{{Name: "Send", Line: "a.go:1"}, {Name: "Recv", Line: "a.go:2"}, {Name: "Barrier", Line: "a.go:3"}, {Name: "Broadcast", Line: "a.go:4"}}

// actor is a simulated rank. Its methods take true times, from the start of the job.
type actor struct {
	*process
	state        *state
	shift, drift int64 // of its clock; the drift is in parts in a million
	events       []trace.Event
	counts       map[[2]int]uint32
}

func newActors(size int) (*state, []*actor) {
	s := newState(trace.Clock{Machine: "here"})
	actors := make([]*actor, size)
	for rank := range actors {
		actors[rank] = newActor(s, rank, size, "here")
	}
	return s, actors
}

func newActor(s *state, rank, size int, machine string) *actor {
	p := s.admit(trace.Hello{Rank: rank, Size: size, Founders: size, Host: machine, Clock: trace.Clock{Machine: machine}})
	return &actor{process: p, state: s, counts: make(map[[2]int]uint32)}
}

func (a *actor) local(t int64) int64 { return began + a.shift + t + t*a.drift/1e6 }

func (a *actor) call(site int32, peer int, start, end int64) {
	e := trace.Event{Site: site, Start: a.local(start), End: a.local(end), Bytes: 8}
	key := [2]int{int(min(site, barrierSite)), peer}
	a.counts[key]++
	leg := trace.Leg{Peer: int32(peer), Seq: a.counts[key]}
	switch site {
	case sendSite:
		e.Kinds, e.To = trace.Sends, leg
	case recvSite:
		e.Kinds, e.From = trace.Receives, leg
	default:
		e.Kinds, e.To = trace.Meets, leg
	}
	a.events = append(a.events, e)
}

// report has an exchange that takes so long each way.
func (a *actor) report(t testing.TB, now, out, back int64, last bool) {
	t.Helper()
	r := trace.Report{Until: a.local(now), Events: trace.Pack(nil, a.events), Totals: make(map[int32]trace.Total), Last: last}
	r.Echo = trace.Exchange{Sent: a.local(now), Arrived: began + now + out, Answered: began + now + out, Returned: a.local(now + out + back)}
	if len(a.sites) == 0 {
		r.Sites = sites
	}
	for _, e := range a.events {
		total := r.Totals[e.Site]
		total.Add(trace.Total{Calls: 1, Bytes: e.Bytes, Time: e.End - e.Start})
		r.Totals[e.Site] = total
	}
	a.events = a.events[:0]
	if !a.state.take(a.process, &r) {
		t.Fatal("the report is refused")
	}
}

func written(t testing.TB, s *state) *chrometrace.Trace {
	t.Helper()
	s.finish()
	var file bytes.Buffer
	if err := s.picture(true).writeJSON(&file); err != nil {
		t.Fatal(err)
	}
	return chrometrace.Parse(t, file.Bytes())
}

// The way to the collector is a hundred times slower than the link, and slower one way.
func TestShiftedAndDriftingClocksBecomeOne(t *testing.T) {
	for seed := range uint64(5) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s := newState(trace.Clock{Machine: "a"})
		var ring []*actor
		for rank, machine := range []string{"a", "b", "c", "c"} {
			a := newActor(s, rank, 4, machine)
			if rank == 3 {
				a.shift, a.drift = ring[2].shift, ring[2].drift
			} else if rank > 0 {
				a.shift, a.drift = rng.Int64N(began)-began/2, rng.Int64N(400)-200
			}
			ring = append(ring, a)
		}
		const latency, rounds = 3 * us, 300
		for round := range int64(rounds) {
			now := round * 100 * ms
			for rank, a := range ring {
				a.call(sendSite, (rank+1)%4, now, now+us)
				a.call(recvSite, (rank+3)%4, now+us, now+latency+rng.Int64N(latency))
				a.report(t, now+ms, 100*us+rng.Int64N(50*us), int64(rank)*200*us+rng.Int64N(2*ms), round == rounds-1)
			}
		}
		got := written(t, s)
		for rank := range ring {
			sends, receives := got.Named(rank, "Send"), got.Named((rank+1)%4, "Recv")
			for i := range rounds {
				if took := receives[i].End() - sends[i].Start(); took < 0 || took > time.Millisecond {
					t.Fatalf("seed %d: message %d of rank %d takes %v; %q", seed, i, rank, took, got.Notes)
				}
			}
			if off := sends[rounds-1].Start() - sends[0].Start() - time.Duration((rounds-1)*100*ms); off.Abs() > 2*time.Millisecond {
				t.Errorf("seed %d: the time of rank %d is out by %v", seed, rank, off)
			}
		}
	}
}

func TestMachinesThatOnlySeemToShareAClock(t *testing.T) {
	s, actors := newActors(2)
	actors[1].shift = int64(time.Minute)
	for _, a := range actors {
		a.call(barrierSite, 0, 0, ms)
		a.report(t, ms, us, us, true)
	}
	got := written(t, s)
	if apart := got.Named(1, "Barrier")[0].Start() - got.Named(0, "Barrier")[0].Start(); apart.Abs() > time.Microsecond {
		t.Errorf("the ranks are %v apart", apart)
	}
}

func TestWhoIsWaitedFor(t *testing.T) {
	const late = 40 * ms
	for name, test := range map[string]struct {
		play func(a []*actor)
		want [4]int64
	}{
		"a barrier": {func(a []*actor) {
			for rank, start := range []int64{0, late / 2, late, 0} {
				a[rank].call(barrierSite, 0, start, late+10*ms)
			}
		}, [4]int64{2: late * 5 / 2}},
		"a broadcast needs only its root": {func(a []*actor) {
			for rank, start := range []int64{0, late, 0, 3 * late} {
				a[rank].call(broadcastSite, 0, start, max(start, late)+us)
			}
		}, [4]int64{1: 2 * late}},
		"a chain of senders": {func(a []*actor) {
			a[3].call(sendSite, 2, late, late+us)
			for rank := 2; rank >= 0; rank-- {
				a[rank].call(recvSite, rank+1, 0, late+int64(3-rank)*10*ms-10*ms+us)
				if rank > 0 { // after 10 ms of its own work
					a[rank].call(sendSite, rank-1, late+int64(3-rank)*10*ms, late+int64(3-rank)*10*ms+us)
				}
			}
		}, [4]int64{0, 10 * ms, 20 * ms, 3 * late}},
		"a late receiver": {func(a []*actor) {
			a[0].call(sendSite, 1, 0, late+ms)
			a[1].call(recvSite, 0, late, late+ms)
		}, [4]int64{1: late}},
		"a slow link is nobody's fault": {func(a []*actor) {
			a[0].call(sendSite, 1, 0, us)
			a[0].call(sendSite, 1, late/2, late/2+us)
			a[1].call(recvSite, 0, 0, late)
			a[1].call(recvSite, 0, late, 2*late)
		}, [4]int64{}},
	} {
		s, actors := newActors(4)
		test.play(actors)
		for _, a := range actors {
			a.report(t, 4*late, us, us, true)
		}
		for _, got := range written(t, s).Ranks {
			if want := time.Duration(test.want[got.Rank]); (got.WaitedFor - want).Abs() > 2*time.Millisecond {
				t.Errorf("%s: the others waited %v for rank %d, want %v", name, got.WaitedFor, got.Rank, want)
			}
		}
	}
}

// Rank 1's own wait ends long before rank 0's wait for it does.
func TestTheHeadOfASlowChainIsBlamed(t *testing.T) {
	const second = 1000 * ms
	s, a := newActors(3)
	for now := second; now <= 14*second; now += second {
		switch now {
		case 7 * second:
			a[2].call(sendSite, 1, 6*second, 6*second+us)
			a[1].call(recvSite, 2, 0, 6*second+us)
		case 11 * second:
			a[1].call(sendSite, 0, 10*second, 10*second+us)
			a[0].call(recvSite, 1, 0, 10*second+us)
		}
		for _, each := range a {
			each.report(t, now, us, us, false)
		}
		if now < 11*second {
			a[0].open = []trace.Event{{Site: recvSite, Start: a[0].local(0), End: a[0].local(now)}}
		}
		s.settle(began + now)
	}
	if kept := len(a[1].delays); kept > 0 {
		t.Errorf("%d delays are kept after all waits", kept)
	}
	for _, got := range written(t, s).Ranks {
		if want := []time.Duration{0, 4 * time.Second, 12 * time.Second}[got.Rank]; (got.WaitedFor - want).Abs() > 2*time.Millisecond {
			t.Errorf("the others waited %v for rank %d, want %v", got.WaitedFor, got.Rank, want)
		}
	}
}

func TestEventsOfManyGoroutinesNest(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	s, actors := newActors(1)
	a := actors[0]
	const events = 3000
	for range events {
		start := a.local(rng.Int64N(10 * ms))
		a.events = append(a.events, trace.Event{
			Start: start, End: start + rng.Int64N(1<<rng.IntN(20)), Goroutine: rng.Uint64N(20), Role: trace.Role(rng.IntN(4)),
		})
	}
	a.report(t, 20*ms, us, us, true)
	if got := written(t, s); len(got.Slices) != events { // and Parse has checked the tracks
		t.Errorf("the file has %d events", len(got.Slices))
	}
}

func TestALongJobStaysInBounds(t *testing.T) {
	const size, rounds, step = 512, 4000, 100 * int64(time.Second)
	s := newState(trace.Clock{Machine: "here"})
	head, newcomers := newActor(s, 0, size, "far"), 0
	for round := range int64(rounds) {
		now, length := round*step, ms
		if round == rounds/2 {
			length = 50 * ms
		}
		head.call(recvSite, newcomers+1, now, now+length)
		head.report(t, now+length, us, us, round == rounds-1)
		if round%2 == 0 {
			newcomers++
			guest := newActor(s, newcomers, size, "here")
			guest.call(sendSite, 0, now+length-us, now+length)
			guest.report(t, now+length, us, us, true)
			s.part(guest.process)
		}
		s.settle(began + now)
	}
	if len(s.processes) > 2*size+spareProcesses || len(s.waits.ranks) != len(s.processes) || len(head.clock.knots) > maxKnots ||
		len(s.waits.entries)+len(s.waits.pending)+len(head.delays) > 10 {
		t.Errorf("it holds %d ranks, %d knots and the waits %+v", len(s.processes), len(head.clock.knots), s.waits.entries)
	}
	got := written(t, s)
	if got.Total("Recv").Count != rounds || got.Total("Send").Count != rounds/2 || got.Dropped+int64(len(got.Slices)) != rounds*3/2 {
		t.Errorf("the totals are %+v, with %d events kept and %d dropped", got.Calls, len(got.Slices), got.Dropped)
	}
	kept := got.Named(0, "Recv")
	hasLongest := false
	for _, e := range kept {
		hasLongest = hasLongest || e.End()-e.Start() > 49*time.Millisecond
	}
	if len(kept) != head.limits.Events || kept[0].Start() > time.Second || kept[len(kept)-1].Start() < time.Duration((rounds-1)*step-ms) || !hasLongest {
		t.Errorf("it kept %d events from %v to %v; the longest: %v", len(kept), kept[0].Start(), kept[len(kept)-1].Start(), hasLongest)
	}
}

func TestTheSummarySaysWhatIsMissing(t *testing.T) {
	s, actors := newActors(4)
	actors[0].report(t, 5*ms, us, us, true)
	actors[1].report(t, 5*ms, us, us, false)
	actors[2].report(t, 5*ms, us, us, false)
	stuck := trace.Event{Site: barrierSite, Start: actors[2].local(5 * ms), End: actors[2].local(25 * ms)}
	s.take(actors[2].process, &trace.Report{Until: stuck.End, Open: []trace.Event{stuck}})
	got := written(t, s)
	text := s.picture(true).summarize("is lost")
	for _, want := range []string{
		"nothing came from rank 3",
		"rank 1 breaks off at 0s, before Close: in no call",
		"rank 2 breaks off at 20ms, before Close: in Barrier at a.go:3 for 20ms",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the summary lacks %q:\n%s", want, text)
		}
	}
	if e := got.Named(2, "Barrier"); len(e) != 1 || e[0].Args["unfinished"] != true || got.Total("Barrier").Time != 20*time.Millisecond {
		t.Errorf("the unfinished call is %+v, in the total %+v", e, got.Total("Barrier"))
	}
}

func TestASpansNameCannotSteerTheTerminal(t *testing.T) {
	s, actors := newActors(1)
	for name, want := range map[string]string{"a\tb\n\x1b[2J": `"a\tb\n\x1b[2J"`, "\xff": `"\xff"`, "": `""`, "größe 2": "größe 2"} {
		p := actors[0].process
		s.take(p, &trace.Report{Until: began, Sites: []trace.Site{{Name: name, Span: true}}, Totals: map[int32]trace.Total{int32(len(p.sites)): {Calls: 1}}})
		if text := s.picture(true).summarize(""); !strings.Contains(text, "\n"+want+"  ") {
			t.Errorf("the summary lacks %s:\n%q", want, text)
		}
	}
}

func TestFlushDoesNotWaitForASlowDisk(t *testing.T) {
	c, err := Open(filepath.Join(t.TempDir(), "t.json"))
	if err != nil {
		t.Fatal(err)
	}
	c.mu.Lock() // as during a write
	c.Flush(time.Millisecond)
	c.Flush(time.Millisecond)
	c.mu.Unlock()
	c.Flush(time.Hour)
	if _, err := c.Close(); err != nil {
		t.Error(err)
	}
	c.Flush(time.Hour)
}

func TestATraceInAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	defer func(usual time.Duration) { readerTime = usual }(readerTime)
	readerTime = 0
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "nothing reads") {
		t.Errorf("with no reader, Open gives %v", err)
	}
	readerTime = time.Minute
	read := make(chan []byte)
	time.AfterFunc(20*time.Millisecond, func() {
		data, _ := os.ReadFile(path)
		read <- data
	})
	c, err := Open(path)
	if err == nil {
		_, err = c.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	chrometrace.Parse(t, <-read)
}

func TestOutputFollowsATraceInTheSameFile(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer func(usual *os.File) { os.Stderr = usual }(os.Stderr)
	os.Stderr = out
	c, err := Open(fmt.Sprint("/dev/fd/", out.Fd()))
	if err == nil {
		_, err = c.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(out, "the summary")
	data, _ := os.ReadFile(out.Name())
	json, follows := bytes.CutSuffix(data, []byte("the summary"))
	if !follows {
		t.Fatalf("the file holds %q", data)
	}
	chrometrace.Parse(t, json)
}

func TestTheFile(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{filepath.Join(dir, "absent", "t.json"), dir} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "--trace") {
			t.Errorf("%s gives %v", path, err)
		}
	}
	target, link := filepath.Join(dir, "t.json"), filepath.Join(dir, "link")
	if err := os.WriteFile(target, []byte("an older trace"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	c, err := Open(link)
	if err != nil {
		t.Fatal(err)
	}
	chrometrace.Read(t, target)
	if summary, err := c.Close(); err != nil || !strings.Contains(summary, "is empty") {
		t.Errorf("Close gives %q and %v", summary, err)
	}
	info, err := os.Stat(target)
	if left, _ := os.ReadDir(dir); err != nil || info.Mode() != 0o600 || len(left) != 2 {
		t.Errorf("the folder holds %v, and the file is %v (%v)", left, info, err)
	}
}

func FuzzServe(f *testing.F) {
	var seed bytes.Buffer
	encoder := gob.NewEncoder(&seed)
	events := []trace.Event{{Start: 1, End: ms, Kinds: trace.Sends | trace.Receives | trace.Meets}, {Role: trace.Named}}
	for _, message := range []any{
		trace.Hello{Size: 1000, Founders: 2},
		trace.Report{Until: ms, Echo: trace.Exchange{Returned: 1}, Sites: sites, Events: trace.Pack(nil, events), Open: events},
	} {
		if err := encoder.Encode(message); err != nil {
			f.Fatal(err)
		}
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		c := &Collector{state: newState(trace.Clock{}), parted: make(chan struct{})}
		c.Serve(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(data), io.Discard})
		c.state.finish()
		picture := c.state.picture(true)
		picture.summarize("")
		if err := picture.writeJSON(io.Discard); err != nil {
			t.Error(err)
		}
	})
}
