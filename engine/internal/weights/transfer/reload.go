package transfer

import (
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// After the first load no file is taken on trust, and no rank is the source: any
// rank's copy serves for the ranges in which it agrees with the manifest.

const (
	// A load is spoilt by a file that changes meanwhile, or a cache that cannot be
	// written. So further tries write to no cache, and in the end leave aside a
	// copy that has changed mostChanges times.
	mostTries   = 4
	mostChanges = 2
)

// A shortage is the error that trying again cannot mend.
type shortage struct{ error }

func (m *Model) reload(ctx context.Context, c *ranks.Comm, parts []checkpoint.Part, read func() error) (err error) {
	changes := 0
	for try := range mostTries {
		if m.forget() && try > 0 {
			changes++
		}
		// This also ends the tries if c has failed.
		hasCopy, broken := exchange.AllGather(ctx, c, m.local != nil && changes < mostChanges)
		if broken != nil {
			return broken
		}
		m.bypassCache = try > 0
		if try > 0 && c.Rank() == 0 {
			m.notice(fmt.Sprintf("loading again, without caching, after this: %v", err))
		}
		if err = m.gather(ctx, c, parts, hasCopy); err == nil {
			failure := m.readBorrowing(ctx, c, func() error { return m.readPaging(ctx, parts, read) })
			err = exchange.Error(ctx, c, m.conclude(failure))
		}
		if _, hopeless := err.(shortage); err == nil || hopeless { //nolint:errorlint // it is never wrapped
			break
		}
	}
	return err
}

// forget drops all pieces, and reports whether the local copy has changed.
func (m *Model) forget() (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.whole, m.lenders = false, nil
	clear(m.pieces)
	m.kept.Free()
	if m.folder != nil {
		m.folder.Forget()
	}
	return m.local != nil && m.local.distrust(m.manifest)
}

// gather gets each rank its parts from its own host, and then from each copy in
// turn until nothing is lacking.
func (m *Model) gather(ctx context.Context, c *ranks.Comm, parts []checkpoint.Part, hasCopy []bool) error {
	damaged, err := m.reclaim(ctx, parts, hasCopy[c.Rank()])
	if err := exchange.Error(ctx, c, err); err != nil {
		return err
	}
	if m.stashes {
		if err := m.vouch(ctx, c); err != nil {
			return err
		}
	}
	needy, err := m.needy(ctx, c, parts)
	for holder := 0; holder < c.Size() && err == nil; holder++ {
		receivers := slices.DeleteFunc(slices.Clone(needy), func(r int) bool { return r == holder })
		if !hasCopy[holder] || len(receivers) == 0 {
			continue
		}
		if err = m.transfer(ctx, c, parts, holder, receivers); err == nil {
			needy, err = m.needy(ctx, c, parts)
		}
	}
	if err != nil {
		return err
	}
	var faulty string
	switch {
	case m.local != nil && !hasCopy[c.Rank()]:
		faulty = m.local.paths[0]
	case m.local != nil && m.local.faulty.Load() != nil:
		faulty = *m.local.faulty.Load()
	case slices.Contains(needy, c.Rank()):
		faulty = damaged
	}
	return m.tellOfFaults(ctx, c, faulty, len(needy) > 0)
}

// reclaim takes what is right of the local copy, and of the files that this job
// has had from the cache. It returns the path of one of those that is not.
func (m *Model) reclaim(ctx context.Context, parts []checkpoint.Part, hasCopy bool) (damaged string, err error) {
	lack, err := m.regionOf(parts)
	// A copy that must be quantised is the slower of the two.
	if err == nil && hasCopy && m.opts.Quant == dtype.F32 {
		err = m.reclaimCopy(ctx, lack)
	}
	if err == nil {
		damaged, err = m.reclaimCache(ctx, lack)
	}
	if err == nil && hasCopy && m.opts.Quant != dtype.F32 {
		err = m.reclaimCopy(ctx, lack)
	}
	return damaged, err
}

func (m *Model) reclaimCache(ctx context.Context, lack region) (damaged string, _ error) {
	buf := make([]byte, chunkBytes)
	for e := range m.entries {
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case !touches(lack[e.Tensor], e.Range):
		case m.folder.Intact(e.Name(), e.Sum, buf):
			m.addPiece(cachedPiece(e))
			lack.remove(e.Range)
		default:
			damaged = m.folder.Path(e.Name())
		}
	}
	return damaged, nil
}

func (m *Model) reclaimCopy(ctx context.Context, lack region) error {
	if err := m.local.settle(ctx); err != nil {
		return err
	}
	if m.stashes {
		m.stash(ctx, lack)
	}
	ranges := lack.ranges(m.tensors)
	right, err := m.local.proven(ctx, ranges)
	for _, r := range chosen(ranges, right) {
		m.addPiece(piece{Range: r})
		lack.remove(r)
	}
	return err
}

// needy lists the ranks that still lack some of their parts.
func (m *Model) needy(ctx context.Context, c *ranks.Comm, parts []checkpoint.Part) ([]int, error) {
	lack, _ := m.lacking(parts) // reclaim has accepted them
	return ranksWhere(ctx, c, slices.ContainsFunc(lack, func(ranges []store.Range) bool { return len(ranges) > 0 }))
}

// ranksWhere is a collective that lists the ranks that pass true.
func ranksWhere(ctx context.Context, c *ranks.Comm, mine bool) (list []int, err error) {
	own, all := []byte{0}, make([]byte, c.Size())
	if mine {
		own[0] = 1
	}
	err = collectives.AllGather(ctx, c, all, own)
	for rank, passed := range all {
		if passed == 1 {
			list = append(list, rank)
		}
	}
	return list, err
}

// tellOfFaults names each rank's faulty file: in an error if weights are lacking,
// and otherwise in a notice.
func (m *Model) tellOfFaults(ctx context.Context, c *ranks.Comm, faulty string, lacking bool) error {
	all, err := exchange.AllGather(ctx, c, faulty)
	if err != nil {
		return err
	}
	var files []string
	for rank, path := range all {
		if file := path + " on " + c.Member(rank).Host; path != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	const differs = "the weights in %s are not those that the job began with"
	switch {
	case lacking && files == nil:
		return shortage{fmt.Errorf("only %s had the model's files, and it has left; to outlive that host, copy them to another", m.source)}
	case lacking:
		return shortage{fmt.Errorf(differs+", and no other rank has those; put the right model there, and start again", listed(files))}
	case files != nil && c.Rank() == 0:
		m.notice(fmt.Sprintf(differs+"; those were taken from elsewhere", listed(files)))
	}
	return nil
}
