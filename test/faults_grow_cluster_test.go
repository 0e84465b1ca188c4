//go:build cluster

package test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/goclust/goclust/test/internal/testbed"
)

// No host can dial another, so the newcomer finds the job through the launcher,
// and its links pass through it too.
func TestNewcomerComesThroughTheRelay(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 3)
	for _, host := range bed.Hosts {
		host.Firewall("tcp dport 22 accept")
	}
	job := begin(t, bed.Command(untilHung(t), bin, "launch", "--hosts", bed.HostFile(1), "--heal", "--retry-after", "200ms",
		built(t, "../examples/elastic"), "-rounds", "1000000"))
	awaitTeams(t, job, "3")
	bed.Hosts[1].Run(fmt.Sprint("kill -9 ", processOf(t, job, 1)))
	awaitTeams(t, job, "3", "2", "3")
	bed.Hosts[2].Run(fmt.Sprint("kill -9 ", processOf(t, job, 2)))
	awaitTeams(t, job, "3", "2", "3", "2", "3")
	job.signal(syscall.SIGINT)
	job.wait()
	bed.WaitIdle()
}
