//go:build soak

package test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/test/internal/testbed"
)

const (
	growHosts     = 5
	growLostAfter = 1500 * time.Millisecond
)

// growTrial is one run of the program rejoiner. No launcher starts it, since that
// would kill a rank which was voted out before it could thaw.
type growTrial struct {
	seed     uint64
	size     int
	links    string
	anchored bool
	blows    []blow
}

// blow is a fault of one process, which comes back once it has lasted.
type blow struct {
	id           int
	kind         string
	other        int // of a "sever", which cuts only the way to that process
	delay, lasts time.Duration
}

// newGrowTrial makes every fifth trial one on hosts, with a cut or a sever. Unless the job is
// anchored, the victims and one rank that leaves are never half of it.
func newGrowTrial(seed uint64) growTrial {
	r := rand.New(rand.NewPCG(seed, 17))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	t := growTrial{seed: seed, links: pick("shm", "tcp", "tcp", "mux"), anchored: r.IntN(3) == 0}
	victims := 1 + r.IntN(2)
	t.size = 2*victims + 3
	if t.anchored {
		t.size = victims + 1 + r.IntN(2)
	}
	if seed%5 == 0 {
		t.size, t.links, victims = growHosts, pick("tcp", "tcp", "mux"), 1
	}
	ids := slices.DeleteFunc(r.Perm(t.size), func(id int) bool { return id == 0 && t.anchored })
	// The first hub returns just as its ranks give up on it.
	onTheVerge := !t.anchored && seed%3 == 1
	if onTheVerge {
		ids[slices.Index(ids, 0)], ids[0] = ids[0], 0
	}
	for _, id := range ids[:victims] {
		b := blow{id: id, kind: pick("kill", "freeze"), delay: time.Duration(r.Int64N(int64(time.Millisecond << r.IntN(9))))}
		if seed%5 == 0 {
			b.kind = "cut"
		}
		if b.kind != "kill" {
			b.lasts = time.Duration(r.Int64N(int64(3 * growLostAfter)))
		}
		if onTheVerge && id == 0 && b.kind != "kill" {
			b.lasts = growLostAfter*3/2 + b.lasts/20
		}
		if seed%10 == 5 { // long enough for the link to fail too
			b.kind, b.other, b.lasts = "sever", ids[1], 2*b.lasts
		}
		t.blows = append(t.blows, b)
	}
	return t
}

// TestSoakOfFaultsInGrow runs half of $SOAK_RUNS trials, with seeds from $SOAK_SEED.
func TestSoakOfFaultsInGrow(t *testing.T) {
	runs, first := soakSettings(t)
	runs = (runs + 1) / 2
	local, remote := make(chan growTrial, runs), make(chan growTrial, runs)
	for seed := first; seed < first+uint64(runs); seed++ {
		map[bool]chan growTrial{false: local, true: remote}[seed%5 == 0] <- newGrowTrial(seed)
	}
	close(local)
	close(remote)
	faultProgram(t, "rejoiner")

	var wg sync.WaitGroup
	for worker, trials := range []chan growTrial{remote, local, local, local} {
		wg.Go(func() {
			t.Run(fmt.Sprint("worker", worker), func(t *testing.T) {
				var bed *testbed.Bed
				if trials == remote {
					bed = testbed.New(t, growHosts)
				}
				for trial := range trials {
					trial.run(t, bed)
				}
			})
		})
	}
	wg.Wait()
}

