package engine

import (
	"cmp"
	"context"
	"reflect"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestModelOnOneRankGivesTheSameText(t *testing.T) {
	spec := checkpointtest.Spec{Layers: 3, Width: 64, FeedForward: 96, Experts: 4, Tied: true, Type: dtype.BF16}
	for split, c := range map[string]struct{ path, quant string }{
		"tensor":   {checkpointtest.WriteFolder(t, spec), "q4_0"},
		"pipeline": {checkpointtest.WriteGGUF(t, spec), ""},
		"expert":   {checkpointtest.WriteGGUF(t, spec), "q8_0"},
	} {
		t.Setenv("GOCLUST_CACHE", t.TempDir())
		var sent int64
		generate := func(names ...string) (got continuation) {
			opts := Options{Split: split, Quant: c.quant, Transfer: func(_ string, _, total int64) { sent = total }}
			rankstest.Run(t, len(names), nil, func(ctx context.Context, comm *ranks.Comm) error {
				m, err := Load(ctx, comm, names[comm.Rank()], &opts)
				if err != nil {
					return err
				}
				if comm.Rank() == 0 {
					got, err = collect(ctx, m, Request{Prompt: "Once upon a time", MaxTokens: 16, IgnoreEnd: true})
				} else {
					err = m.Follow(ctx)
				}
				return cmp.Or(err, m.Close(ctx))
			})
			return got
		}
		want := generate(c.path, c.path, c.path)
		if got := generate("absent", c.path, "absent"); !reflect.DeepEqual(got, want) || sent == 0 {
			t.Errorf("a %s split gives %v, want %v; %d bytes were sent", split, got, want, sent)
		}
	}
}
