//go:build soak

package test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/test/internal/testbed"
)

// doom is a fault: a delay after a rank begins a phase, it gets a blow.
type doom struct {
	rank        int
	phase, blow string
	delay       time.Duration
}

// trial is one run of the soak.
type trial struct {
	seed  uint64
	size  int
	links string
	dooms []doom
}

const soakHosts = 4

// newTrial makes every fifth trial one on sshd hosts, with a cut in it.
func newTrial(seed uint64) trial {
	r := rand.New(rand.NewPCG(seed, 7))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	t := trial{seed: seed, size: 3 + r.IntN(5), links: pick("shm", "tcp", "tcp", "mux")}
	count := 1 + r.IntN(2)
	if seed%5 == 0 {
		t.size, t.links = soakHosts, pick("tcp", "tcp", "mux")
	}
	victims := r.Perm(t.size)
	if r.IntN(3) == 0 { // the ranks that run the hub, which are the hard case
		victims = r.Perm(2)
	}
	for i, rank := range victims[:min(count, t.size-2)] {
		d := doom{rank: rank, phase: pick("join", "run", "run"), blow: pick("kill", "freeze")}
		if i > 0 {
			d.phase = pick("run", "shrink", "shrink", "shrink")
		}
		d.delay = time.Duration(r.Int64N(int64(time.Millisecond << r.IntN(map[string]int{"join": 7, "run": 9, "shrink": 5}[d.phase]))))
		t.dooms = append(t.dooms, d)
	}
	if seed%5 == 0 {
		t.dooms[r.IntN(len(t.dooms))].blow = "cut"
	}
	return t
}

// TestSoakOfFaults runs $SOAK_RUNS trials, with seeds from $SOAK_SEED.
func TestSoakOfFaults(t *testing.T) {
	runs, first := soakSettings(t)
	local, remote := make(chan trial, runs), make(chan trial, runs)
	for seed := first; seed < first+uint64(runs); seed++ {
		map[bool]chan trial{false: local, true: remote}[seed%5 == 0] <- newTrial(seed)
	}
	close(local)
	close(remote)

	survivor := faultProgram(t, "survivor") // a trial's time is too short to build it, or to copy it

	// Trials mostly wait for a timeout, so more run at once than -parallel allows.
	var wg sync.WaitGroup
	var wentOn, ended atomic.Int32
	for worker := range 10 {
		trials := map[bool]chan trial{false: local, true: remote}[worker < 4]
		wg.Go(func() {
			t.Run(fmt.Sprint("worker", worker), func(t *testing.T) {
				var bed *testbed.Bed
				if trials == remote {
					bed = testbed.New(t, soakHosts)
					begin(t, bed.Command(t.Context(), bin, "launch", "--hosts", bed.HostFile(1), "--lost-after", "30s", survivor, string(newDiary(t)))).succeeds()
				}
				for trial := range trials {
					map[bool]*atomic.Int32{true: &wentOn, false: &ended}[trial.run(t, bed)].Add(1)
				}
			})
		})
	}
	wg.Wait()
	t.Logf("%d jobs went on, and %d ended", wentOn.Load(), ended.Load())
}

// run reports whether the job went on to its end.
func (tr trial) run(t *testing.T, bed *testbed.Bed) bool {
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit/2)
	defer cancel()
	log := newDiary(t)
	args := []string{"-n", strconv.Itoa(tr.size), "--lost-after", "1500ms", "--links", tr.links}
	if bed == nil && tr.links != "shm" {
		args = append(args, inHostsOf(2+int(tr.seed%2))...)
	}
	args = append(args, faultProgram(t, "survivor"), string(log))
	for _, d := range tr.dooms {
		args = append(args, fmt.Sprintf("%d:%s:%s:%v", d.rank, d.phase, d.blow, d.delay))
	}
	cmd := exec.CommandContext(ctx, bin, append([]string{"launch"}, args...)...)
	if bed != nil {
		cmd = bed.Command(ctx, bin, append([]string{"launch", "--hosts", bed.HostFile(1)}, args...)...)
	}
	job := begin(t, cmd)
	var status int
	over := make(chan struct{})
	go func() {
		defer close(over)
		status = job.wait()
	}()
	for _, d := range tr.dooms {
		if d.blow == "cut" && d.awaitMoment(log, over) {
			bed.Hosts[d.rank].Cut()
			defer bed.Hosts[d.rank].Mend()
		}
	}
	<-over
	if err := cmp.Or(ctx.Err(), tr.judge(log, status, job.stderr.String())); err != nil {
		t.Errorf("%+v: %v\nstatus %d: %s%s", tr, err, status, job.stderr.String(), log)
	}
	if bed != nil {
		bed.WaitIdle()
	} else {
		awaitDeaths(t, log.details("pid"))
	}
	return status == 0
}

// awaitMoment returns when the blow is due, or false if the job is over first.
func (d doom) awaitMoment(log diary, over <-chan struct{}) bool {
	for !slices.ContainsFunc(log.events(d.phase), func(e event) bool { return e.rank == d.rank }) {
		select {
		case <-over:
			return false
		case <-time.After(2 * time.Millisecond):
		}
	}
	time.Sleep(d.delay)
	return true
}

func (tr trial) isVictim(rank int) bool {
	return slices.ContainsFunc(tr.dooms, func(d doom) bool { return d.rank == rank })
}

func (tr trial) namesVictim(text string) bool {
	return slices.ContainsFunc(tr.dooms, func(d doom) bool {
		return strings.Contains(text, fmt.Sprintf("rank %d ", d.rank))
	})
}

// judge returns what is wrong with the way that a trial ended.
func (tr trial) judge(log diary, status int, stderr string) error {
	if wrong := log.details("wrong"); len(wrong) > 0 {
		return errors.New(wrong[0])
	}
	groups := make(map[string]string)
	for _, detail := range log.details("shrunk") {
		generation, members, _ := strings.Cut(detail, " ")
		if groups[generation] = cmp.Or(groups[generation], members); groups[generation] != members {
			return errors.New("two groups went on")
		}
	}
	var innocent []int
	for rank := range tr.size {
		if !tr.isVictim(rank) {
			innocent = append(innocent, rank)
		}
	}
	started := len(slices.DeleteFunc(log.events("run"), func(e event) bool { return tr.isVictim(e.rank) })) == len(innocent)
	majority := 2*len(innocent) > tr.size || 2*len(innocent) == tr.size && innocent[0] == 0
	done := log.details("done")
	switch {
	case status != 0 && started && majority:
		return errors.New("a majority did not go on")
	case status != 0 && len(done) > 0:
		return errors.New("the job failed although its survivors finished")
	case status != 0 && !tr.namesVictim(stderr+strings.Join(log.details("failed"), "\n")):
		return errors.New("nobody named the victim")
	case status == 0 && (len(done) == 0 || len(slices.Compact(done)) > 1):
		return errors.New("the job succeeded without one group that finished")
	case !started: // ranks that never joined are lost too
		return nil
	case status == 0 && done[0] != fmt.Sprint(innocent):
		return errors.New("the wrong ranks finished")
	}
	for _, e := range log.events("lost") {
		_, blamed, _ := strings.Cut(e.detail, ": ")
		if !tr.isVictim(e.rank) && !tr.namesVictim(blamed[:min(len(blamed), len("rank 0 "))]) {
			return fmt.Errorf("rank %d blamed one that was not at fault", e.rank)
		}
	}
	return nil
}
