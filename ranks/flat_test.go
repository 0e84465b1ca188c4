//go:build cluster

package ranks_test

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
)

// holdings are what this process has, once it has come to rest.
type holdings struct{ heap, descriptors, goroutines, rings int }

func measure() (least holdings) {
	for i := range 10 {
		time.Sleep(20 * time.Millisecond)
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		open, _ := os.ReadDir("/dev/fd")
		maps, _ := os.ReadFile("/proc/self/maps") // other systems have no shm link
		now := holdings{int(stats.HeapAlloc), len(open), runtime.NumGoroutine(), strings.Count(string(maps), "memfd:")}
		if i == 0 || now.heap < least.heap {
			least.heap = now.heap
		}
		least.descriptors, least.goroutines, least.rings = now.descriptors, now.goroutines, now.rings
	}
	return least
}

func TestJobStaysFlatAsRanksComeAndGo(t *testing.T) {
	const warmUp, rounds = 100, 400
	for _, link := range []string{"shm", "tcp", "mux"} {
		t.Run(link, func(t *testing.T) {
			if link == "shm" && runtime.GOOS != "linux" {
				t.Skip("only Linux has that link")
			}
			comms, cfg := foundOn(t, 3, *onLink(link), func(int) string { return "one" })
			joining := override.With(t.Context(), override.Settings{Host: func(int) string { return "one" }})
			var before holdings
			for round := range warmUp + rounds {
				if round == warmUp {
					before = measure()
				}
				together(t, 3, func(rank int) error {
					part, err := comms[rank].Split(t.Context(), 0, 0)
					if err != nil {
						return err
					}
					blocks := make([]int32, 3*1000)
					err = errors.Join(collectives.AllToAll(t.Context(), comms[rank], blocks, blocks), collectives.Barrier(t.Context(), comms[rank]))
					return errors.Join(err, quit(t.Context(), part))
				})
				check(t, comms[2].Leave(t.Context()))
				comms = comms[:2]
				replaceAll(t, comms, (*ranks.Comm).Shrink)
				replaceAll(t, comms, (*ranks.Comm).Grow) // with none
				comms = letIn(t, comms, knock(joining, cfg))
			}
			defer leaving(comms[2])()
			after := measure()
			t.Logf("%+v before %d rounds, and %+v after", before, rounds, after)
			// Each of the three ranks keeps two words for a number, in slices that double.
			const perRound = 3 * 16 * 2
			if after.heap-before.heap > rounds*perRound+32<<10 || after.descriptors > before.descriptors ||
				after.goroutines > before.goroutines || after.rings > before.rings {
				t.Error("it has grown")
			}
		})
	}
}
