package trace

// Event is a call or a span. Its times are nanoseconds on its rank's clock, and its
// peers are ranks in the job. It has no pointer, or the many that are kept would slow
// each of the program's garbage collections.
type Event struct {
	Start, End int64
	Bytes      int64
	Group      uint64
	Goroutine  uint64
	Site       int32 // among those that its rank has reported
	Role       Role
	Nested     bool // in another call of the library
	Counted    bool // it is under way, and an earlier step of its Attribution is in the totals
	Kinds      Kinds
	To, From   Leg
	Args       Args
}

// Total returns what an Event that is under way adds to the totals, if it never ends and is not Nested.
func (e *Event) Total() Total {
	switch {
	case e.Role == Background:
		return Total{Bytes: e.Bytes}
	case e.Counted:
		return Total{Bytes: e.Bytes, Time: e.End - e.Start}
	}
	return Total{Calls: 1, Bytes: e.Bytes, Time: e.End - e.Start}
}

// Append is append for a list of at most limit events. It grows fourfold, since the copies
// that append makes would take longer than all else that is done with an event.
func Append(events []Event, e *Event, limit int) []Event {
	if len(events) == cap(events) {
		events = append(make([]Event, 0, min(max(4*len(events), 64), limit)), events...)
	}
	return append(events, *e)
}

// Role says what an Event's time means.
type Role uint8

// The roles.
const (
	Blocking   Role = iota // a goroutine was in a call
	Background             // the work of a Start form was under way
	Waiting                // a goroutine waited for that
	Named                  // a span of the program's
)

// Kinds says what an Event had to do with other ranks.
type Kinds uint8

// The kinds.
const (
	Sends    Kinds = 1 << iota // To
	Receives                   // From
	Expects                    // From, which has no Seq yet
	Meets                      // the group, in the collective To.Seq
	Accesses                   // To.Peer
)

// Leg is the other end of a message. The Seq-th receive to end on a channel cannot do
// so before the Seq-th send on it has begun, and is nearly always of its message.
type Leg struct {
	Peer, Tag int32
	Seq       uint32 // from 1, and wrapping around
}

// parties are the fields of an Event that pair it with those of other ranks.
type parties struct {
	Kinds    Kinds
	To, From Leg
}

// Channels is how many of those one rank has to another in a group. A channel for
// each tag would need memory without bound.
const Channels = 16

// ChannelOf returns the channel on which messages with a tag are counted.
func ChannelOf(tag int32) uint8 { return uint8(uint32(tag) % Channels) }

// Args are the values of a span.
type Args struct {
	Keys   [MaxArgs]int32 // one more than the Site with the key's name, or 0
	Values [MaxArgs]int64
}

// MaxArgs is how many values a span holds.
const MaxArgs = 4

// Site is a function of the library, or the name of a span, at one line of the program.
type Site struct {
	Name, Line string
	Span       bool
}

// Total sums the calls at a Site.
type Total struct {
	Calls, Bytes int64
	Time         int64 // that goroutines spent in them
}

// Add adds another Total to t.
func (t *Total) Add(other Total) {
	t.Calls += other.Calls
	t.Bytes += other.Bytes
	t.Time += other.Time
}
