// Command trace measures what tracing costs. It runs the same jobs of two ranks in turn
// with --trace, without it, and on another checkout if one is given.
//
//	go run ./test/bench/trace -model model.gguf -base ../older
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
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goclust/goclust/test/bench/internal/figure"
)

var (
	rounds = flag.Int("rounds", 9, "how often to run each job")
	base   = flag.String("base", "", "another checkout, to compare with tracing off")
	model  = flag.String("model", "", "a model, for the job named decode")
	jobs   = flag.String("jobs", "shm,tcp,decode,halo,particles", "which jobs to run: those, or other examples")
)

// A variant is one way to run the jobs. It has the times of each case, in microseconds.
type variant struct {
	bin, trace string
	older      bool // it may lack an example
	times      map[string][]float64
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "bench-trace")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	off := &variant{bin: filepath.Join(dir, "ours"), times: make(map[string][]float64)}
	on := &variant{bin: off.bin, trace: filepath.Join(dir, "trace.json"), times: make(map[string][]float64)}
	older := &variant{bin: filepath.Join(dir, "base"), older: true, times: make(map[string][]float64)}
	variants := []*variant{off, on}
	if err := build(ctx, ".", off.bin); err != nil {
		return err
	}
	if *base != "" {
		variants = append(variants, older)
		if err := build(ctx, *base, older.bin); err != nil {
			return err
		}
	}
	var cases []string
	for job := range strings.SplitSeq(*jobs, ",") {
		for round := range *rounds {
			for i := range variants {
				v := variants[(round+i)%len(variants)]
				err := v.runJob(ctx, job, func(name string, micros float64) {
					if !slices.Contains(cases, name) {
						cases = append(cases, name)
					}
					v.times[name] = append(v.times[name], micros)
				})
				if err != nil {
					return err
				}
			}
		}
	}
	fmt.Println("| Case | Best off | Best on | On to off | Off to base |\n|---|--:|--:|---|---|")
	for _, name := range cases {
		fmt.Printf("| %s | %s | %s | %s | %s |\n", name, best(off.times[name]), best(on.times[name]),
			ratios(on.times[name], off.times[name]), ratios(off.times[name], older.times[name]))
	}
	return nil
}

// build compiles our programs against a checkout's library.
func build(ctx context.Context, checkout, bin string) error {
	ours, err := os.Getwd()
	if err != nil {
		return err
	}
	sources := map[string]string{"goclust": "./cmd/goclust", "rank": filepath.Join(ours, "test/bench/trace/rank/main.go")}
	for job := range strings.SplitSeq(*jobs, ",") {
		if _, err := os.Stat(filepath.Join(checkout, "examples", job)); err == nil {
			sources[job] = "./examples/" + job
		}
	}
	for name, source := range sources {
		if out, err := exec.CommandContext(ctx, "go", "build", "-C", checkout, "-o", filepath.Join(bin, name), source).CombinedOutput(); err != nil {
			return fmt.Errorf("building %s in %s: %w\n%s", name, checkout, err, out)
		}
	}
	return nil
}

func (v *variant) runJob(ctx context.Context, job string, record func(name string, micros float64)) error {
	switch job {
	case "shm", "tcp":
		out, err := v.goclust(ctx, "launch", "-n", "2", "--links", job, filepath.Join(v.bin, "rank"))
		for line := range strings.Lines(string(out)) {
			name, text, _ := strings.Cut(strings.TrimSpace(line), "\t")
			micros, _ := strconv.ParseFloat(text, 64)
			record(name, micros)
		}
		return err
	case "decode":
		if *model == "" {
			return nil
		}
		out, err := v.goclust(ctx, "bench", "model", "-m", *model, "--ranks", "2", "--split", "tensor", "-t", "1", "-p", "0", "-n", "64", "-r", "1", "--json")
		if err != nil {
			return err
		}
		var result struct {
			Rate float64 `json:"decode_tps"`
		}
		if err := json.Unmarshal(out, &result); err != nil {
			return err
		}
		record("a token of "+filepath.Base(*model), 1e6/result.Rate)
		return nil
	}
	example := filepath.Join(v.bin, job)
	if _, err := os.Stat(example); err != nil && v.older {
		return nil
	}
	start := time.Now()
	_, err := v.goclust(ctx, "launch", "-n", "2", example)
	record("examples/"+job+", from launch to exit", time.Since(start).Seconds()*1e6)
	return err
}

func (v *variant) goclust(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(v.bin, "goclust"), args...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOCLUST_TRACE="+v.trace), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("goclust %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return out, nil
}

func best(micros []float64) string {
	if least := slices.Min(micros); least < 1000 {
		return fmt.Sprintf("%.3g µs", least)
	}
	return fmt.Sprintf("%.3g ms", slices.Min(micros)/1000)
}

// ratios compares the runs of each round.
func ratios(a, b []float64) string {
	var each []float64
	for i := range min(len(a), len(b)) {
		each = append(each, a[i]/b[i])
	}
	return figure.Spread(each, "%.2f")
}
