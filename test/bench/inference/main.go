// Command inference measures goclust's engine beside llama.cpp and
// ik_llama.cpp, whose llama-bench programs $LLAMA_BENCH and $IK_BENCH name, and
// prints a Markdown table. The engines take turns in every round, so that a
// machine whose speed drifts treats them alike. For a row at a depth,
// ik_llama.cpp's llama-sweep-bench must lie beside its llama-bench.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/test/bench/internal/figure"
	"github.com/goclust/goclust/test/internal/cable"
)

func main() {
	var (
		goclust = flag.String("goclust", "bin/goclust", "the program to measure")
		dir     = flag.String("models", "bin/models", "the folder of the models")
		only    = flag.String("only", "", "run only the rows that match this regular expression")
		list    = flag.Bool("list", false, "only print the files that those rows need")
		rounds  = flag.Int("rounds", 3, "how often each engine runs each row")
		threads = flag.Int("threads", 2, "threads for every engine")
		tried   = flag.String("settings", "", "try only the peers' settings that match this regular expression")
		plot    = flag.String("plot", "", "draw the ratios in this SVG file")
		onPair  = flag.Bool("cluster", false, "measure two ranks on gigabit and wireless links instead, in network namespaces; needs root")
		burst   = flag.Int("burst", cable.OnePacket, "with -cluster, the bytes that the gigabit shaper may send at once")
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
	if err == nil && *list {
		for _, t := range trials {
			if !*onPair && pattern.MatchString(t.String()) {
				fmt.Println(t.path(*dir))
			}
		}
	} else if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		if *onPair {
			err = compareOnPair(ctx, *goclust, *dir, pattern, max(1, *rounds), *burst, *stolen)
		} else {
			err = compare(ctx, engines(*goclust, *threads), *tried, *dir, pattern, max(1, *rounds), *threads, *plot)
		}
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, engines []engine, settings, dir string, only *regexp.Regexp, rounds, threads int, plotFile string) error {
	if err := narrow(engines, settings); err != nil {
		return err
	}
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
		row, ratios, err := measureRow(ctx, engines, t, t.path(dir), rounds, memory)
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		fmt.Printf("| %s | %s |\n", t, strings.Join(row, " | "))
		for i := 1; i < len(engines) && !t.start; i++ {
			if !engines[i].canRun(t) {
				continue
			}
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
			if !engines[i].canRun(t) {
				continue
			}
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
		if !engines[i].canRun(t) {
			row = append(row, "cannot run it", "")
			continue
		}
		row = append(row, fmt.Sprintf(format, figure.Median(values[i])), figure.Spread(ratios[i], "%.2f"))
		log.Printf("%s: in the last round %s was best with %s", t, engines[i].name, engines[i].settings[0])
	}
	read := ""
	if t.decode > 0 && !t.isMixture() {
		read = fmt.Sprintf("%.0f%%", figure.Median(ofRead))
	}
	return append(row, read, fmt.Sprintf("%.2f", slices.Max(resident))), ratios, nil
}
