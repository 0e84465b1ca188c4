// Rejoiner is a program for the tests of faults in Grow. Its ranks take turns to
// leave and to join again, so that a blow at any time is likely to fall in a Grow,
// a Shrink or a newcomer's Join. One that is voted out joins again too.
//
//	rejoiner LOG ID ALL SAFE ANCHORED
//
// ID tells the process from the others, whatever its rank. ALL and SAFE are sets of
// IDs, as bits: all of them, and those that the test will spare. A rank leaves only
// while all of SAFE are in the job. Once there is a file LOG.stop, the job ends as
// soon as it has ALL.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/ranks"
)

type rejoiner struct {
	path          string
	log           *os.File
	id, all, safe int
	anchored      bool
}

func main() {
	r := &rejoiner{path: os.Args[1], anchored: os.Args[5] == "true"}
	r.id, _ = strconv.Atoi(os.Args[2])
	r.all, _ = strconv.Atoi(os.Args[3])
	r.safe, _ = strconv.Atoi(os.Args[4])
	var err error
	if r.log, err = os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		log.Fatal(err)
	}
	if err := r.run(context.Background()); err != nil {
		r.note("failed", err)
		os.Exit(1)
	}
}

func (r *rejoiner) note(event string, detail ...any) {
	fmt.Fprint(r.log, fmt.Sprintln(r.id, event, time.Now().UnixNano(), fmt.Sprint(detail...)))
}

var errLeft = errors.New("it has left")

func (r *rejoiner) run(ctx context.Context) (err error) {
	var c *ranks.Comm
	if os.Getenv(jobenv.Rank) != "" {
		c, err = ranks.Join(ctx, &ranks.Config{Anchored: r.anchored})
	} else {
		c, err = r.rejoin(ctx)
	}
	for err == nil {
		r.note("joined", c.Member(c.Rank()).Rank)
		switch err = r.work(ctx, c); {
		case err == nil:
			return c.Close(ctx)
		case errors.Is(err, ranks.ErrRankLost):
			r.note("out", err)
			_ = c.Close(ctx) // which says the same
		case !errors.Is(err, errLeft):
			return err
		}
		c, err = r.rejoin(ctx)
	}
	return err
}

// rejoin asks again and again, as all the ports that it knew may have closed while it was cut off.
func (r *rejoiner) rejoin(ctx context.Context) (*ranks.Comm, error) {
	for {
		addr, err := os.ReadFile(r.path + ".addr")
		if err != nil {
			return nil, err
		}
		try, cancel := context.WithTimeout(ctx, 3*time.Second)
		c, err := ranks.Join(try, &ranks.Config{Newcomer: true, Addr: string(addr)})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, ranks.ErrRankLost) {
			return c, err
		}
		r.note("missed", err)
	}
}

func members(c *ranks.Comm) (all []int) {
	for rank := range c.Size() {
		all = append(all, c.Member(rank).Rank)
	}
	return all
}

// work returns nil once the job is to end.
func (r *rejoiner) work(ctx context.Context, c *ranks.Comm) error {
	highest := slices.Max(members(c)) // with the members, it tells a Comm from all others
	for {
		next := c
		over, err := r.step(ctx, c)
		if over {
			return err
		}
		if err == nil {
			next, err = c.Grow(ctx)
		}
		if errors.Is(err, ranks.ErrRankLost) {
			next, err = c.Shrink(ctx)
		}
		if err != nil {
			return err
		}
		if next == c {
			time.Sleep(time.Millisecond) // leaves the cores to the newcomer
		} else {
			old := fmt.Sprint(highest, members(c))
			highest = max(highest, slices.Max(members(next)))
			r.note("replaced", old, " by ", fmt.Sprint(highest, members(next)))
		}
		c = next
	}
}

// step finds out who is in c, and reports whether this rank's part in it is over.
func (r *rejoiner) step(ctx context.Context, c *ranks.Comm) (over bool, err error) {
	const ids, numbers, stops = 0, 1, 2
	sums := []int{ids: 1 << r.id, numbers: c.Member(c.Rank()).Rank, stops: 0}
	if _, err := os.Stat(r.path + ".stop"); err == nil {
		sums[stops] = 1
	}
	if err := collectives.AllReduce(ctx, c, sums, sums, ranks.Sum); err != nil {
		return false, err
	}
	want := 0
	for _, number := range members(c) {
		want += number
	}
	if sums[numbers] != want {
		r.note("wrong", "the numbers of ", members(c), " add up to ", sums[numbers])
	}
	if err := r.publish(c); err != nil {
		return true, err
	}
	if sums[stops] > 0 || sums[ids]&r.safe != r.safe {
		return sums[stops] > 0 && sums[ids] == r.all, nil
	}
	leaver := rand.New(rand.NewPCG(uint64(want), 0)).IntN(c.Size())
	if r.anchored {
		leaver = max(leaver, 1)
	}
	if c.Rank() == leaver {
		return true, errors.Join(errLeft, c.Leave(ctx))
	}
	return false, nil
}

// publish keeps the job's address in a file. Every rank does, so that it is there before any leaves.
func (r *rejoiner) publish(c *ranks.Comm) error {
	addr, path := c.Addr(), r.path+".addr"
	if old, err := os.ReadFile(path); err == nil && (c.Rank() != 0 || string(old) == addr) {
		return nil
	}
	draft := fmt.Sprint(path, r.id)
	if err := os.WriteFile(draft, []byte(addr), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
