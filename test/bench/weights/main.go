// Command weights measures how fast a first start moves a model's weights across
// a shaped link, in turn with a plain TCP copy. It needs root on Linux, and its
// traffic stays within two network namespaces that it makes.
//
//	weights [flags] MODEL
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/test/internal/cable"
)

// The addresses of the two sides end in 1 and 2.
const subnet = "192.0.2."

var (
	program = flag.String("goclust", "bin/goclust", "the program to measure")
	mbit    = flag.Int("mbit", 1000, "the link's speed")
	burst   = flag.Int("burst", cable.OnePacket, "the bytes that the shaper may send at once; with few, it needs a timer for each packet")
	rounds  = flag.Int("rounds", 5, "how often each is timed")
	side    = flag.Int("side", -1, "used by the benchmark itself, for one end of the TCP copy")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case *side >= 0:
		err = copyEnd(ctx, *side)
	case flag.NArg() != 1 || *rounds < 1 || *mbit < 1:
		err = errors.New("usage: weights [-goclust PROGRAM] [-mbit N] [-burst BYTES] [-rounds N] MODEL")
	default:
		err = measure(ctx, flag.Arg(0))
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, model string) error {
	shape := cable.ShapeBursts(fmt.Sprint(*mbit, "mbit"), *burst)
	link, err := cable.New(ctx, "ip addr add "+subnet+"$N/24 dev eth0; "+shape)
	if err != nil {
		return err
	}
	defer link.Close()
	var names []string
	figures := map[string][]float64{}
	note := func(name string, value float64) {
		if figures[name] = append(figures[name], value); len(figures[name]) == 1 {
			names = append(names, name)
		}
	}
	for range *rounds {
		if err := round(ctx, link, model, note); err != nil {
			return err
		}
	}
	fmt.Printf("%-52s %8s %8s %8s\n", "", "median", "least", "most")
	for _, name := range names {
		v := slices.Sorted(slices.Values(figures[name]))
		fmt.Printf("%-52s %8.2f %8.2f %8.2f\n", name, v[len(v)/2], v[0], v[len(v)-1])
	}
	return nil
}

func round(ctx context.Context, link *cable.Cable, model string, note func(string, float64)) error {
	caches, err := os.MkdirTemp("", "goclust-weights-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(caches)
	tcp, err := timeCopy(ctx, link)
	if err != nil {
		return err
	}
	first, transfer, err := start(ctx, link, model, caches)
	if err != nil {
		return err
	}
	second, again, err := start(ctx, link, model, caches)
	if err != nil {
		return err
	}
	if transfer == 0 || again != 0 {
		return fmt.Errorf("the first start sent weights for %v, and the second for %v", transfer, again)
	}
	list := exec.CommandContext(ctx, *program, "cache", "list", "--json")
	list.Env = append(os.Environ(), "GOCLUST_CACHE="+caches+"/1")
	var cached [1]struct{ Bytes float64 }
	out, err := list.Output()
	if err == nil {
		err = json.Unmarshal(out, &cached)
	}
	bytes, linkSpeed := cached[0].Bytes, float64(*mbit)*1e6/8
	note("share, MB", bytes/1e6)
	note("plain TCP, % of the link", 100*tcp/linkSpeed)
	note("weights, % of the link", 100*bytes/transfer.Seconds()/linkSpeed)
	note("weights, % of plain TCP", 100*bytes/transfer.Seconds()/tcp)
	note("first start to one token and exit, s", first.Seconds())
	note("second start to one token and exit, s", second.Seconds())
	note("share over the difference of those, % of the link", 100*bytes/(first-second).Seconds()/linkSpeed)
	return err
}

// start generates one token on two ranks, of which only the first has the model.
// The transfer is the time between the two lines that rank 0 logs about it.
func start(ctx context.Context, link *cable.Cable, model, caches string) (whole, transfer time.Duration, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var job [2]*exec.Cmd
	secret := rand.Text()
	for rank, name := range []string{model, caches + "/absent"} {
		job[rank] = link.Command(ctx, rank, *program, "generate", "-m", name, "--split", "tensor", "--threads", "1", "-n", "1")
		job[rank].Env = append(os.Environ(), fmt.Sprint("GOCLUST_RANK=", rank), "GOCLUST_SIZE=2", "GOCLUST_SECRET="+secret,
			"GOCLUST_ADDR="+subnet+"1:7000", fmt.Sprint("GOCLUST_CACHE=", caches, "/", rank))
	}
	stderr, err := job[0].StderrPipe()
	if err != nil {
		return 0, 0, err
	}
	began := time.Now()
	if err := errors.Join(job[0].Start(), job[1].Start()); err != nil {
		return 0, 0, err
	}
	var sending time.Time
	var last string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if last = lines.Text(); strings.HasPrefix(last, "sending ") {
			sending = time.Now()
		} else if strings.HasPrefix(last, "sent ") {
			transfer = time.Since(sending)
		}
	}
	if err := job[0].Wait(); err != nil {
		cancel()
		return 0, 0, errors.Join(fmt.Errorf("%w: %s", err, last), job[1].Wait())
	}
	err = job[1].Wait()
	return time.Since(began), transfer, err
}
