// Package trace records a rank's calls while its job is traced, and streams them to
// whoever collects them (package timeline).
//
// A call of the library begins with
//
//	if t := group.Trace; t != nil {
//		defer t.Collective(bytes).End()
//	}
//
// or the like, at any depth on the caller's goroutine. Its name and the user's line
// come from the stack. A call that is made inside another adds nothing to the totals.
package trace

// Scope is a Recorder's view of one group. Peers are ranks in that group, and a
// negative one is any or none.
type Scope struct {
	recorder *Recorder
	id       uint64
	members  []int

	collectives channel
	peers       []*peerChannels // by member; nil until first used
}

// A channel counts calls that pair up in order with those of another rank.
type channel struct {
	count    uint32
	lastKept int64 // when the last call on it that was kept began
}

type peerChannels struct{ to, from [Channels]channel }

// Scope returns nil if r is.
func (r *Recorder) Scope(id uint64, members []int) *Scope {
	if r == nil {
		return nil
	}
	return &Scope{recorder: r, id: id, members: members}
}

// peer returns nil if there is no such member.
func (s *Scope) peer(member int) *peerChannels {
	if uint(member) < uint(len(s.peers)) && s.peers[member] != nil {
		return s.peers[member]
	}
	return s.newPeer(member)
}

func (s *Scope) newPeer(member int) *peerChannels {
	if uint(member) >= uint(len(s.members)) {
		return nil
	}
	if s.peers == nil {
		s.peers = make([]*peerChannels, len(s.members))
	}
	s.peers[member] = new(peerChannels)
	return s.peers[member]
}

// Call is one under way, until its End.
type Call struct {
	scope *Scope
	site  *site
	state

	next   *Call // among those of its goroutine's bucket, or the spare ones
	index  int   // in Recorder.loose, for a flight or a span
	serial uint  // changes at each reuse
	args   Args  // of a span
}

// state is what a Call starts afresh.
type state struct {
	start      int64 // on the cycle counter
	startNanos int64 // the same, once a report has gone out since
	goroutine  uintptr
	bytes      int
	role       Role
	nested     bool
	counted    bool // an earlier one of its Attribution has been
	parties         // with peers as ranks in the group
	flight     *Flight
}

// Send begins a call that sends a message.
func (s *Scope) Send(to int, tag int32, bytes int) *Call {
	c := s.begin(Blocking, bytes)
	if p := s.peer(to); p != nil {
		c.Kinds, c.To = Sends, Leg{Peer: int32(to), Tag: tag, Seq: p.to[ChannelOf(tag)].next()}
	}
	s.recorder.lock.Unlock()
	return c
}

// Recv begins a call that waits for a message.
func (s *Scope) Recv(from int, tag int32) *Call {
	c := s.begin(Blocking, 0)
	if uint(from) < uint(len(s.members)) {
		c.Kinds, c.From = Expects, Leg{Peer: int32(from), Tag: tag}
	}
	s.recorder.lock.Unlock()
	return c
}

// Collective begins a call that all members make, in the same order.
func (s *Scope) Collective(bytes int) *Call {
	c := s.begin(Blocking, bytes)
	c.Kinds, c.To.Seq = Meets, s.collectives.next()
	s.recorder.lock.Unlock()
	return c
}

// Access begins a one-sided call.
func (s *Scope) Access(target, bytes int) *Call {
	c := s.begin(Blocking, bytes)
	if uint(target) < uint(len(s.members)) {
		c.Kinds, c.To.Peer = Accesses, int32(target)
	}
	s.recorder.lock.Unlock()
	return c
}

// Other begins any other call.
func (s *Scope) Other() *Call {
	c := s.begin(Blocking, 0)
	s.recorder.lock.Unlock()
	return c
}

func (ch *channel) next() uint32 {
	ch.count++
	return ch.count
}

// Received says what message the call has got.
func (c *Call) Received(from int, tag int32, bytes int) {
	r := c.scope.recorder
	r.lock.Lock()
	c.receive(from, tag, bytes)
	r.lock.Unlock()
}

