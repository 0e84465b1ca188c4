// Survivor is a program for the tests of faults. Its ranks sum vectors, check
// each sum, and Shrink after each loss, until none that is doomed is left.
//
//	survivor LOG [RANK:PHASE:BLOW:DELAY]...
//
// Each further argument dooms a rank. DELAY after it begins a PHASE (join, run or
// shrink), it deals itself the BLOW (kill or freeze). For any other blow, it
// waits for the test, which with SIGUSR1 to any rank can also lift all dooms. Ranks
// append what happens to LOG, which works even when they are cut off.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/ranks"
)

type survivor struct {
	rank   int
	log    *os.File
	dooms  map[int][]string // by rank: phase, blow and delay
	random *rand.Rand
	pardon chan os.Signal
}

func main() {
	file, err := os.OpenFile(os.Args[1], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	s := &survivor{log: file, dooms: make(map[int][]string), pardon: make(chan os.Signal, 1)}
	signal.Notify(s.pardon, syscall.SIGUSR1)
	s.rank, _ = strconv.Atoi(os.Getenv(jobenv.Rank))
	s.random = rand.New(rand.NewPCG(uint64(s.rank), uint64(len(fmt.Sprint(os.Args[2:])))))
	for _, doom := range os.Args[2:] {
		parts := strings.Split(doom, ":")
		rank, _ := strconv.Atoi(parts[0])
		s.dooms[rank] = parts[1:]
	}
	s.note("pid", os.Getpid())
	if err := s.run(context.Background()); err != nil {
		s.note("failed", err)
		os.Exit(jobenv.ExitPeerFailed)
	}
}

func (s *survivor) note(event string, detail any) {
	fmt.Fprintln(s.log, s.rank, event, time.Now().UnixNano(), detail)
}

func (s *survivor) begin(phase string) {
	s.note(phase, "")
	doom := s.dooms[s.rank]
	if doom == nil || doom[0] != phase {
		return
	}
	if blow, own := map[string]syscall.Signal{"kill": syscall.SIGKILL, "freeze": syscall.SIGSTOP}[doom[1]]; own {
		delay, _ := time.ParseDuration(doom[2])
		time.AfterFunc(delay, func() {
			s.note("struck", doom[1])
			_ = syscall.Kill(os.Getpid(), blow)
		})
	}
}

// joinTime is what a rank that is frozen before it joins costs the others.
const joinTime = 6 * time.Second

func (s *survivor) run(ctx context.Context) error {
	s.begin("join")
	joining, cancel := context.WithTimeout(ctx, joinTime)
	defer cancel()
	c, err := ranks.Join(joining, nil)
	if err != nil {
		return err
	}
	defer c.Close(ctx)
	s.begin("run")
	for generation := 1; ; generation++ {
		if err = s.work(ctx, c); err == nil {
			s.note("done", members(c))
			return c.Close(ctx)
		}
		if !errors.Is(err, ranks.ErrRankLost) {
			return err
		}
		s.note("lost", err)
		time.Sleep(time.Duration(s.random.Int64N(int64(3 * time.Millisecond))))
		s.begin("shrink")
		if c, err = c.Shrink(ctx); err != nil {
			return err
		}
		s.note("shrunk", fmt.Sprint(generation, " ", members(c)))
	}
}

func members(c *ranks.Comm) (all []int) {
	for rank := range c.Size() {
		all = append(all, c.Member(rank).Rank)
	}
	return all
}

// work never succeeds while a member is doomed.
func (s *survivor) work(ctx context.Context, c *ranks.Comm) error {
	doomed, weight := false, 0
	for _, rank := range members(c) {
		doomed, weight = doomed || s.dooms[rank] != nil, weight+1<<rank
	}
	values := make([]int64, 40_000)
	for step := 0; doomed || step < 4; step++ {
		sum := values[:[]int{1, 100, len(values), 3000}[step%4]]
		for i := range sum {
			sum[i] = int64((i + step + 1) << s.rank)
		}
		if err := collectives.AllReduce(ctx, c, sum, sum, ranks.Sum); err != nil {
			return err
		}
		for i, got := range sum {
			if want := int64((i + step + 1) * weight); got != want {
				s.note("wrong", fmt.Sprintf("sum %d of step %d is %d, not %d", i, step, got, want))
				return errors.New("a wrong result")
			}
		}
		if step == 3 {
			s.note("linked", "") // each size of vector has opened its links
		}
		if step%4 == 3 {
			pardons := []int64{int64(len(s.pardon))}
			if err := collectives.AllReduce(ctx, c, pardons, pardons, ranks.Sum); err != nil {
				return err
			}
			doomed = doomed && pardons[0] == 0
		}
		time.Sleep(time.Duration(min(step, 20)) * time.Millisecond) // leaves the cores to other tests
	}
	return nil
}
