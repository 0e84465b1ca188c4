package transfer

import (
	"context"
	"slices"
	"sync"

	"github.com/goclust/goclust/engine/internal/weights/store"
)

// A proof is whether a copy agrees with one record of the manifest. It is
// worked out when it is first needed, and is good for one load.
type proof struct {
	record
	once  sync.Once
	holds bool
}

// distrust forgets all that was known of the files, and reports whether they
// have changed. Their times show only that, and not what they hold.
func (l *localCopy) distrust(manifest [][]record) (changed bool) {
	l.sums.Close()
	l.sums = nil
	l.used.Store(false)
	l.faulty.Store(nil)
	l.proofs = make([][]proof, len(manifest))
	for tensor, records := range manifest {
		l.proofs[tensor] = make([]proof, len(records))
		for i, r := range records {
			l.proofs[tensor][i].record = r
		}
	}
	before := l.states
	l.states = l.currentStates()
	return !slices.Equal(before, l.states)
}

// proven reports of each range whether the files hold there what the job began with.
func (l *localCopy) proven(ctx context.Context, ranges []store.Range) ([]bool, error) {
	right := make([]bool, len(ranges))
	return right, inParallel(ctx, len(ranges), func(i int, buf []byte) error {
		right[i] = l.prove(ranges[i], buf)
		if right[i] {
			l.used.Store(true)
		} else if !l.lacks(ranges[i].Tensor) {
			l.faulty.CompareAndSwap(nil, &l.paths[ranges[i].Tensor])
		}
		return nil
	})
}

func (l *localCopy) prove(r store.Range, buf []byte) bool {
	if l.lacks(r.Tensor) {
		return false
	}
	if l.proofs == nil { // in the first load, only what is known to be right is asked about
		return true
	}
	unproven := []store.Range{r}
	for i := range l.proofs[r.Tensor] {
		p := &l.proofs[r.Tensor][i]
		if !touches(unproven, p.Range) {
			continue
		}
		p.once.Do(func() {
			sum, err := sumRows(l.tensors[r.Tensor], p.Range, buf, nil)
			p.holds = err == nil && sum == p.Sum
		})
		if p.holds {
			unproven = without(unproven, p.Range)
		}
	}
	return len(unproven) == 0
}
