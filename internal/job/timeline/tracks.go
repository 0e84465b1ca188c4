package timeline

import (
	"fmt"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// tracks gives each event of a rank a track on which events nest, as Perfetto demands.
// It takes them by their starts, the longer first.
type tracks struct {
	calls, background []*track
	usual             map[uint64]*track // by goroutine
	lastID            *int              // of the whole file
}

type track struct {
	id        int
	name      string
	goroutine uint64  // whose events are open
	ends      []int64 // of those, the innermost last
}

// ownTracks is how many goroutines get a track to themselves. The rest share.
const ownTracks = 8

// freeAt closes the events that have ended by then, and reports whether all have.
func (t *track) freeAt(start int64) bool {
	for len(t.ends) > 0 && t.ends[len(t.ends)-1] <= start {
		t.ends = t.ends[:len(t.ends)-1]
	}
	return len(t.ends) == 0
}

func (t *track) takes(e event) bool {
	return t.freeAt(e.start) || t.goroutine == e.Goroutine && e.end <= t.ends[len(t.ends)-1]
}

// place returns e's track, and whether that is new.
func (ts *tracks) place(e event) (t *track, isNew bool) {
	switch usual := ts.usual[e.Goroutine]; {
	case e.Role == trace.Background:
		t, isNew = ts.free(&ts.background, "in the background", e.start)
	case usual != nil && usual.takes(e):
		t = usual
	case usual == nil && len(ts.calls) < ownTracks:
		t, isNew = ts.add(&ts.calls, "calls"), true
		ts.usual[e.Goroutine] = t
	default:
		t, isNew = ts.free(&ts.calls, "calls", e.start)
		if usual == nil || usual.goroutine != e.Goroutine {
			ts.usual[e.Goroutine] = t
		}
	}
	t.goroutine, t.ends = e.Goroutine, append(t.ends, e.end)
	return t, isNew
}

// free prefers the newest track, which is least likely to be a goroutine's own.
func (ts *tracks) free(among *[]*track, name string, start int64) (t *track, isNew bool) {
	for i := len(*among) - 1; i >= 0; i-- {
		if t := (*among)[i]; t.freeAt(start) {
			return t, false
		}
	}
	return ts.add(among, name), true
}

func (ts *tracks) add(among *[]*track, name string) *track {
	*ts.lastID++
	t := &track{id: *ts.lastID, name: fmt.Sprint(name, " ", len(*among)+1)}
	*among = append(*among, t)
	return t
}
