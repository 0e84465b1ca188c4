package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/ranks"
)

func TestWeightsTravelOnce(t *testing.T) {
	for _, noEager := range []bool{false, true} {
		k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent, absent)
		k.noEager = noEager
		k.start(0, k.share(1), k.share(2))
		k.start(0, 0, 0)
		k.wantNotice()

		// The cache belongs to the content, and not to a file.
		k.names[0] = checkpointtest.WriteGGUF(t, small)
		k.start(0, 0, 0)
	}
}

func TestLargeTensorsTravelInBoundedRanges(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, checkpointtest.Spec{Layers: 1, FeedForward: 16<<10 + 32}), absent)
	k.start(0, k.share(1))
	for _, path := range k.cached(1, "t*") {
		if info, err := os.Stat(path); err != nil || info.Size() > maxRangeBytes {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if got, tensors := len(k.cached(1, "t*")), len(k.openTruth().Tensors()); got != tensors+3 {
		t.Errorf("%d files for %d tensors, of which three need two", got, tensors)
	}
}

func TestReadAheadAimsAtTheRows(t *testing.T) {
	for _, path := range []string{splitGGUF(t)[0], shardedFolder(t)[0]} {
		truth := newCluster(t, path).openTruth()
		for _, part := range evenShare(truth, 1, 3)[:4] {
			file, offset, size := placeOnDisk(tensorNamed(truth, part.Tensor), part.Rows)
			got := make([]byte, size)
			_, err := file.ReadAt(got, offset)
			if want, _ := readPart(truth, part); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%+v is not at %d in %s: %v", part, offset, path, err)
			}
		}
	}
}

func TestOneFileOnOneHostNeedsNoCache(t *testing.T) {
	path := checkpointtest.WriteGGUF(t, small)
	k := newCluster(t, path, path)
	k.hosts[1] = k.hosts[0]
	k.start(0, 0)
	if made := append(k.cached(0, "*"), k.cached(1, "*")...); len(made) > 0 {
		t.Errorf("the caches hold %q", made)
	}
}

func TestOnlyTheShareCanBeRead(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent)
	k.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		err := k.load(ctx, c, m)
		if _, err := readPart(m.Checkpoint, evenShare(m.Checkpoint, 0, 2)[0]); (err == nil) != (c.Rank() == 0) {
			t.Errorf("rank %d read rank 0's part with error %v", c.Rank(), err)
		}
		return err
	})
	k.fails(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		return m.fetch(ctx, c, []checkpoint.Part{{Tensor: "output.weight", Rows: interval.Range{Hi: 1}, Cols: interval.Range{Hi: 33}}})
	}, "rank 1", "no part")
}

// unsampled is a distance from the end of the small model that its ID misses.
const unsampled = 3000

func TestCopiesAreConfirmedByContent(t *testing.T) {
	other := small
	other.Seed++
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), checkpointtest.WriteGGUF(t, small), checkpointtest.WriteGGUF(t, other))
	k.start(0, 0, k.share(2))
	k.wantNotice("node2 differs", "node0")

	// One bit changes in the last rank's share, after its copy was confirmed.
	k = newCluster(t, k.names[0], k.names[1])
	k.start(0, 0)
	k.wantNotice()
	flip(t, k.names[1], unsampled)
	k.start(0, lastRange(k))
	k.wantNotice("node1 differs in 1 of its ranges")
	k.start(0, 0)
}

func TestAChangeAtTheSourceReplacesWhatWasCached(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent)
	k.start(0, k.share(1))
	flip(t, k.truth, unsampled)
	k.start(0, lastRange(k))
}

// lastRange returns the size of the second of two ranks' part of the output.
func lastRange(k *cluster) int64 {
	parts := evenShare(k.openTruth(), 1, 2)
	return int64(parts[len(parts)-1].Rows.Len() * small.Type.RowBytes(small.Width))
}

type readerFunc func(p []byte, offset int64) (int, error)

