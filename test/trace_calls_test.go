package test

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/testkit/chrometrace"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/ranks/window"
)

// runTraced runs ranks in this process, and returns their trace.
func runTraced(t *testing.T, n int, f func(ctx context.Context, c *ranks.Comm) error) *chrometrace.Trace {
	t.Helper()
	path := tracePath(t)
	rankstest.Run(t, n, &ranks.Config{Trace: path}, f)
	return chrometrace.Read(t, path)
}

// publicCalls returns the names, as a trace has them, of the library's functions that can
// fail in talking to other ranks, or that start to.
func publicCalls(t *testing.T) (names []string) {
	local := []string{"OpError.Unwrap", "Dims", "Pattern.Repeat", "JoinPatterns", "Combine"}
	for _, dir := range []string{"ranks", "collectives", "ranks/window", "ranks/grid"} {
		files, _ := filepath.Glob(filepath.Join("..", dir, "*.go"))
		for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for _, decl := range file.Decls {
				f, ok := decl.(*ast.FuncDecl)
				if !ok || f.Type.Results == nil {
					continue
				}
				name, result := f.Name.Name, types.ExprString(f.Type.Results.List[len(f.Type.Results.List)-1].Type)
				if f.Recv != nil {
					receiver, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*"), "[")
					name = receiver + "." + name
				}
				if !f.Name.IsExported() || !ast.IsExported(name) || slices.Contains(local, name) || result != "error" && !strings.HasSuffix(result, "Request") {
					continue
				}
				if f.Recv == nil && strings.Contains(dir, "/") {
					name = path.Base(dir) + "." + name
				}
				names = append(names, name)
			}
		}
	}
	return names
}

func second[T any](_ T, err error) error { return err }

func third[T, U any](_ T, _ U, err error) error { return err }

func callMessages(ctx context.Context, c *ranks.Comm) error {
	peer, fresh := 1-c.Rank(), func() []int32 { return make([]int32, 1) }
	standing := ranks.StartRecv(c, peer, 0, fresh())
	return errors.Join(
		ranks.SendSync(ctx, c, peer, 0, fresh()),
		second(ranks.WaitAny(ctx, standing)), ranks.WaitAll(ctx, standing),
		second(ranks.Claim(ctx, c, ranks.Nobody, 0)), second(ranks.TryClaim(c, peer, 9)),
		ranks.Send(ctx, c, peer, 1, fresh()),
		second(ranks.Probe(ctx, c, peer, 1)),
		third(ranks.TryProbe(c, peer, 1)),
		second(ranks.Recv(ctx, c, peer, 1, fresh())),
		second(ranks.StartSend(c, peer, 2, fresh()).Wait(ctx)),
		third(ranks.RecvNew[int32](ctx, c, peer, 2, 1)),
		second(ranks.StartSendSync(c, ranks.Nobody, 3, fresh()).Wait(ctx)),
		second(ranks.SendRecv(ctx, c, peer, 4, fresh(), peer, 4, fresh())),
	)
}

