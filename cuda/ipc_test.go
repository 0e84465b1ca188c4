//go:build gpu

package cuda_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/test/gputest"
)

// lent is a length in int32s that goes by IPC if it can.
const lent = 1 << 16

func received(t *testing.T, d *cuda.Device) (direct, staged uint64) {
	return elem.SpanOf(gputest.Upload(t, d, []int32{0})).GPU.Received()
}

func everywhere(variable string) func(int) []string {
	return func(int) []string { return []string{variable} }
}

func freeMemory(t *testing.T, work *gputest.Work) uint64 {
	free, err := work.FreeMemory()
	check(t, err)
	return free
}

// Whatever stops IPC, messages are staged and arrive the same.
func TestIPCOrStaging(t *testing.T) {
	for variable, direct := range map[string]bool{
		"CUDA_DOUBLE_IPC=": true, "CUDA_DOUBLE_IPC=refuse": false, "CUDA_DOUBLE_IPC=no-peers": false, "CUDA_DOUBLE_IPC=blank": false,
		"CUDA_DOUBLE_MEMORY_MB=60": false, "GOCLUST_CUDA_IPC=off": false, "GOCLUST_LINKS=tcp": false,
	} {
		t.Run(variable, func(t *testing.T) {
			if !direct {
				gputest.NeedDouble(t)
			}
			gputest.Processes(t, 2, everywhere(variable), func(ctx context.Context, c *ranks.Comm) error {
				d, err := cuda.ForRank(ctx, c)
				if err != nil {
					return err
				}
				const n = 9<<18 + 3 // two loans
				err = swaps(ctx, t, c, d, n, lent)
				if took, staged := received(t, d); took+staged != 4*(n+lent) || gputest.OnDouble() && (direct && staged > 0 || !direct && took > 0) {
					t.Errorf("%d bytes came directly and %d were staged", took, staged)
				}
				return errors.Join(err, d.Close())
			})
		})
	}
}

// Freeing and unmapping wait for every stream, and would stop all messages.
func TestFailedIPCWaitsForNoOtherStream(t *testing.T) {
	for _, variable := range []string{"CUDA_DOUBLE_IPC=no-export", "CUDA_DOUBLE_IPC=blank"} {
		t.Run(variable, func(t *testing.T) {
			gputest.NeedDouble(t)
			gputest.Processes(t, 2, everywhere(variable), func(ctx context.Context, c *ranks.Comm) error {
				watcher := gputest.NewWork(t, gputest.Open(t, 0))
				d, before := gputest.Open(t, 0), freeMemory(t, watcher)
				release := watcher.Hold()
				rescue := time.AfterFunc(time.Minute, release)
				err := swaps(ctx, t, c, d, lent)
				if !rescue.Stop() {
					t.Error("a message waited for a stream that was not its own")
				}
				release()
				check(t, d.Close())
				if variable == "CUDA_DOUBLE_IPC=no-export" && freeMemory(t, watcher) != before {
					t.Error("Close has left an outbox that no process can map")
				}
				return err
			})
		})
	}
}

func TestAJetsonSpendsNothingOnIPC(t *testing.T) {
	gputest.NeedDouble(t)
	if !gputest.IsRank() {
		name, value, _ := strings.Cut(gputest.Nano(), "=")
		t.Setenv(name, value)
	}
	gputest.Processes(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		d := gputest.Open(t, 0)
		watcher := gputest.NewWork(t, d)
		before := freeMemory(t, watcher)
		err := swaps(ctx, t, c, d, lent)
		if after := freeMemory(t, watcher); !d.Info().Integrated || after != before {
			t.Errorf("%#v has %d bytes free, and after a message %d", d.Info(), before, after)
		}
		return err
	})
}

// The double ends a process that frees memory which another maps.
func TestAnOutboxOutlastsItsDevice(t *testing.T) {
	gputest.Processes(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		d := gputest.Open(t, 0)
		var free []uint64
		for round := range 4 {
			if err := swaps(ctx, t, c, d, lent); err != nil {
				return err
			}
			free = append(free, freeMemory(t, gputest.NewWork(t, d)))
			if _, staged := received(t, d); gputest.OnDouble() && (staged > 0 || free[round] < free[0]-8<<20) {
				t.Errorf("round %d staged %d bytes, and the free ones were %v", round, staged, free)
			}
			if c.Rank() == round%2 {
				check(t, d.Close())
				d = gputest.Open(t, 0)
			}
			if err := collectives.Barrier(ctx, c); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestAnAttachedContextLendsNothing(t *testing.T) {
	gputest.Processes(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		d, err := cuda.Attach(gputest.Open(t, 0).Context())
		check(t, err)
		err = swaps(ctx, t, c, d, lent)
		if direct, _ := received(t, d); direct > 0 {
			t.Errorf("%d bytes came directly", direct)
		}
		return errors.Join(err, d.Close())
	})
}
