package frame

import (
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// Collective names an operation that every member of a group enters.
type Collective uint8

// The collectives. None marks a message from one rank to another.
const (
	None Collective = iota
	Close
	Split
	SplitByHost
	NewWindow
	MapWindow // the rest of NewWindow, on the window's own group
	Fence
	Barrier
	Broadcast
	Reduce
	AllReduce
	ReduceScatter
	ReduceScatterV
	Scan
	Gather
	GatherV
	Scatter
	ScatterV
	AllGather
	AllGatherV
	AllToAll
	AllToAllV
	Grow
	ExclusiveScan
	GatherAt
	ScatterAt
	AllGatherAt
	AllToAllAt
	AllToAllNew
	Subset // only some members enter it, so its Seq is 0
	NewGrid
	SubGrid
	Exchange
	Dup
	Union
	collectives
)

var collectiveNames = [collectives]string{
	None: "Send", Close: "Close", Split: "Split", SplitByHost: "SplitByHost", Grow: "Grow", Dup: "Dup", Union: "Union",
	NewWindow: "NewWindow", MapWindow: "NewWindow", Fence: "Fence",
	Barrier: "Barrier", Broadcast: "Broadcast", Reduce: "Reduce", AllReduce: "AllReduce",
	ReduceScatter: "ReduceScatter", ReduceScatterV: "ReduceScatterV", Scan: "Scan",
	Gather: "Gather", GatherV: "GatherV", Scatter: "Scatter", ScatterV: "ScatterV",
	AllGather: "AllGather", AllGatherV: "AllGatherV", AllToAll: "AllToAll", AllToAllV: "AllToAllV",
	GatherAt: "GatherAt", ScatterAt: "ScatterAt", AllGatherAt: "AllGatherAt", AllToAllAt: "AllToAllAt",
	ExclusiveScan: "ExclusiveScan", AllToAllNew: "AllToAllNew", Subset: "Subset", NewGrid: "grid.New", SubGrid: "Sub", Exchange: "Exchange",
}

func (c Collective) String() string { return collectiveNames[c] }

// SharesCounts reports whether every member passes c the same list of counts.
func (c Collective) SharesCounts() bool {
	return c == ReduceScatterV || c == GatherV || c == ScatterV || c == AllGatherV || c == AllGatherAt
}

func (c Call) String() string {
	name := fmt.Sprintf("%v #%d", c.Collective, c.Seq)
	values := fmt.Sprintf("%d %v", c.Count, c.Type)
	if c.Op != 0 {
		values = fmt.Sprintf("%v of %s", c.Op, values)
	}
	switch c.Collective {
	case Close, Split, SplitByHost, Grow, Dup, Union, NewWindow, Fence, Barrier:
		return name
	case Broadcast, Scatter, ScatterV:
		values += fmt.Sprint(" from root ", c.Tag)
	case Reduce, Gather, GatherV:
		values += fmt.Sprint(" to root ", c.Tag)
	case GatherAt:
		values = fmt.Sprint(c.Type, " to root ", c.Tag)
	case ScatterAt:
		values = fmt.Sprint(c.Type, " from root ", c.Tag)
	case Subset:
		return fmt.Sprintf("Subset (%d ranks, with checksum %08x)", c.Count, c.Digest)
	case NewGrid, SubGrid:
		values = fmt.Sprintf("%d dimensions, with checksum %08x", c.Count, c.Digest)
	case Exchange:
		values = fmt.Sprintf("%v, on the grid with checksum %08x", c.Type, c.Digest)
	case AllToAllNew: // it moves bytes, and has the elements' type for its Count
		values = elem.Type(c.Count).String()
	case AllToAllV, AllToAllAt, MapWindow:
		values = c.Type.String()
	}
	if c.Collective.SharesCounts() {
		values += fmt.Sprintf(", counts with checksum %08x", c.Digest)
	}
	return fmt.Sprintf("%s (%s)", name, values)
}