func callCollectives(ctx context.Context, c *ranks.Comm) error {
	one, two, counts, offsets := []int32{1}, []int32{1, 2}, []int{1, 1}, []int{1, 0}
	out, outs, wait := []int32{0}, []int32{0, 0}, func(r *ranks.Request) error { return second(r.Wait(ctx)) }
	return errors.Join(
		collectives.Barrier(ctx, c), wait(collectives.StartBarrier(c)),
		collectives.Broadcast(ctx, c, one, 0), wait(collectives.StartBroadcast(c, one, 0)),
		collectives.Reduce(ctx, c, out, one, ranks.Sum, 0), wait(collectives.StartReduce(c, out, one, ranks.Sum, 0)),
		collectives.AllReduce(ctx, c, out, one, ranks.Sum), wait(collectives.StartAllReduce(c, out, one, ranks.Sum)),
		collectives.Scan(ctx, c, out, one, ranks.Sum), wait(collectives.StartScan(c, out, one, ranks.Sum)),
		collectives.ExclusiveScan(ctx, c, out, one, ranks.Sum), wait(collectives.StartExclusiveScan(c, out, one, ranks.Sum)),
		collectives.ReduceScatter(ctx, c, out, two, ranks.Sum), wait(collectives.StartReduceScatter(c, out, two, ranks.Sum)),
		collectives.ReduceScatterV(ctx, c, out, two, counts, ranks.Sum), wait(collectives.StartReduceScatterV(c, out, two, counts, ranks.Sum)),
		collectives.Gather(ctx, c, outs, one, 0), wait(collectives.StartGather(c, outs, one, 0)),
		collectives.GatherV(ctx, c, outs, one, counts, 0), wait(collectives.StartGatherV(c, outs, one, counts, 0)),
		collectives.GatherAt(ctx, c, outs, one, counts, offsets, 0), wait(collectives.StartGatherAt(c, outs, one, counts, offsets, 0)),
		collectives.Scatter(ctx, c, out, two, 0), wait(collectives.StartScatter(c, out, two, 0)),
		collectives.ScatterV(ctx, c, out, two, counts, 0), wait(collectives.StartScatterV(c, out, two, counts, 0)),
		collectives.GatherUpTo(ctx, c, outs, one, counts, offsets, 0), wait(collectives.StartGatherUpTo(c, outs, one, counts, offsets, 0)),
		collectives.ScatterUpTo(ctx, c, out, two, counts, offsets, 0), wait(collectives.StartScatterUpTo(c, out, two, counts, offsets, 0)),
		collectives.ScatterAt(ctx, c, out, two, counts, offsets, 0), wait(collectives.StartScatterAt(c, out, two, counts, offsets, 0)),
		collectives.AllGather(ctx, c, outs, one), wait(collectives.StartAllGather(c, outs, one)),
		collectives.AllGatherV(ctx, c, outs, one, counts), wait(collectives.StartAllGatherV(c, outs, one, counts)),
		collectives.AllGatherAt(ctx, c, outs, one, counts, offsets), wait(collectives.StartAllGatherAt(c, outs, one, counts, offsets)),
		collectives.AllToAll(ctx, c, outs, two), wait(collectives.StartAllToAll(c, outs, two)),
		collectives.AllToAllV(ctx, c, outs, two, counts, counts), wait(collectives.StartAllToAllV(c, outs, two, counts, counts)),
		collectives.AllToAllAt(ctx, c, outs, two, counts, offsets, counts, offsets),
		wait(collectives.StartAllToAllAt(c, outs, two, counts, offsets, counts, offsets)),
		third(collectives.AllToAllNew(ctx, c, two, counts, 2)), wait(collectives.StartAllToAllNew(c, new([]int32), new([]int), two, counts, 2)),
	)
}

func callWindows(ctx context.Context, c *ranks.Comm) error {
	w, err := window.New[int64](ctx, c, 1)
	if err != nil {
		return err
	}
	peer, fresh := 1-c.Rank(), func() []int64 { return make([]int64, 1) }
	return errors.Join(
		window.Put(ctx, w, peer, 0, fresh()), window.PutTo(ctx, w.Part(peer), fresh()),
		window.Get(ctx, w, peer, 0, fresh()), window.GetFrom(ctx, w.Part(peer), fresh()),
		window.StartGet(ctx, w, peer, 0, fresh()), window.StartGetFrom(ctx, w.Part(peer), fresh()),
		w.Flush(ctx),
		window.Accumulate(ctx, w, peer, 0, fresh(), ranks.Sum), window.AccumulateTo(ctx, w.Part(peer), fresh(), ranks.Sum),
		second(window.FetchAdd(ctx, w, peer, 0, 1)), second(window.CompareAndSwap(ctx, w, peer, 0, 1, 2)),
		window.GetAccumulate(ctx, w, peer, 0, fresh(), fresh(), ranks.Sum), window.GetAccumulateAt(ctx, w.Part(peer), fresh(), fresh(), ranks.Sum),
		window.StartGetAccumulate(ctx, w, peer, 0, fresh(), fresh(), ranks.Sum), window.StartGetAccumulateAt(ctx, w.Part(peer), fresh(), fresh(), ranks.Sum),
		w.FlushLocal(ctx),
		w.Lock(ctx, peer), w.Unlock(ctx, peer), w.LockAll(ctx), w.UnlockAll(ctx), w.LockShared(ctx, peer),
		w.Fence(ctx), w.Close(ctx), callDynamicWindows(ctx, c),
		closing(ctx, func() (closer, error) { return window.NewShared[int64](ctx, c, 1) }),
		closing(ctx, func() (closer, error) { return window.Over[int64](ctx, c, ranks.ViewOf(fresh())) }),
		closing(ctx, func() (closer, error) { return window.OverSlice(ctx, c, fresh()) }),
	)
}

