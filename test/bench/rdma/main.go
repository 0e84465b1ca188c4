// Command rdma runs in the guest of test/rdma/vm. It measures the rdma link in
// turn with perftest, from rxe0 to rxe1, and prints a table of the two.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/goclust/goclust/test/bench/internal/figure"
)

const mib = 1 << 20

// timing is a line of "goclust bench comm --json".
type timing struct {
	Op     string  `json:"op"`
	Bytes  int     `json:"bytes"`
	Micros float64 `json:"median_us"`
}

// A row is one case, with a figure for each round.
type row struct {
	name, op string
	bytes    int
	against  *perftest

	ours, theirs, ratios []float64
}

// A job is one start of goclust, which times some rows.
type job struct {
	command string
	rows    []*row
}

func allJobs() []job {
	const comm = "goclust bench comm --json --ranks 2 --links rdma --plaintext --seconds 0.6 --cases "
	return []job{
		{comm + "rma", []*row{{name: "`Put` and `Flush` of 1 MiB", op: "put", bytes: mib, against: writeBandwidth}}},
		{"goclust launch -n 2 --links rdma --plaintext -- " + os.Args[0] + " -rank", []*row{
			{name: "The same, registered", op: "put", bytes: mib, against: writeBandwidth},
			{name: "A message of 4 MiB, registered", op: "pingpong", bytes: 4 * mib, against: writeBandwidth},
		}},
		{comm + "p2p", []*row{
			{name: "A message of 4 MiB", op: "pingpong", bytes: 4 * mib, against: writeBandwidth},
			{name: "The same, beside a receiver that also polls", op: "pingpong", bytes: 4 * mib, against: sendBandwidth},
			{name: "A message of 8 B", op: "pingpong", bytes: 8, against: sendLatency},
		}},
	}
}

func main() {
	rounds := flag.Int("rounds", 5, "how often each row is measured")
	rank := flag.Bool("rank", false, "be a rank of the job with registered buffers")
	flag.Parse()
	log.SetFlags(0)
	run := func(ctx context.Context) error { return compare(ctx, max(*rounds, 1)) }
	if *rank {
		run = timeRegistered
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, rounds int) error {
	jobs := allJobs()
	for round := range rounds {
		log.Printf("round %d of %d", round+1, rounds)
		for _, j := range jobs {
			if err := j.measure(ctx); err != nil {
				return err
			}
		}
	}
	fmt.Println("| goclust | perftest | Unit | goclust's | perftest's | Ratio |\n|---|---|---|--:|--:|--:|")
	for _, j := range jobs {
		for _, r := range j.rows {
			fmt.Printf("| %s | `%s` | %s | %.1f | %.1f | %s |\n", r.name, r.against.command[0], r.against.unit,
				figure.Median(r.ours), figure.Median(r.theirs), figure.Spread(r.ratios, "%.2f"))
		}
	}
	return nil
}

// measure adds a round to each row. perftest runs just before, so that a machine
// whose speed drifts treats both alike.
func (j job) measure(ctx context.Context) (err error) {
	theirs := make(map[*perftest]float64)
	for _, r := range j.rows {
		if theirs[r.against] == 0 {
			if theirs[r.against], err = r.against.measure(ctx); err != nil {
				return err
			}
		}
	}
	out, err := output(ctx, strings.Fields(j.command))
	if err != nil {
		return err
	}
	for _, r := range j.rows {
		ours, err := r.find(out)
		if err != nil {
			return err
		}
		r.ours, r.theirs, r.ratios = append(r.ours, ours), append(r.theirs, theirs[r.against]), append(r.ratios, ours/theirs[r.against])
	}
	return nil
}

// find returns the row's figure, in perftest's unit.
func (r *row) find(out []byte) (float64, error) {
	for line := range bytes.Lines(out) {
		var t timing
		switch err := json.Unmarshal(line, &t); {
		case err != nil || t.Op != r.op || t.Bytes != r.bytes:
		case r.against == sendLatency:
			return t.Micros, nil
		default:
			return float64(t.Bytes) / mib / (t.Micros / 1e6), nil
		}
	}
	return 0, fmt.Errorf("no %s of %d bytes in %q", r.op, r.bytes, out)
}

func output(ctx context.Context, command []string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", command[0], err, &complaints)
	}
	return out, nil
}
