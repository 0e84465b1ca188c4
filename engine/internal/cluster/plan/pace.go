package plan

import (
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
)

const (
	// Micro-batches are whole tiles of the kernels.
	cpuTile, gpuTile = 8, 64
	leastMicroBatch  = 16
	// usualBeside is the tokens of prompts in a step that others wait for.
	usualBeside = 32
)

// A Pace says how a prompt is cut into steps.
type Pace struct {
	// Overhead is what a step costs whatever its size, in tokens. Most of that is reading weights.
	Overhead float64
	Tile     int
	// MoreBeside adds to the usual tokens of prompts in a step that others wait for.
	MoreBeside int
}

// Beside returns how many tokens of prompts go into a step that others wait for.
func (p Pace) Beside() int { return usualBeside + p.MoreBeside }

// MicroBatch returns how many tokens of a prompt go into each step. Large steps leave
// stages idle while the pipeline fills and drains, and small ones pay the overhead more often.
func (p Pace) MicroBatch(tokens, stages int) int {
	if stages <= 1 {
		return backend.MaxBatch
	}
	// This minimises (tokens/size + stages - 1) * (size + overhead).
	size := math.Sqrt(float64(tokens) * p.Overhead / float64(stages-1))
	tile := max(cpuTile, p.Tile)
	return min(backend.MaxBatch, max(leastMicroBatch, tile, tile*int(math.Round(size/float64(tile)))))
}

// pace finds the overhead from the times of a small step and a large one.
func (t *timing) pace() Pace {
	p := Pace{Tile: cpuTile, MoreBeside: t.moreBeside()}
	if len(t.Stages) == 1 {
		return p
	}
	for _, rank := range t.Ranks() {
		if t.Nodes[rank].GPU {
			p.Tile = gpuTile
		}
	}
	const small, large = 32, backend.MaxBatch
	first, second := t.flow(step{tokens: small}).computing, t.flow(step{tokens: large}).computing
	perToken := max(1e-12, second-first) / (large - small)
	p.Overhead = max(0, first/perToken-small)
	return p
}

// moreBeside lets a step take twice as long, if experts are on disk: the usual one reads most
// of them already, so further tokens cost little.
func (t *timing) moreBeside() (more int) {
	if !slices.ContainsFunc(t.shares, func(s Share) bool { return s.DiskBytes > 0 }) {
		return 0
	}
	seconds := func(more int) float64 { return t.flow(step{tokens: float64(usualBeside + more)}).computing }
	for limit := 2 * seconds(0); usualBeside+more < backend.MaxBatch && seconds(more+leastMicroBatch) <= limit; {
		more += leastMicroBatch
	}
	return more
}