func (c *Call) receive(from int, tag int32, bytes int) {
	if p := c.scope.peer(from); p != nil {
		c.bytes += bytes
		c.Kinds, c.From = c.Kinds&^Expects|Receives, Leg{Peer: int32(from), Tag: tag, Seq: p.from[ChannelOf(tag)].next()}
	}
}

// End ends the call.
func (c *Call) End() {
	r := c.scope.recorder
	now := cycles()
	r.lock.Lock()
	r.endCall(c, now)
	r.lock.Unlock()
}

// EndReceived is Received and then End, in less time.
func (c *Call) EndReceived(from int, tag int32, bytes int) {
	r := c.scope.recorder
	now := cycles()
	r.lock.Lock()
	c.receive(from, tag, bytes)
	r.endCall(c, now)
	r.lock.Unlock()
}

// Flight is the work that a Start form leaves under way.
type Flight struct {
	scope *Scope
	call  *Call // nil once it has landed
	parties
}

// Flight begins the work that c leaves under way.
func (c *Call) Flight() *Flight {
	r := c.scope.recorder
	f := &Flight{scope: c.scope}
	r.lock.Lock()
	f.call = r.newCall(c.scope, c.site)
	f.call.state = c.state
	f.call.role = Background
	r.loosen(f.call)
	c.bytes, c.parties = 0, parties{}
	r.lock.Unlock()
	return f
}

// Received says what message the flight has got.
func (f *Flight) Received(from int, tag int32, bytes int) {
	r := f.scope.recorder
	r.lock.Lock()
	if f.call != nil {
		f.call.receive(from, tag, bytes)
	}
	r.lock.Unlock()
}

// Land ends the flight, on any goroutine, and under any lock.
func (f *Flight) Land() {
	r := f.scope.recorder
	now := cycles()
	r.lock.Lock()
	if f.call != nil {
		f.parties = f.call.parties
		r.endLoose(f.call, now)
		f.call = nil
	}
	r.lock.Unlock()
}

func (f *Flight) current() parties {
	if f.call != nil {
		return f.call.parties
	}
	return f.parties
}

// Wait begins a call that waits for the flight.
func (f *Flight) Wait() *Call {
	c := f.scope.begin(Waiting, 0)
	c.flight = f
	f.scope.recorder.lock.Unlock()
	return c
}

// Span is a stretch of time that the program has named. The zero Span is none.
type Span struct {
	recorder *Recorder
	call     *Call
	serial   uint
}

// maxSpans bounds the memory of a program that forgets to end them.
const maxSpans = 1 << 14

// Span begins one. It is the frame that siteTable.find passes over, since its caller may
// have been inlined into the program.
//
//go:noinline
func (s *Scope) Span(name string) Span { return s.beginSpan(name) }

//go:noinline
func (s *Scope) beginSpan(name string) Span {
	r := s.recorder
	frame, goroutine := here()
	now := cycles()
	r.lock.Lock()
	defer r.lock.Unlock()
	if len(r.loose) >= maxSpans {
		r.dropped++
		return Span{}
	}
	c := r.newCall(s, r.sites.named(name, r.sites.find(frame).Line))
	c.start, c.goroutine, c.role, c.args = now, goroutine, Named, Args{}
	r.loosen(c)
	return Span{r, c, c.serial}
}

// Recording reports whether s is a Span at all.
func (s Span) Recording() bool { return s.call != nil }

// Set gives the span a value.
func (s Span) Set(key string, value int64) {
	s.recorder.lock.Lock()
	defer s.recorder.lock.Unlock()
	c := s.call
	if c.serial != s.serial {
		return
	}
	id := s.recorder.sites.named(key, "").id + 1
	for i, taken := range c.args.Keys {
		if taken == 0 || taken == id {
			c.args.Keys[i], c.args.Values[i] = id, value
			return
		}
	}
}

// End ends the span, unless it has ended.
func (s Span) End() {
	now := cycles()
	s.recorder.lock.Lock()
	defer s.recorder.lock.Unlock()
	if s.call.serial == s.serial {
		s.recorder.endLoose(s.call, now)
	}
}
