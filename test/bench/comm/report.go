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
	if r.ranks != 2 {
		name += fmt.Sprintf(", %d ranks", r.ranks)
	}
	return name
}

// best returns a library's best round, or infinity if it has none.
func (r *row) best(library int) float64 {
	return slices.Min(append([]float64{math.Inf(1)}, r.micros[library]...))
}

// ratio returns our best round over the better MPI's best, and the least and
// greatest ratio to that MPI within one round.
func (r *row) ratio() (best, low, high float64, ok bool) {
	peer := openMPI
	if r.best(mpich) < r.best(openMPI) {
		peer = mpich
	}
	var rounds []float64
	for i := range min(len(r.micros[ours]), len(r.micros[peer])) {
		rounds = append(rounds, r.micros[ours][i]/r.micros[peer][i])
	}
	if len(rounds) == 0 {
		return 0, 0, 0, false
	}
	return r.best(ours) / r.best(peer), slices.Min(rounds), slices.Max(rounds), true
}

func table(rows []*row) string {
	var b strings.Builder
	fmt.Fprintf(&b, "| Link | Case | %s µs | Ratio | Range | Target |\n|---|---|--:|--:|--:|--:|---|---|\n", strings.Join(libraryNames[:], " µs | "))
	for _, r := range rows {
		cells := []string{r.link, r.name()}
		for library := range libraryCount {
			cells = append(cells, threeDigits(r.best(library)))
		}
		ratio, low, high, ok := r.ratio()
		if ok {
			cells = append(cells, fmt.Sprintf("%.2f", ratio), fmt.Sprintf("%.2f–%.2f", low, high))
		} else {
			cells = append(cells, "", "")
		}
		switch {
		case r.target == 0 || !ok:
			cells = append(cells, "")
		case ratio <= r.target:
			cells = append(cells, fmt.Sprint(r.target, ", met"))
		default:
			cells = append(cells, fmt.Sprint(r.target, ", **missed**"))
		}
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

// svg draws a bar for the ratio of each row that has a target.
func svg(rows []*row) string {
	plot := figure.Plot{
		Title: "goclust's time over the better of Open MPI and MPICH", Longest: 1.6,
		Key: "Shorter is faster. Thin lines span the rounds; red marks are the targets.",
	}
	for _, r := range rows {
		if ratio, low, high, ok := r.ratio(); ok && r.target != 0 {
			colour := map[string]string{"tcp": figure.Blue, "shm": figure.Green}[r.link]
			plot.Bars = append(plot.Bars, figure.Bar{Name: r.link + " " + r.name(), Colour: colour, Ratio: ratio, Low: low, High: high, Target: r.target})
		}
	}
	return plot.SVG()
}
