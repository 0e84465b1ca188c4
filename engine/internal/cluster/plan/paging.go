package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/nn"
)

// A mixture that no layout can hold leaves some experts on the ranks' disks.

const (
	// expertShare is of the memory that a rank has beyond the least that it needs. Contexts,
	// answers and the host's other programs get the rest.
	expertShare = 0.9
	// mostReadBytes are for the reads under way.
	mostReadBytes = 16 << 20
	// listedBytes are what each rank's lists of tensors and checksums take for an expert, with their garbage.
	listedBytes = 10 << 10
	// usualDisk is the bytes a second of a host's disk, if none was measured.
	usualDisk = 1e9
	// packCost is the time to check and pack some weights, over that to compute with them.
	packCost = 3
)

// Paging says how many of all the layers' experts stay on disk.
type Paging struct {
	OnDisk, Experts int
	Bytes           float64
	// Rate is the bytes a second of the slowest rank that reads them.
	Rate     float64
	Measured bool
}

func (p Paging) String() string {
	return fmt.Sprintf("%d of the %d experts (%.0f MiB) do not fit in memory, and are read from disk when routed to", p.OnDisk, p.Experts, p.Bytes/(1<<20))
}

func isPageable(a *nn.Axis) bool { return a.Experts > 0 && !a.InHead }

// MayPage reports whether a model could leave experts on disk.
func MayPage(s *nn.Shape) bool {
	return slices.ContainsFunc(s.Axes, func(a nn.AxisShape) bool { return isPageable(&a.Axis) })
}

// attempts sets what a layout must have room for, the best first, and yields after each.
func (p *planner) attempts(yield func() bool) {
	for _, p.pages = range []bool{false, true} {
		for _, p.context = range p.contexts() {
			if !yield() {
				return
			}
		}
		if p.Draft || !MayPage(&p.Shape) {
			return
		}
	}
}

// leastExperts returns for each axis the bytes of experts that must be in
// memory: those of one token, for each size that the layers' experts have.
func leastExperts(s *nn.Shape) []float64 {
	least := make([]float64, len(s.Axes))
	for i, a := range s.Axes {
		if !isPageable(&a.Axis) {
			continue
		}
		var sizes []float64
		for _, costs := range a.Layers {
			if bytes := costs[nn.ByUnits].Bytes + costs[nn.ByColumns].Bytes; !slices.Contains(sizes, bytes) {
				sizes, least[i] = append(sizes, bytes), least[i]+bytes*float64(a.Active)/float64(a.Experts)
			}
		}
	}
	return least
}

// page leaves on disk what a share has too much.
func (p *planner) page(s *Share) {
	var experts, least float64
	for axis := range s.Portions {
		if portion := &s.Portions[axis]; isPageable(&portion.Axis) && portion.Held.Len() > 0 {
			bytes := p.portionCost(s, axis).Bytes
			experts += bytes
			least += min(bytes, p.leastExperts[axis]*fraction(portion.Units, portion.Size))
		}
	}
	reads := math.Floor(min(mostReadBytes, experts/32))
	spare, work := s.FreeBytes-p.need(*s), reads+listedBytes*float64(p.expertCount())
	room := math.Ceil(max(1, least, expertShare*(spare+experts-work)))
	if spare >= 0 || room+work >= experts {
		return
	}
	s.ExpertRoom, s.DiskBytes, s.ReadBytes = int64(room), experts-room, int(reads)
	s.WeightBytes -= s.DiskBytes
	s.WorkBytes += work
}

// expertCount is of all the layers.
func (p *planner) expertCount() (n int) {
	for i := range p.Shape.Axes {
		if a := &p.Shape.Axes[i].Axis; isPageable(a) {
			n += a.Experts * int(p.countBefore[i][len(p.Shape.Layers)])
		}
	}
	return n
}

// onDisk returns the part of a share's experts that is not in memory.
func (s *Share) onDisk() float64 { return s.DiskBytes / max(1, s.DiskBytes+float64(s.ExpertRoom)) }

// memoryWeights leave the same part of each rank's experts on disk. Ranks that are nearly
// alike get equal ones.
func (p *planner) memoryWeights() []float64 {
	weights := make([]float64, len(p.Nodes))
	for rank, n := range p.Nodes {
		weights[rank] = max(1, n.Free-RuntimeBytes)
	}
	most := slices.Max(weights)
	for rank, w := range weights {
		weights[rank] = max(1e-6, w/most)
		if w*alike >= most {
			weights[rank] = 1
		}
	}
	return weights
}

// diskRates takes a disk that was not measured to be like the slowest that was. A host's ranks share theirs.
func diskRates(nodes []Node) []float64 {
	measured, ranks := map[string]float64{}, map[string]float64{}
	for _, n := range nodes {
		ranks[n.Host]++
		if n.Disk > 0 {
			measured[n.Host] += n.Disk
		}
	}
	assumed, rates := usualDisk, make([]float64, len(nodes))
	if len(measured) > 0 {
		assumed = slices.Min(slices.Collect(maps.Values(measured)))
	}
	for rank, n := range nodes {
		rates[rank] = cmp.Or(n.Disk, assumed/ranks[n.Host])
	}
	return rates
}

// withReads returns the time of some computing, beside which a rank reads so many bytes.
func (t *timing) withReads(rank int, seconds, bytes, tokens float64) float64 {
	if bytes == 0 {
		return seconds
	}
	computing, reading := seconds+packCost*bytes/t.nodes[rank].Read, bytes/t.diskRates[rank]
	if tokens < leastToOverlap { // a layer's reads can begin only at its router, and then there is little else to do
		return computing + reading
	}
	return max(computing, reading) + unhidden*min(computing, reading)
}

func (p *planner) paging(shares []Share) (all Paging) {
	all.Rate, all.Measured = math.Inf(1), true
	for rank, s := range shares {
		if s.DiskBytes > 0 {
			all.Bytes, all.Rate, all.Measured = all.Bytes+s.DiskBytes, min(all.Rate, p.diskRates[rank]), all.Measured && p.Nodes[rank].Disk > 0
		}
	}
	if all.Bytes == 0 {
		return Paging{}
	}
	bytes, layers := 0.0, len(p.Shape.Layers)
	for i, a := range p.Shape.Axes {
		if isPageable(&a.Axis) {
			bytes += p.before[i][layers][nn.ByUnits].Bytes + p.before[i][layers][nn.ByColumns].Bytes
		}
	}
	all.Experts = p.expertCount()
	all.OnDisk = min(all.Experts, int(math.Ceil(float64(all.Experts)*all.Bytes/bytes)))
	return all
}
