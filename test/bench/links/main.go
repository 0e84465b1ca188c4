// Command links measures a two-rank allreduce across a slow network: against a
// plain two-way TCP copy of as many bytes, and with and without compression and
// encryption. It also measures what an idle rank costs. It needs root on Linux,
// and its traffic stays within two network namespaces that it makes.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/test/internal/cable"
)

// The addresses of the two sides end in 1 and 2.
const subnet = "192.0.2."

// sizes gives, for each rate, a length that takes about half a second.
var sizes = map[string]int{"100mbit": 6 << 20, "1gbit": 64 << 20}

func main() {
	var (
		rates  = flag.String("rates", "1gbit,100mbit", "the links to measure: 1gbit, 100mbit or both")
		rounds = flag.Int("rounds", 5, "how often each row is timed, in turn with the others")
		burst  = flag.Int("burst", cable.OnePacket, "the bytes that the shaper may send at once")
		side   = flag.Int("side", -1, "used by the benchmark itself, to start a rank")
	)
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *side >= 0 {
		err = runRank(ctx, *side, *rates, max(*rounds, 1))
	} else {
		err = runAll(ctx, strings.Split(*rates, ","), *rounds, *burst)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func runAll(ctx context.Context, rates []string, rounds, burst int) error {
	for _, rate := range rates {
		if sizes[rate] == 0 {
			return fmt.Errorf("unknown rate %q; choose 1gbit or 100mbit", rate)
		}
		if err := runPair(ctx, rate, rounds, burst); err != nil {
			return err
		}
	}
	return nil
}

func runPair(ctx context.Context, rate string, rounds, burst int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	link, err := cable.New(ctx, "ip addr add "+subnet+"$N/24 dev eth0; "+cable.ShapeBursts(rate, burst))
	if err != nil {
		return err
	}
	defer link.Close()
	secret := rand.Text()
	group, ctx := errgroup.WithContext(ctx)
	for side := range 2 {
		cmd := link.Command(ctx, side, self, fmt.Sprint("-side=", side), "-rates="+rate, fmt.Sprint("-rounds=", rounds))
		cmd.Env = append(os.Environ(), "GOCLUST_SECRET="+secret)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		group.Go(cmd.Run)
	}
	return group.Wait()
}
