package trace

// Recorder holds one rank's calls. It is nil unless the job is traced.
type Recorder struct {
	lock  spinLock
	spare *Call
	ticks ticks

	credit  int // events that may be kept for no special reason
	dropped int64
	events  []Event // with times on the cycle counter, but see keep
	marks   []Mark

	calls [64]*Call // under way, by goroutine
	loose []*Call   // flights and spans under way
	sites siteTable

	// These belong to whoever makes the reports.
	limits      Limits
	reading     reading // at the last report
	sitesSent   int
	spareEvents []Event
	packed      Packed
}

// ticks are the multiples of Limits.Tick, on the cycle counter.
type ticks struct{ last, period int64 }

func (t *ticks) advance(now int64) {
	if late := now - t.last; late >= t.period {
		t.last = now - late%t.period
	}
}

// tickEvents is the room in a report for the events that ticks choose.
const tickEvents = 4096

func (r *Recorder) room() int { return r.limits.Events + tickEvents }

// NewRecorder returns one for a job of that size.
func NewRecorder(size int) *Recorder {
	chooseCounter()
	r := &Recorder{limits: LimitsFor(size), reading: read()}
	r.credit = r.limits.Events
	r.ticks = ticks{r.reading.cycles, int64(r.limits.Tick)} // until the counter's rate is known
	return r
}

func (r *Recorder) bucket(goroutine uintptr) **Call {
	return &r.calls[uint64(goroutine)*0x9e3779b97f4a7c15>>58]
}

// begin returns with the lock held.
//
//go:noinline
func (s *Scope) begin(role Role, bytes int) *Call {
	r := s.recorder
	frame, goroutine := here()
	now := cycles()
	r.lock.Lock()
	c := r.newCall(s, nil)
	c.start, c.goroutine, c.role, c.bytes = now, goroutine, role, bytes
	bucket := r.bucket(goroutine)
	for other := *bucket; other != nil; other = other.next {
		switch {
		case other.goroutine != goroutine:
		case other.scope != nil:
			c.nested = true
		case c.site == nil: // the innermost Attribution
			c.site, c.counted, other.counted = other.site, other.counted, true
		}
	}
	if c.site == nil {
		c.site = r.sites.find(frame)
	}
	c.next, *bucket = *bucket, c
	return c
}

func (r *Recorder) newCall(s *Scope, at *site) *Call {
	c := r.spare
	if c == nil {
		c = new(Call)
	}
	r.spare = c.next
	c.scope, c.site = s, at
	return c
}

func (r *Recorder) loosen(c *Call) {
	c.index = len(r.loose)
	r.loose = append(r.loose, c)
}

func (r *Recorder) endCall(c *Call, now int64) {
	r.unlink(c)
	r.end(c, now)
}

func (r *Recorder) unlink(c *Call) {
	place := r.bucket(c.goroutine)
	for *place != c {
		place = &(*place).next
	}
	*place = c.next
}

func (r *Recorder) endLoose(c *Call, now int64) {
	last := r.loose[len(r.loose)-1]
	r.loose[c.index], last.index = last, c.index
	r.loose = r.loose[:len(r.loose)-1]
	r.end(c, now)
}

func (r *Recorder) end(c *Call, now int64) {
	now = max(now, c.start) // the counters of two cores may differ a little
	c.count(now)
	r.ticks.advance(now)
	out, in := c.channels()
	tick := r.ticks.last
	chosen := c.start < tick || out != nil && out.lastKept < tick || in != nil && in.lastKept < tick
	if (chosen || r.credit > 0) && len(r.events) < r.room() {
		r.keep(c, now)
		for _, ch := range []*channel{out, in} {
			if ch != nil {
				ch.lastKept = c.start
			}
		}
	} else {
		r.dropped++
	}
	r.recycle(c)
}

func (r *Recorder) recycle(c *Call) {
	c.state = state{}
	c.serial++
	c.next, r.spare = r.spare, c
}

func (c *Call) count(now int64) {
	if c.nested {
		return
	}
	total := &c.site.total
	total.Bytes += int64(c.bytes)
	if c.role == Background {
		return
	}
	if !c.counted {
		total.Calls++
	}
	if c.startNanos == 0 {
		total.Time += now - c.start
	} else {
		c.site.long = append(c.site.long, [2]int64{c.startNanos, now})
	}
}

// channels returns those that have counted c.
func (c *Call) channels() (out, in *channel) {
	s := c.scope
	if c.Kinds&Meets != 0 {
		out = &s.collectives
	}
	if c.Kinds&Sends != 0 {
		out = &s.peers[c.To.Peer].to[ChannelOf(c.To.Tag)]
	}
	if c.Kinds&Receives != 0 {
		in = &s.peers[c.From.Peer].from[ChannelOf(c.From.Tag)]
	}
	return out, in
}

// keep negates a start that is already in nanoseconds.
func (r *Recorder) keep(c *Call, now int64) {
	r.credit = max(r.credit-1, 0)
	e := c.event()
	e.Start, e.End = c.start, now
	if c.startNanos != 0 {
		e.Start = -c.startNanos
	}
	r.events = Append(r.events, &e, r.room())
}

// event leaves the times out.
func (c *Call) event() Event {
	with := c.parties
	if c.flight != nil {
		with = c.flight.current()
	}
	if with.Kinds&(Sends|Accesses) != 0 {
		with.To.Peer = int32(c.scope.members[with.To.Peer])
	}
	if with.Kinds&(Receives|Expects) != 0 {
		with.From.Peer = int32(c.scope.members[with.From.Peer])
	}
	e := Event{
		Bytes: int64(c.bytes), Group: c.scope.id, Goroutine: uint64(c.goroutine), Site: c.site.id,
		Role: c.role, Nested: c.nested, Kinds: with.Kinds, To: with.To, From: with.From,
	}
	if c.role == Named {
		e.Args = c.args
	}
	return e
}

// maxMarks is how many a report holds.
const maxMarks = 16

// Mark records something that has befallen the job.
func (r *Recorder) Mark(text string) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if len(r.marks) < maxMarks {
		r.marks = append(r.marks, Mark{Now(), shorten(text)})
	}
}

// Earlier records a call that began at that time, before there was a Recorder, and
// ends now.
func (r *Recorder) Earlier(start int64) {
	c := r.Scope(0, nil).begin(Blocking, 0)
	c.startNanos = start
	r.endCall(c, cycles())
	r.lock.Unlock()
}