func (f readerFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

// beforeReads stands between a rank and its host's files.
func beforeReads(m *Model, hook func(tensor int) error) {
	if m.local == nil {
		return
	}
	for _, tensors := range [][]checkpoint.Tensor{m.local.stored, m.local.tensors} {
		for i, t := range tensors {
			tensors[i].Data = io.NewSectionReader(readerFunc(func(p []byte, offset int64) (int, error) {
				if err := hook(i); err != nil {
					return 0, err
				}
				return t.Data.ReadAt(p, offset)
			}), 0, t.Data.Size())
		}
	}
}

func TestAWarmStartReadsNoFileToConfirmIt(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), checkpointtest.WriteGGUF(t, small), absent)
	reads := func() int64 {
		var n atomic.Int64
		k.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
			beforeReads(m, func(int) error { n.Add(1); return nil })
			return m.fetch(ctx, c, evenShare(m.Checkpoint, c.Rank(), c.Size()))
		})
		return n.Load()
	}
	if cold, warm := reads(), reads(); cold == 0 || warm != 0 {
		t.Errorf("%d reads at first and then %d", cold, warm)
	}
}

func TestDamagedEntriesAreFetchedAgain(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent)
	k.start(0, k.share(1))
	entries := k.cached(1, "t*")
	size := flip(t, entries[0], 7)
	for i, damage := range []func(string) error{
		os.Remove,
		func(path string) error { return os.Truncate(path, 0) },
		func(path string) error { return os.Truncate(path, 1<<20) },
	} {
		info, _ := os.Stat(entries[1+i])
		size += info.Size()
		must(t, damage(entries[1+i]))
	}
	for _, stray := range []string{"t999_r0-1_c0-32_0000000000000000", "t0_r0-9999999_c0-32_0000000000000000", ".DS_Store"} {
		must(t, os.WriteFile(filepath.Join(filepath.Dir(entries[0]), stray), nil, 0o600))
	}
	k.start(0, size)
	k.wantNotice("cache on node1 is damaged in 3")
	k.start(0, 0)

	// The source's own notes can cost a transfer, but only one.
	flip(t, k.cached(0, "sums-*")[0], 1)
	k.mustRun(k.load)
	k.start(0, 0)
}

func TestAnInterruptedTransferResumes(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent)
	k.noEager = true // so that the receiver keeps up
	k.fails(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		beforeReads(m, func(tensor int) error {
			if tensor == 12 {
				return unix.EIO
			}
			return nil
		})
		return k.load(ctx, c, m)
	}, "rank 0 (node0)", "tensor blk.1.attn_k.weight", "input/output error")
	var kept int64
	for _, path := range k.cached(1, "t*") {
		info, _ := os.Stat(path)
		kept += info.Size()
	}
	if drafts := k.cached(1, "draft*"); kept == 0 || len(drafts) > 0 {
		t.Errorf("%d bytes were kept, and the drafts %q", kept, drafts)
	}
	k.start(0, k.share(1)-kept)
}

func TestAFileThatChangesWhileItIsSentIsRefused(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent)
	for _, change := range []func() error{
		func() error { return os.Chtimes(k.truth, time.Time{}, time.Unix(1e9, 0)) },
		func() error { return os.Truncate(k.truth, 100_000) },
	} {
		k.caches[1] = t.TempDir()
		must(t, checkpointtest.SaveGGUF(k.truth, small))
		k.fails(func(ctx context.Context, c *ranks.Comm, m *Model) error {
			if c.Rank() == 0 {
				must(t, change())
			}
			return k.load(ctx, c, m)
		}, "rank 0", k.truth+" changed while")
	}
}

func TestACacheThatCannotBeWrittenMattersOnlyToReceivers(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), checkpointtest.WriteGGUF(t, small))
	k.caches[0], k.caches[1] = k.truth, k.truth // a file, where not even root can make a folder
	k.start(0, 0)
	k.names[1] = absent
	k.fails(k.load, "rank 1 (node1)", "GOCLUST_CACHE")
}

