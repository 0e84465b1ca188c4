package ranks_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/testkit/chrometrace"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func asCaller(ctx context.Context) context.Context {
	return ranks.WithCaller(ctx, "exchange", func() string { return "main.f90:12" })
}

func TestStallNamesABindingsCaller(t *testing.T) {
	t.Parallel()
	log := make(warnings, 8)
	var report string
	rankstest.Run(t, 2, &ranks.Config{StallAfter: 150 * time.Millisecond, Logger: log.logger()}, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			report = <-log
		}
		return collectives.Barrier(asCaller(ctx), c)
	})
	if !strings.Contains(report, "in exchange #1 at main.f90:12 for rank 1") {
		t.Errorf("the report is %q", report)
	}
}

func TestTraceAsCountsOneCall(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "trace.json")
	rankstest.Run(t, 1, &ranks.Config{Trace: path}, func(ctx context.Context, c *ranks.Comm) (err error) {
		c.TraceAs(asCaller(ctx), func() {
			err = errors.Join(collectives.Barrier(ctx, c), collectives.Broadcast(ctx, c, []int32{1}, 0))
		})
		return errors.Join(err, collectives.Barrier(ctx, c))
	})
	trace := chrometrace.Read(t, path)
	if !slices.ContainsFunc(trace.Calls, func(total chrometrace.Total) bool {
		return total.Name == "exchange" && total.Line == "main.f90:12" && total.Count == 1 && total.Bytes == 4
	}) || trace.Total("Barrier").Count != 1 {
		t.Errorf("the trace has %+v", trace.Calls)
	}
}
