package ranks

import "github.com/goclust/goclust/internal/messaging/trace"

// Span is a named stretch of a rank's time, which shows in the job's trace and its
// summary; see [Config.Trace]. The zero Span does nothing.
type Span struct {
	_    [0]func()
	span trace.Span
}

// StartSpan begins a Span, around the calls that this goroutine makes until its End:
//
//	defer c.StartSpan("solve").End()
//
// Unless the job is traced, a Span costs a nanosecond and allocates nothing.
func (c *Comm) StartSpan(name string) Span {
	if c.group.Trace == nil {
		return Span{}
	}
	return Span{span: c.group.Trace.Span(name)}
}

// With shows a number beside s in the trace, and returns s. A Span holds up to four.
func (s Span) With(key string, value int) Span {
	if s.span.Recording() {
		s.span.Set(key, int64(value))
	}
	return s
}

// End ends s. Any goroutine may call it, and a second call does nothing.
func (s Span) End() {
	if s.span.Recording() {
		s.span.End()
	}
}
