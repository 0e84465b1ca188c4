package launch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/timeline"
	"github.com/goclust/goclust/internal/sys/awake"
)

// RunTraced is [Run], and unless path is empty writes one trace of all the job's starts
// there, and its summary to the job's Stderr. The job's Env must have the setting too.
func RunTraced(ctx context.Context, job Job, path string) error {
	if path == "" {
		return Run(ctx, job)
	}
	collector, err := timeline.Open(path)
	if err != nil {
		return err
	}
	failure := Run(context.WithValue(ctx, collectorKey{}, collector), job)
	summary, err := closeTrace(ctx, collector, path)
	// An interrupted launcher must exit though nothing reads its output.
	abandoned := make(chan struct{})
	defer context.AfterFunc(ctx, func() { awake.AfterFunc(graceTime, func() { close(abandoned) }) })()
	_, _ = abandonable{job.Stderr, abandoned}.Write([]byte(summary))
	return cmp.Or(failure, err)
}

// traceTime is how long an interrupted launcher gives a pipe or a disk to take the trace.
const traceTime = 5 * time.Second

func closeTrace(ctx context.Context, collector *timeline.Collector, path string) (string, error) {
	var summary string
	closed, late := make(chan error, 1), make(chan struct{})
	go func() {
		var err error
		summary, err = collector.Close()
		closed <- err
	}()
	defer context.AfterFunc(ctx, func() { awake.AfterFunc(traceTime, func() { close(late) }) })()
	select {
	case err := <-closed:
		return summary, err
	case <-late:
		return fmt.Sprintf("goclust: the trace is not complete, since %s did not take it in %v\n", path, traceTime), ctx.Err()
	}
}

type collectorKey struct{}

// collectTrace serves a rank that asks to send its trace, until that ends.
func collectTrace(ctx context.Context, stream protocol.Stream) {
	collector, ok := ctx.Value(collectorKey{}).(*timeline.Collector)
	if !ok {
		_ = launchrpc.Write(stream, launchrpc.Reply{Failure: launchrpc.NotTracing})
		return
	}
	if launchrpc.Write(stream, launchrpc.Reply{}) == nil {
		collector.Serve(stream)
	}
}
