//go:build cluster

package test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/test/internal/testbed"
)

// TCP sends again about 0.4, 0.8, 1.6, 3.3 and 6.6 s after a loss. With this limit,
// the shorter outage just misses one of those tries, and the next comes too late.
const outageLimit = 6500 * time.Millisecond

func TestShortOutageLosesNobody(t *testing.T) {
	t.Parallel()
	cut := func(host int) func([]*testbed.Host) []*testbed.Host {
		return func(hosts []*testbed.Host) []*testbed.Host {
			hosts[host].Cut()
			return hosts[host : host+1]
		}
	}
	for name, tc := range map[string]struct {
		share   float64
		prepare func(*testbed.Bed)
		strike  func([]*testbed.Host) (toMend []*testbed.Host)
	}{
		"half":          {share: 0.55, strike: cut(2)},
		"a host":        {share: 0.9, strike: cut(2)},
		"rank 0's host": {share: 0.9, strike: cut(0)},
		"relayed":       {share: 0.9, strike: cut(2), prepare: allowOnlySSH},
		"behind a jump host": {share: 0.9, strike: cut(2), prepare: func(bed *testbed.Bed) {
			bed.Configure("Host node3\n\tProxyCommand ssh -W %h:%p node1\n")
		}},
		"interface down": {share: 0.9, strike: func(hosts []*testbed.Host) []*testbed.Host {
			hosts[2].Down()
			return hosts[2:]
		}},
		"between two ranks": {share: 0.9, strike: func(hosts []*testbed.Host) []*testbed.Host {
			hosts[1].Cut(hosts[2])
			return hosts[1:]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed, log := testbed.New(t, 3), newDiary(t)
			if tc.prepare != nil {
				tc.prepare(bed)
			}
			job := begin(t, launchOn(t, bed, "--lost-after", outageLimit.String(), faultProgram(t, "survivor"), string(log), "2:run:end:0"))
			log.await(t, "linked", 6) // on each host but the first, one relays for the other

			began := time.Now()
			struck := tc.strike(bed.Hosts)
			time.Sleep(time.Until(began.Add(time.Duration(tc.share * float64(outageLimit)))))
			for _, host := range struck {
				host.Mend()
			}
			t.Log("the outage took", time.Since(began))

			// The job works on past the limit, and needs every connection to end well.
			time.Sleep(time.Until(began.Add(outageLimit + 3*time.Second)))
			signalRank(t, bed.Hosts[2], syscall.SIGUSR1)
			if status := job.wait(); status != 0 || len(log.events("lost")) > 0 {
				t.Fatalf("got status %d and %q:\n%s", status, &job.stderr, log)
			}
			log.wantSurvivors(t, 0, 1, 2, 3, 4, 5)
		})
	}
}

// Without the library there is only ssh to go by.
func TestShortOutageOfSSH(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 1)
	cmd := launchOn(t, bed, "-n", "1", "--lost-after", outageLimit.String(), "sh", "-c", "echo up; exec cat")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	job := begin(t, cmd)
	job.awaitLines(1)
	mend := time.After(outageLimit * 9 / 10)
	bed.Hosts[0].Cut()
	<-mend
	bed.Hosts[0].Mend()
	time.Sleep(3 * time.Second)
	fmt.Fprintln(stdin, "still")
	stdin.Close()
	wantLines(t, job.succeeds(), "up", "still")
}

func allowOnlySSH(bed *testbed.Bed) {
	for _, host := range bed.Hosts {
		host.Firewall("tcp dport 22 accept", "meta l4proto tcp ct direction original reject with tcp reset")
	}
}

// Rank 1 shares rank 0's host, and misses it long before the others do.
func TestRelayedRanksFindTheNextHub(t *testing.T) {
	t.Parallel()
	bed, log := testbed.New(t, 2), newDiary(t)
	allowOnlySSH(bed)
	job := begin(t, launchOn(t, bed, "--lost-after", "3s", faultProgram(t, "survivor"), string(log), "0:run:freeze:1s"))
	if job.wait() != 0 {
		t.Error(job.stderr.String())
	}
	log.wantSurvivors(t, 1, 2, 3)
}
