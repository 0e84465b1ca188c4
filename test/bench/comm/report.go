package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/goclust/goclust/test/bench/internal/figure"
)

var opNames = map[string]string{"pingpong": "ping-pong", "alltoall": "all-to-all", "reducescatter": "reduce-scatter", "random": "random get and put"}

func (r *row) name() string {
	size := fmt.Sprint(r.timed.bytes, " B")
	if r.timed.bytes >= mib {
		size = fmt.Sprint(r.timed.bytes/mib, " MiB")
	} else if r.timed.bytes >= kib {
		size = fmt.Sprint(r.timed.bytes/kib, " KiB")
	}
	name := cmp.Or(opNames[r.timed.op], r.timed.op) + " " + size
	var width int
	if _, err := fmt.Sscanf(r.timed.op, "halo%d", &width); err == nil {
		name = fmt.Sprintf("halo of %d rows of %d B", r.timed.bytes/width, width)
	}
	if r.ranks != 2 {
		name += fmt.Sprintf(", %d ranks", r.ranks)
	}
	return name
}

// best returns a library's best round, or infinity if it has none.
func (r *row) best(library int) float64 {
	return slices.Min(append([]float64{math.Inf(1)}, r.micros[library]...))
}

// betterMPI returns the one with the best round.
func (r *row) betterMPI() int {
	if r.best(mpich) < r.best(openMPI) {
		return mpich
	}
	return openMPI
}

// ratio returns one library's best round over another's, and the least and
// greatest ratio within one round.
func (r *row) ratio(of, to int) (best, low, high float64, ok bool) {
	var rounds []float64
	for i := range min(len(r.micros[of]), len(r.micros[to])) {
		rounds = append(rounds, r.micros[of][i]/r.micros[to][i])
	}
	if len(rounds) == 0 {
		return 0, 0, 0, false
	}
	return r.best(of) / r.best(to), slices.Min(rounds), slices.Max(rounds), true
}

func (r *row) ratioCell(of, to int) string {
	best, low, high, ok := r.ratio(of, to)
	if !ok {
		return ""
	}
	return fmt.Sprintf("%.2f (%.2f–%.2f)", best, low, high)
}

func table(rows []*row) string {
	var b strings.Builder
	b.WriteString("| Link | Case | goclust µs | Open MPI µs | MPICH µs | Ratio | Encrypted µs | Its ratio |\n|---|---|--:|--:|--:|---|--:|---|\n")
	for _, r := range rows {
		cells := []string{r.link, r.name(), threeDigits(r.best(ours)), threeDigits(r.best(openMPI)), threeDigits(r.best(mpich)), r.ratioCell(ours, r.betterMPI()), "", ""}
		if len(r.micros[encrypted]) > 0 {
			cells[6], cells[7] = threeDigits(r.best(encrypted)), r.ratioCell(encrypted, r.betterMPI())
		}
		fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | "))
	}
	return b.String()
}

func libmpiTable(rows []*row) string {
	var b strings.Builder
	b.WriteString("| Link | Case | libmpi µs | Go API µs | MPICH µs | Ratio to the Go API | Ratio to MPICH |\n|---|---|--:|--:|--:|---|---|\n")
	for _, r := range rows {
		cells := []string{r.link, r.name(), threeDigits(r.best(libmpi)), threeDigits(r.best(ours)), threeDigits(r.best(mpich)), r.ratioCell(libmpi, ours), r.ratioCell(libmpi, mpich)}
		fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | "))
	}
	return b.String()
}

func threeDigits(x float64) string {
	switch {
	case math.IsInf(x, 0):
		return "no result"
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// svg draws a bar for each ratio of the main rows.
func svg(rows []*row) string {
	plot := figure.Plot{
		Title: "goclust's time over the better of Open MPI and MPICH", Longest: 2.5,
		Key: "Shorter is faster. Thin lines span the rounds. The MPIs do not encrypt.",
	}
	for _, r := range rows {
		bar := func(library int, name, colour string) {
			if ratio, low, high, ok := r.ratio(library, r.betterMPI()); ok && r.plotted {
				plot.Bars = append(plot.Bars, figure.Bar{Name: name, Colour: colour, Ratio: ratio, Low: low, High: high})
			}
		}
		bar(ours, r.link+" "+r.name(), map[string]string{"tcp": figure.Blue, "shm": figure.Green}[r.link])
		bar(encrypted, "encrypted", figure.Grey)
	}
	return plot.SVG()
}