func callDynamicWindows(ctx context.Context, c *ranks.Comm) error {
	w, err := window.NewDynamic(ctx, c)
	if err != nil {
		return err
	}
	offset, err := w.Attach(ctx, ranks.ViewOf([]int32{0}))
	return errors.Join(err, second(window.CompareAndSwapAs[int32](ctx, w, c.Rank(), offset, 0, 1)), w.Detach(offset), w.Close(ctx))
}

type closer interface{ Close(context.Context) error }

func closing(ctx context.Context, open func() (closer, error)) error {
	opened, err := open()
	if err != nil {
		return err
	}
	return opened.Close(ctx)
}

func callGroups(ctx context.Context, c *ranks.Comm) error {
	g, err := grid.New(ctx, c, []int{2}, []bool{true})
	if err != nil {
		return err
	}
	_, dup := c.StartDup()
	alone, err := c.Split(ctx, c.Rank(), 0)
	if err != nil {
		return err
	}
	dst, src := [][]int32{{0}, {0}}, [][]int32{{1}, {2}}
	return errors.Join(
		grid.Exchange(ctx, g, dst, src), second(grid.StartExchange(g, dst, src).Wait(ctx)), second(g.Sub(ctx, 0)),
		second(c.SplitByHost(ctx)), c.PrepareClose(ctx), second(c.Subset(ctx, []int{0, 1})),
		second(c.SubsetWithTag(ctx, 1, []int{0, 1})), second(c.Dup(ctx)), second(dup.Wait(ctx)),
		second(alone.Union(ctx, 0, ranks.Bridge{Comm: c, Peer: 1 - c.Rank()})), second(c.Agree(ctx, nil)), second(c.Survivors(ctx)),
		alone.Close(ctx),
	)
}

// callGrowth lets in a newcomer that leaves.
func callGrowth(ctx context.Context, c *ranks.Comm) error {
	if c.Rank() == 0 {
		rankstest.AddNewcomer(ctx, c, func(ctx context.Context, c *ranks.Comm) error { return c.Leave(ctx) })
	}
	if err := c.AwaitNewcomer(ctx); err != nil {
		return err
	}
	grown, err := c.Grow(ctx)
	if err != nil {
		return err
	}
	if err := collectives.Barrier(ctx, grown); !errors.Is(err, ranks.ErrRankLost) {
		return fmt.Errorf("a barrier without the newcomer gives %w", err)
	}
	return errors.Join(second(grown.Shrink(ctx)), c.Finish(ctx))
}

func TestEveryCallShowsInATrace(t *testing.T) {
	t.Parallel()
	trace := runTraced(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		return errors.Join(callMessages(ctx, c), callCollectives(ctx, c), callWindows(ctx, c), callGroups(ctx, c), callGrowth(ctx, c))
	})
	repeated := []string{"Join", "Comm.Close", "Comm.Leave", "Request.Wait", "Window.Close", "Barrier"}
	names := publicCalls(t)
	for _, name := range names {
		if total := trace.Total(name); total.Count == 0 || total.Count != 2 && !slices.Contains(repeated, name) {
			t.Errorf("%s has the total %+v, want a call from each rank", name, total)
		}
	}
	for _, total := range trace.Calls {
		ours := strings.HasPrefix(total.Line, "test/trace_calls_test.go:") || strings.HasPrefix(total.Line, "rankstest/")
		if !ours || !slices.Contains(names, total.Name) {
			t.Errorf("%+v is no call of this test's", total)
		}
	}
	for name, bytes := range map[string]int64{"Send": 8, "StartRecv": 8, "SendRecv": 16, "StartAllToAll": 16, "window.Put": 16, "Probe": 0} {
		if total := trace.Total(name); total.Bytes != bytes {
			t.Errorf("%s has the total %+v, want %d bytes", name, total, bytes)
		}
	}
	if len(trace.Named(2, "Comm.Leave")) != 1 || len(trace.Notes) > 0 {
		t.Errorf("it has the ranks %v, and the notes %q", trace.Processes, trace.Notes)
	}
}

