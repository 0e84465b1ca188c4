package ranks

import (
	"context"
	"runtime/debug"
	"slices"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// WithCaller is for a binding to another language, whose callers the Go stack does not
// show. It returns a context for the calls that serve one place in such a program. Reports
// of stalls, "goclust status" and [Comm.Abort] then give name, such as "MPI_Recv", and what
// line returns, such as "solve.f90:41". Keep one for each place.
//
// line is called only for a report, on any goroutine, and may take a moment.
func WithCaller(ctx context.Context, name string, line func() string) context.Context {
	return &trace.Caller{Context: ctx, Name: name, Line: line}
}

// NoteStarter says that the collective which was last started on c serves the caller in ctx.
// A Start form takes no context, so a binding calls this after it.
func (c *Comm) NoteStarter(ctx context.Context) {
	if caller := trace.CallerOf(ctx); caller != nil {
		c.group.NoteStarter(caller)
	}
}

// Traced reports whether the job is traced; see [Config.Trace].
func (c *Comm) Traced() bool { return c.group.Trace != nil }

// TraceAs calls f. If the job is traced and ctx is from [WithCaller], what this goroutine
// calls meanwhile, on any Comm, shows under that name and line, and counts as one call.
func (c *Comm) TraceAs(ctx context.Context, f func()) {
	if caller := trace.CallerOf(ctx); caller != nil && c.Traced() {
		defer c.job.tracer.recorder.Attribute(caller).End()
	}
	f()
}

// isLibrary reports whether this code was built to be loaded by another language's program.
func isLibrary() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && (s.Value == "c-shared" || s.Value == "c-archive")
	})
}
