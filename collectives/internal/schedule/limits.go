package schedule

// Sizes in bytes, at which the choice of algorithm changes. Those for two ranks
// and for crowded hosts are measured. The rest suit gigabit links, where a poor
// choice costs the most. Ranks with different values would misread each other,
// so a change needs a new frame.Version.
const (
	// latency is what a link could carry in the time that a message takes to start.
	latency = 16 << 10

	// segment is what a rank in a pipeline passes on at a time.
	segment = 128 << 10

	// wholeLimit is the most that a rank in any tree passes on in one piece.
	wholeLimit = 2 << 20

	pairLimit     = 512 << 10 // two ranks send no more by doubling, but each folds it all
	starLimit     = 2 << 20
	doublingLimit = 8 << 10
	directLimit   = 256 << 10
	leadersLimit  = 32 << 10  // one rank can do its host's share of the work
	ringShare     = 128 << 10 // the least for each rank that is worth a round
	ringChunk     = 512 << 10 // stays in a core's cache from its arrival until it is passed on

	bruckLimit = 512       // of one block of an all-to-all
	roundBytes = 256 << 10 // blocks share a round, and so its latency, up to this
)

// Numbers of ranks.
const (
	meshRanks  = 8   // the most that may as well have a connection for every pair
	roundRanks = 32  // the most that a rank talks to at once
	ringRanks  = 512 // in a longer ring, some rank is always late
)

// fitting returns how many elements of width bytes to move at a time, so as to stay
// within a limit. An element is never cut, however wide it is.
func fitting(limit, width int) int { return max(limit/max(width, 1), 1) }

// suitsRing reports whether a team should pass bytes round a ring, and not
// halve and double them in fewer rounds.
func (t team) suitsRing(bytes int) bool { return t.size <= ringRanks && bytes >= t.size*ringShare }

// suitsStar reports whether one rank should combine bytes for all the others.
// That saves messages, which cost less in memory.
func (p *Plan) suitsStar(bytes int) bool {
	if p.sharedMemory {
		bytes *= 4
	}
	return p.crowded && p.size > 2 && bytes <= starLimit
}