func TestQuantisedBytesAreSent(t *testing.T) {
	spec := checkpointtest.Spec{Width: 128, Type: dtype.BF16}
	k := newCluster(t, checkpointtest.WriteFolder(t, spec), absent, checkpointtest.WriteFolder(t, spec))
	plain := k.share(1)
	k.start(0, plain, 0)
	k.quant = dtype.Q4_0
	k.start(0, k.share(1), 0)
	if k.share(1) > plain/3 {
		t.Errorf("%d bytes of %d", k.share(1), plain)
	}
	k.start(0, 0, 0)
}

// Each start asks for random, overlapping rectangles, twice. A map of the blocks
// that were ever asked for says how much must be sent.
func TestAChangedPlanFetchesOnlyWhatTheCacheLacks(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent)
	rng := rand.New(rand.NewPCG(1, 2))
	within := func(n int) interval.Range {
		lo := rng.IntN(n)
		return interval.Range{Lo: lo, Hi: lo + rng.IntN(n-lo+1)}
	}
	matrices := k.openTruth().Tensors()[7:10]
	had := map[[3]int]bool{}
	for range 12 {
		var plans [2][]checkpoint.Part
		before := len(had)
		for i := range 6 {
			which := rng.IntN(len(matrices))
			rows, blocks := within(matrices[which].Rows), within(matrices[which].Cols/32)
			if i == 0 {
				blocks = interval.Range{Hi: matrices[which].Cols / 32}
			}
			plans[i%2] = append(plans[i%2], checkpoint.Part{Tensor: matrices[which].Name, Rows: rows, Cols: blocks.Times(32)})
			for n := range rows.Len() * blocks.Len() {
				had[[3]int{which, rows.Lo + n/blocks.Len(), blocks.Lo + n%blocks.Len()}] = true
			}
		}
		k.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
			return errors.Join(k.fetch(ctx, c, m, plans[0]), k.fetch(ctx, c, m, plans[1]), k.fetch(ctx, c, m, plans[0]))
		})
		k.wantSent(0, int64((len(had)-before)*dtype.Q8_0.BlockBytes()))
	}
}

func TestRanksMayShareACache(t *testing.T) {
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent, absent, absent, absent)
	k.hosts[2] = k.hosts[1]
	for r := range k.caches {
		k.caches[r] = k.caches[0]
	}
	k.mustRun(k.load)
	for _, entry := range k.cached(0, "t*") {
		flip(t, entry, 1)
	}
	k.mustRun(k.load)
	k.start(0, 0, 0, 0, 0)
}

// In both halves no disk answers until every rank waits for one, so ranks that
// took turns would never finish.
func TestRanksWithSlowDisksLoadInParallel(t *testing.T) {
	const receivers = 3
	k := newCluster(t, checkpointtest.WriteGGUF(t, small), absent, absent, absent)
	var waiting atomic.Int32
	all := make(chan struct{})
	meet := func() error {
		if waiting.Add(1) == receivers {
			close(all)
		}
		select {
		case <-all:
			return nil
		case <-time.After(time.Minute):
			return errors.New("the other ranks never came")
		}
	}
	k.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
		beforeReads(m, func(int) error { return meet() })
		return k.load(ctx, c, m)
	})

	waiting.Store(0)
	all = make(chan struct{})
	served := make(chan error)
	for r := 1; r <= receivers; r++ {
		entry := k.cached(r, "t*")[0]
		data, err := os.ReadFile(entry)
		must(t, errors.Join(err, os.Rename(entry, entry+".aside"), unix.Mkfifo(entry, 0o600)))
		go func() {
			pipe, err := os.OpenFile(entry, os.O_WRONLY, 0)
			err = errors.Join(err, meet(), os.Rename(entry+".aside", entry))
			_, errWrite := pipe.Write(data)
			served <- errors.Join(err, errWrite, pipe.Close())
		}()
	}
	k.start(0, 0, 0, 0)
	for range receivers {
		must(t, <-served)
	}
}