// The compiler inlines this into its caller, and ranks.StartSend into this.
func startInlined(c *ranks.Comm) (*ranks.Request, string) {
	return ranks.StartSend(c, ranks.Nobody, 0, []byte{1}), thisLine()
}

func thisLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprint("test/trace_calls_test.go:", line)
}

func TestATraceNamesTheProgramsLines(t *testing.T) {
	t.Parallel()
	want := make(map[string]string)
	trace := runTraced(t, 1, func(ctx context.Context, c *ranks.Comm) error {
		var request *ranks.Request
		request, want["StartSend"] = startInlined(c)
		wait := request.Wait
		_, want["Request.Wait"] = second(wait(ctx)), thisLine()
		for _, reduce := range []func(context.Context, *ranks.Comm, []int, []int, ranks.Op) error{collectives.AllReduce[[]int], collectives.Scan[[]int]} {
			_, want["Scan"], want["AllReduce"] = reduce(ctx, c, nil, nil, ranks.Sum), thisLine(), thisLine()
		}
		var span ranks.Span
		span, want["solve"] = c.StartSpan("solve").With("rows", 7).With("line", 3), thisLine()
		defer span.End()
		return collectives.Barrier(ctx, c)
	})
	for name, line := range want {
		if got := trace.Total(name); got.Line != line || got.Count != 1 {
			t.Errorf("%s has the total %+v, want one call at %s", name, got, line)
		}
	}
	if span, call := trace.Named(0, "solve")[0], trace.Named(0, "Barrier")[0]; span.Int("rows") != 7 || span.Int("line_") != 3 || span.Tid != call.Tid || span.End() < call.End() {
		t.Errorf("the span %+v is not around %+v", span, call)
	}
}

func TestATraceFindsTheStraggler(t *testing.T) {
	t.Parallel()
	const size, slow, rounds, pause = 5, 3, 4, 100 * time.Millisecond
	// In all of these but the first, some ranks have no message from the slow one.
	for name, round := range map[string]func(context.Context, *ranks.Comm, []int64) error{
		"StartAllReduce": func(ctx context.Context, c *ranks.Comm, buf []int64) error {
			return second(collectives.StartAllReduce(c, buf, buf, ranks.Sum).Wait(ctx))
		},
		"Broadcast": func(ctx context.Context, c *ranks.Comm, buf []int64) error {
			return collectives.Broadcast(ctx, c, buf, slow)
		},
		"a ring": func(ctx context.Context, c *ranks.Comm, buf []int64) error {
			if c.Rank() != slow {
				if _, err := ranks.Recv(ctx, c, ranks.AnySource, ranks.AnyTag, buf); err != nil || (c.Rank()+1)%size == slow {
					return err
				}
			}
			return ranks.Send(ctx, c, (c.Rank()+1)%size, 21, buf)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// On a busy machine the ranks start far apart, so they meet unseen by the trace.
			var joined, split sync.WaitGroup
			joined.Add(size)
			split.Add(size)
			trace := runTraced(t, size, func(ctx context.Context, c *ranks.Comm) (err error) {
				joined.Done()
				joined.Wait()
				turned, err := c.Split(ctx, 0, (c.Rank()+2)%size) // so that its ranks are not the job's
				split.Done()
				split.Wait()
				for i := 0; i < rounds && err == nil; i++ {
					if turned.Rank() == slow {
						time.Sleep(pause)
					}
					err = round(ctx, turned, []int64{1})
				}
				return err
			})
			if most := trace.Straggler(); most.Rank != slow-2 || most.WaitedFor < (size-1)*rounds*pause/2 {
				t.Errorf("the others waited for %+v, want rank %d", trace.Ranks, slow-2)
			}
		})
	}
}

func TestASpanIsFreeWithoutATrace(t *testing.T) {
	rankstest.Run(t, 1, nil, func(_ context.Context, c *ranks.Comm) error {
		if n := testing.AllocsPerRun(100, func() { c.StartSpan("step").With("tokens", 1).End() }); n != 0 {
			t.Errorf("it takes %v allocations", n)
		}
		return nil
	})
}
