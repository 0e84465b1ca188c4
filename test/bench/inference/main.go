// Command inference measures goclust's engine beside llama.cpp and
// ik_llama.cpp, whose llama-bench programs $LLAMA_BENCH and $IK_BENCH name, and
// prints a Markdown table. The engines take turns in every round, so that a
// machine whose speed drifts treats them alike.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/test/bench/internal/figure"
	"github.com/goclust/goclust/test/internal/cable"
)

// A trial is one row of the table.
type trial struct {
	model                 string // the file's name without .gguf
	prompt, decode, depth int
	start                 bool // time the whole process, up to its first token
}

var trials = []trial{
	{model: "7b-q4_k_m", decode: 16},
	{model: "7b-q4_k_m", prompt: 256},
	{model: "7b-q4_k_m", prompt: 1, start: true},
	{model: "1.1b-q4_k_m", decode: 64},
	{model: "1.1b-q4_k_m", decode: 64, depth: 1024},
	{model: "1.1b-q4_k_m", prompt: 2},
	{model: "1.1b-q4_k_m", prompt: 4},
	{model: "1.1b-q4_k_m", prompt: 16},
	{model: "1.1b-q4_k_m", prompt: 128},
	{model: "1.1b-q4_0", decode: 64},
	{model: "1.1b-q4_0", prompt: 128},
	{model: "1.1b-q8_0", decode: 32},
	{model: "1.1b-q8_0", prompt: 128},
	{model: "1.1b-f16", decode: 16},
	{model: "1.1b-f16", prompt: 128},
	{model: "smollm2-q4_k_m", decode: 128},
	{model: "smollm2-q4_k_m", prompt: 512},
	{model: "smollm2-f16", decode: 128},
	{model: "smollm2-f16", prompt: 512},
}

func (t trial) String() string {
	switch {
	case t.start:
		return t.model + " first token"
	case t.prompt > 0:
		return fmt.Sprintf("%s prompt %d", t.model, t.prompt)
	case t.depth > 0:
		return fmt.Sprintf("%s decode at %d", t.model, t.depth)
	}
	return t.model + " decode"
}

func main() {
	var (
		goclust = flag.String("goclust", "bin/goclust", "the program to measure")
		dir     = flag.String("models", "bin/models", "the folder of the models")
		only    = flag.String("only", "", "run only the rows that match this regular expression")
		rounds  = flag.Int("rounds", 3, "how often each engine runs each row")
		threads = flag.Int("threads", 2, "threads for every engine")
		plot    = flag.String("plot", "", "draw the ratios in this SVG file")
		onPair  = flag.Bool("cluster", false, "measure two ranks on a gigabit link instead, in network namespaces; needs root")
		burst   = flag.Int("burst", cable.OnePacket, "with -cluster, the bytes that the shaper may send at once")
		stolen  = flag.Duration("stolen", 90*time.Microsecond, "with -cluster, what a slowed core loses after each 150 µs; set it so that its speed is half")
		thief   = flag.Bool("steal", false, "used by the benchmark itself, to slow a core")
	)
	flag.Parse()
	if *thief {
		steal(*stolen)
		return
	}
	log.SetFlags(0)
	pattern, err := regexp.Compile(*only)
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		if *onPair {
			err = compareOnPair(ctx, *goclust, *dir, pattern, max(1, *rounds), *burst, *stolen)
		} else {
			err = compare(ctx, engines(*goclust, *threads), *dir, pattern, max(1, *rounds), *threads, *plot)
		}
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, engines []engine, dir string, only *regexp.Regexp, rounds, threads int, plotFile string) error {
	memory, err := newReadTest(threads)
	if err != nil {
		return err
	}
	head := []string{"", "goclust"}
	for _, e := range engines[1:] {
		head = append(head, e.name, "Ratio")
	}
	head = append(head, "Of read speed", "Memory / file")
	fmt.Printf("| %s |\n|%s\n", strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	plot := figure.Plot{Title: "goclust's speed over its peers'", Key: "Longer is faster. Thin lines span the rounds.", Longest: 4}
	for _, t := range trials {
		if !only.MatchString(t.String()) {
			continue
		}
		row, ratios, err := measureRow(ctx, engines, t, filepath.Join(dir, t.model+".gguf"), rounds, memory)
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		fmt.Printf("| %s | %s |\n", t, strings.Join(row, " | "))
		for i := 1; i < len(engines) && !t.start; i++ {
			plot.Bars = append(plot.Bars, figure.Bar{
				Name: fmt.Sprintf("%s, %s", t, engines[i].name), Colour: []string{figure.Green, figure.Blue}[i%2],
				Ratio: figure.Median(ratios[i]), Low: slices.Min(ratios[i]), High: slices.Max(ratios[i]),
			})
		}
	}
	fmt.Printf("\nRead speed: %s GB/s\n", figure.Spread(memory.results, "%.1f"))
	if plotFile == "" {
		return nil
	}
	return os.WriteFile(plotFile, []byte(plot.SVG()), 0o644)
}

// measureRow returns a row's cells, and goclust's ratio to each engine in each round.
func measureRow(ctx context.Context, engines []engine, t trial, path string, rounds int, memory *readTest) ([]string, [][]float64, error) {
	file, err := os.Stat(path)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; make bench-model writes the models", err)
	}
	values, ratios := make([][]float64, len(engines)), make([][]float64, len(engines))
	var ofRead, resident []float64
	engines = slices.Clone(engines) // each row finds its own best settings
	for range rounds {
		for i := range engines {
			before := memory.run()
			r, err := engines[i].measureBest(ctx, t, path)
			if err != nil {
				return nil, nil, err
			}
			values[i] = append(values[i], r.value)
			ratios[i] = append(ratios[i], values[0][len(values[0])-1]/r.value)
			if i == 0 {
				ofRead = append(ofRead, 100*r.value*r.weightBytes/1e9/((before+memory.run())/2))
				resident = append(resident, r.peakBytes/float64(file.Size()))
			}
		}
	}
	format := "%.1f"
	if t.start {
		format = "%.2f s"
	}
	row := []string{fmt.Sprintf(format, figure.Median(values[0]))}
	for i := 1; i < len(engines); i++ {
		row = append(row, fmt.Sprintf(format, figure.Median(values[i])), figure.Spread(ratios[i], "%.2f"))
	}
	for _, e := range engines[1:] {
		log.Printf("%s: in the last round %s was best with %s", t, e.name, e.settings[0])
	}
	read := ""
	if t.decode > 0 {
		read = fmt.Sprintf("%.0f%%", figure.Median(ofRead))
	}
	return append(row, read, fmt.Sprintf("%.2f", slices.Max(resident))), ratios, nil
}
