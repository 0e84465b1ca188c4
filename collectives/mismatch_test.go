package collectives_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

var int32s, float16s, bfloat16s, float32s = &kinds[2], &kinds[8], &kinds[9], &kinds[10]

// args are all that ranks must agree on.
type args struct {
	kind   *kind // int32 if nil
	op     ranks.Op
	count  int   // of a buffer, or else of one block
	counts []int // of a V form; count for every rank if nil
	root   int
}

// call returns a call of the collective with a name, with buffers that fit.
func (a args) call(name string) call {
	return func(ctx context.Context, c *ranks.Comm) error {
		k, counts := cmp.Or(a.kind, int32s), a.counts
		if counts == nil {
			counts = slices.Repeat([]int{a.count}, c.Size())
		}
		buffer := func(count int) ranks.View { return k.view(make([]byte, count*k.Size())) }
		own, all := buffer(counts[c.Rank()]), buffer(sum(counts))
		return map[string]func() error{
			"Barrier":        func() error { return collectives.Barrier(ctx, c) },
			"Broadcast":      func() error { return collectives.Broadcast(ctx, c, own, a.root) },
			"Reduce":         func() error { return collectives.Reduce(ctx, c, own, own, a.op, a.root) },
			"AllReduce":      func() error { return collectives.AllReduce(ctx, c, own, own, a.op) },
			"ReduceScatter":  func() error { return collectives.ReduceScatter(ctx, c, own, all, a.op) },
			"ReduceScatterV": func() error { return collectives.ReduceScatterV(ctx, c, own, all, counts, a.op) },
			"Scan":           func() error { return collectives.Scan(ctx, c, own, own, a.op) },
			"Gather":         func() error { return collectives.Gather(ctx, c, all, own, a.root) },
			"GatherV":        func() error { return collectives.GatherV(ctx, c, all, own, counts, a.root) },
			"Scatter":        func() error { return collectives.Scatter(ctx, c, own, all, a.root) },
			"ScatterV":       func() error { return collectives.ScatterV(ctx, c, own, all, counts, a.root) },
			"AllGather":      func() error { return collectives.AllGather(ctx, c, all, own) },
			"AllGatherV":     func() error { return collectives.AllGatherV(ctx, c, all, own, counts) },
			"AllToAll":       func() error { return collectives.AllToAll(ctx, c, all, all) },
			"AllToAllV":      func() error { return collectives.AllToAllV(ctx, c, all, all, counts, counts) },
			"Close":          func() error { return nil }, // which follows
		}[name]()
	}
}

// disagreement is what rank 1 of three calls, what the rest do, and what every
// rank's error must say.
type disagreement struct {
	name      string
	odd, rest call
	words     []string
}

func disagreements() []disagreement {
	usual := args{op: ranks.Sum, count: 4}
	list := []disagreement{
		{"long counts", args{op: ranks.Sum, count: 409600}.call("AllReduce"), args{op: ranks.Sum, count: 409598}.call("AllReduce"), []string{"AllReduce #1", "409600", "409598"}},
		{"algorithm", args{op: ranks.Sum, count: 409600}.call("AllReduce"), usual.call("AllReduce"), []string{"409600", "of 4 "}},
		{"halves", args{kind: float16s}.call("Broadcast"), args{kind: bfloat16s}.call("Broadcast"), []string{" Float16", "BFloat16"}},
		{"Broadcast among AllReduces", usual.call("Broadcast"), usual.call("AllReduce"), []string{"Broadcast #1", "AllReduce #1"}},
	}
	names := []string{"Barrier", "Close"}
	for _, f := range everyCollective {
		names = append(names, f.name)
	}
	for i, f := range everyCollective {
		add := func(what string, odd, rest args, words ...string) {
			list = append(list, disagreement{f.name + " " + what, odd.call(f.name), rest.call(f.name), append(words, f.name+" #1")})
		}
		for _, other := range names[i : i+2] {
			list = append(list, disagreement{other + " for " + f.name, usual.call(other), usual.call(f.name), []string{" " + other + " #1", " " + f.name + " #1"}})
		}
		add("type", args{kind: float32s, op: ranks.Sum, count: 4}, usual, "float32", "int32")
		if f.reduces {
			add("operation", args{op: ranks.Max, count: 4}, usual, "Max of", "Sum of")
		}
		if f.name == "Broadcast" || f.name == "Reduce" || strings.HasPrefix(f.name, "Gather") || strings.HasPrefix(f.name, "Scatter") {
			other := args{op: ranks.Sum, count: 4, root: 1}
			add("with two roots", other, usual, "root 0", "root 1")
			add("with no root", usual, other, "root 0", "root 1")
		}
		switch {
		case f.name == "AllToAllV":
			add("counts", args{count: 5}, usual, "5", "4", "make the counts agree")
			add("empty counts", args{}, usual, " 0 ", "make the counts agree")
		case strings.HasSuffix(f.name, "V"):
			add("counts", args{op: ranks.Sum, counts: []int{3, 4, 5}}, usual, "checksum")
		default:
			add("count", args{op: ranks.Sum}, usual, "0 int32")
		}
	}
	return list
}

func (d disagreement) run(ctx context.Context, c *ranks.Comm) error {
	mine := d.rest
	if c.Rank() == 1 {
		mine = d.odd
	}
	err := mine(ctx, c)
	err = cmp.Or(err, c.Close(ctx)) // a rank that only sends learns of it here
	if err := expect(err, ranks.ErrMismatch, append([]string{"rank 1 ("}, d.words...)...); err != nil {
		return err
	}
	if op, ok := errors.AsType[*ranks.OpError](err); !ok || len(op.Peers) != 2 {
		return fmt.Errorf("it does not hold two ranks: %w", err)
	}
	return nil
}

func TestDisagreementIsAnErrorOnEveryRank(t *testing.T) {
	for i, d := range disagreements() {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			setups[i%len(setups)].run(t, 3, d.run)
		})
	}
}
