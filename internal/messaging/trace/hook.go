// Package trace records a rank's calls while its job is traced.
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

// Recorder holds one rank's calls. It is nil unless the job is traced.
type Recorder struct{}

// Scope is a Recorder's view of one group. Peers are ranks in that group, and a
// negative one is any or none.
type Scope struct{}

// Scope returns nil if r is.
func (r *Recorder) Scope(id uint64, members []int) *Scope {
	if r == nil {
		return nil
	}
	return new(Scope)
}

// Call is one under way, until its End.
type Call struct{}

// Send begins a call that sends a message.
func (s *Scope) Send(to int, tag int32, bytes int) *Call { return nil }

// Recv begins a call that waits for a message.
func (s *Scope) Recv(from int, tag int32) *Call { return nil }

// Collective begins a call that all members make, in the same order.
func (s *Scope) Collective(bytes int) *Call { return nil }

// Access begins a one-sided call.
func (s *Scope) Access(target, bytes int) *Call { return nil }

// Other begins any other call.
func (s *Scope) Other() *Call { return nil }

// Received says what message the call has got.
func (c *Call) Received(from int, tag int32, bytes int) {}

// End ends the call.
func (c *Call) End() {}

// Flight is the work that a Start form leaves under way.
type Flight struct{}

// Flight begins the work that c leaves under way.
func (c *Call) Flight() *Flight { return nil }

// Received says what message the flight has got.
func (f *Flight) Received(from int, tag int32, bytes int) {}

// Land ends the flight, on any goroutine, and under any lock.
func (f *Flight) Land() {}

// Wait begins a call that waits for the flight.
func (f *Flight) Wait() *Call { return nil }
