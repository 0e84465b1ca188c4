package trace

import "context"

// Caller is a place where a program in another language calls a binding of the library.
// It stands for what the Go stack would tell of a Go program. It is also the context of the
// calls that are made for it.
type Caller struct {
	context.Context

	Name string
	Line func() string // which may take a moment, so no lock is held meanwhile
}

type callerKey struct{}

// Value implements context.Context.
func (c *Caller) Value(key any) any {
	if key == (callerKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// CallerOf returns that of ctx, or nil.
func CallerOf(ctx context.Context) *Caller {
	c, _ := ctx.Value(callerKey{}).(*Caller)
	return c
}

// Attribute has the calls of this goroutine recorded as one call of caller, until End.
func (r *Recorder) Attribute(caller *Caller) Attribution {
	_, goroutine := here()
	r.lock.Lock()
	defer r.lock.Unlock()
	at := r.sites.callers[caller]
	if at == nil {
		r.lock.Unlock()
		line := caller.Line()
		r.lock.Lock()
		at = r.sites.ofCaller(caller, line)
	}
	c := r.newCall(nil, at)
	c.goroutine = goroutine
	bucket := r.bucket(goroutine)
	c.next, *bucket = *bucket, c
	return Attribution{r, c}
}

// Attribution is under way among its goroutine's calls, as a Call with no scope.
type Attribution struct {
	recorder *Recorder
	call     *Call
}

// End ends it.
func (a Attribution) End() {
	r := a.recorder
	r.lock.Lock()
	r.unlink(a.call)
	r.recycle(a.call)
	r.lock.Unlock()
}

func (t *siteTable) ofCaller(caller *Caller, line string) *site {
	if t.callers == nil || len(t.callers) >= maxSites { // as when each call makes a new one
		t.callers = make(map[*Caller]*site)
	}
	s := t.intern(Site{Name: shorten(caller.Name), Line: shorten(line)})
	t.callers[caller] = s
	return s
}