func (tr growTrial) run(t *testing.T, bed *testbed.Bed) {
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	log := newDiary(t)
	processes := tr.found(ctx, t, bed, log)
	log.await(t, "joined", tr.size+1)
	var blows sync.WaitGroup
	for _, b := range tr.blows {
		blows.Go(func() {
			time.Sleep(b.delay)
			switch victim := processes[b.id]; b.kind {
			case "kill":
				victim.signal(syscall.SIGKILL)
				victim.wait()
				processes[b.id] = begin(t, tr.command(ctx, t, bed, log, b.id))
			case "freeze":
				victim.signal(syscall.SIGSTOP)
				time.Sleep(b.lasts)
				victim.signal(syscall.SIGCONT)
			case "cut":
				bed.Hosts[b.id].Cut()
				time.Sleep(b.lasts)
				bed.Hosts[b.id].Mend()
			case "sever":
				bed.Hosts[b.id].Cut(bed.Hosts[b.other])
				time.Sleep(b.lasts)
				bed.Hosts[b.id].Mend()
				bed.Hosts[b.other].Mend()
			}
		})
	}
	blows.Wait()
	errs := []error{os.WriteFile(string(log)+".stop", nil, 0o600)}
	for id, p := range processes {
		if status := p.wait(); status != 0 {
			errs = append(errs, fmt.Errorf("process %d ended with status %d: %s", id, status, p.stderr.String()))
		}
	}
	if err := errors.Join(append(errs, tr.judge(log))...); err != nil {
		lines := slices.Collect(strings.Lines(log.String()))
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, " missed ") })
		t.Errorf("%+v: %v\n%s", tr, err, strings.Join(lines[max(0, len(lines)-100):], ""))
	}
}

// found starts the job's first processes.
func (tr growTrial) found(ctx context.Context, t *testing.T, bed *testbed.Bed, log diary) (processes []*launched) {
	var addr string
	var socket *os.File
	if bed != nil {
		addr = bed.Hosts[0].Addr + ":7070"
	} else {
		l, err := handshake.Listen(ctx, "127.0.0.1:0")
		if err == nil {
			defer l.Close()
			socket, err = l.(*net.TCPListener).File()
		}
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		addr = l.Addr().String()
	}
	for id := range tr.size {
		cmd := tr.command(ctx, t, bed, log, id)
		cmd.Env = append(cmd.Env, fmt.Sprint("GOCLUST_RANK=", id), fmt.Sprint("GOCLUST_SIZE=", tr.size), "GOCLUST_ADDR="+addr)
		if id == 0 && socket != nil {
			cmd.ExtraFiles, cmd.Env = []*os.File{socket}, append(cmd.Env, "GOCLUST_LISTEN_FD=3")
		}
		processes = append(processes, begin(t, cmd))
	}
	return processes
}

func (tr growTrial) command(ctx context.Context, t *testing.T, bed *testbed.Bed, log diary, id int) *exec.Cmd {
	program := faultProgram(t, "rejoiner")
	args := []string{string(log), fmt.Sprint(id), fmt.Sprint(1<<tr.size - 1), fmt.Sprint(tr.spared()), fmt.Sprint(tr.anchored)}
	cmd := exec.CommandContext(ctx, program, args...)
	if bed != nil {
		cmd = bed.Hosts[id].Command(ctx, program, args...)
	}
	cmd.Env = append(cmd.Environ(), "GOCLUST_SECRET="+string(log), "GOCLUST_LINKS="+tr.links, fmt.Sprint("GOCLUST_LOST_AFTER=", growLostAfter))
	if bed == nil && tr.links != "shm" { // so that newcomers carry others, and ride
		cmd.Env = append(cmd.Env, fmt.Sprint("GOCLUST_HOST=node", id/3))
	}
	return cmd
}

// spared returns the IDs that get no blow, as bits.
func (tr growTrial) spared() int {
	spared := 1<<tr.size - 1
	for _, b := range tr.blows {
		spared &^= 1 << b.id
		if b.kind == "sever" {
			spared &^= 1 << b.other
		}
	}
	return spared
}

// judge returns what is wrong with the course of a trial.
func (tr growTrial) judge(log diary) error {
	if wrong := log.details("wrong"); len(wrong) > 0 {
		return errors.New(wrong[0])
	}
	successors := make(map[string]string)
	for _, detail := range log.details("replaced") {
		old, next, _ := strings.Cut(detail, " by ")
		successors[old] = cmp.Or(successors[old], next)
		if successors[old] != next {
			return fmt.Errorf("%s was replaced by both %s and %s", old, successors[old], next)
		}
	}
	numbers := log.details("joined")
	slices.Sort(numbers)
	if len(numbers) != len(slices.Compact(numbers)) {
		return errors.New("a number was given out twice")
	}
	for _, e := range log.events("out") {
		if tr.spared()&(1<<e.rank) != 0 {
			return fmt.Errorf("process %d was voted out through no fault of its own: %s", e.rank, e.detail)
		}
	}
	return nil
}
