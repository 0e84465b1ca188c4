// Elastic counts primes in rounds, and goes on as workers are lost and come back.
// Kill any rank but the first while it runs, and the launcher starts another:
//
//	go build -o elastic ./examples/elastic
//	goclust launch -n 3 --heal ./elastic
//
// Or start two ranks by hand, and at any time one more:
//
//	export GOCLUST_ADDR=127.0.0.1:7070 GOCLUST_SECRET=$(head -c 24 /dev/urandom | base64)
//	GOCLUST_RANK=0 GOCLUST_SIZE=2 ./elastic &
//	GOCLUST_RANK=1 GOCLUST_SIZE=2 ./elastic &
//	GOCLUST_NEWCOMER=1 ./elastic
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/big"
	"os"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// block is how many numbers are tried in a round.
const block = 20_000

func main() {
	rounds := flag.Int("rounds", 2000, "how many blocks of numbers to try")
	flag.Parse()
	if err := run(context.Background(), *rounds); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rounds int) error {
	// Rank 0 keeps the count, so the job goes on with it however few others are left.
	c, err := ranks.Join(ctx, &ranks.Config{Anchored: true})
	if err != nil {
		return err
	}
	fmt.Printf("%v is process %d\n", c.Member(c.Rank()), os.Getpid())
	size := 0
	primes, err := count(ctx, c, rounds, func(c *ranks.Comm, round int) {
		if c.Rank() == 0 && c.Size() != size {
			size = c.Size()
			fmt.Printf("from round %d on, %d ranks work\n", round, size)
		}
	})
	if err != nil {
		c.Revoke(err) // this and Close act on the Comm that has replaced c
	} else if c.Rank() == 0 {
		fmt.Printf("there are %d primes below %d\n", primes, rounds*block)
	}
	return c.Close(ctx)
}

// count returns the number of primes in the first blocks. It calls begin before each try at a round.
func count(ctx context.Context, c *ranks.Comm, rounds int, begin func(c *ranks.Comm, round int)) (int, error) {
	var p progress
	for p.round < rounds {
		err := p.advance(ctx, c, begin)
		if err == nil && p.round < rounds {
			var grown *ranks.Comm
			if grown, err = c.Grow(ctx); err == nil {
				c = grown // which is c itself, unless a newcomer was waiting
			}
		}
		if errors.Is(err, ranks.ErrRankLost) {
			c, err = c.Shrink(ctx)
		}
		if err != nil {
			return 0, err
		}
	}
	return p.primes, nil
}

// progress is how far a rank has got.
type progress struct{ round, primes int }

// advance does the round that rank 0 is at. A newcomer does not know which that
// is, and after a loss another rank may be a round ahead or behind.
func (p *progress) advance(ctx context.Context, c *ranks.Comm, begin func(*ranks.Comm, int)) error {
	state := []int{p.round, p.primes}
	if err := collectives.Broadcast(ctx, c, state, 0); err != nil {
		return err
	}
	p.round, p.primes = state[0], state[1]
	begin(c, p.round)
	found := []int{0}
	first := p.round * block
	for n := first + block*c.Rank()/c.Size(); n < first+block*(c.Rank()+1)/c.Size(); n++ {
		if big.NewInt(int64(n)).ProbablyPrime(0) { // which is exact for 64 bits
			found[0]++
		}
	}
	if err := collectives.AllReduce(ctx, c, found, found, ranks.Sum); err != nil {
		return err
	}
	p.round, p.primes = p.round+1, p.primes+found[0]
	return nil
}
