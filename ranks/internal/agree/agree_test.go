package agree

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks/internal/roster"
)

func TestMajority(t *testing.T) {
	for _, tc := range []struct {
		some, members []int
		want          bool
	}{
		{[]int{1, 2}, []int{0, 1, 2}, true},
		{[]int{0}, []int{0, 1, 2}, false},
		{[]int{0, 3}, []int{0, 1, 2, 3}, true},
		{[]int{1, 2}, []int{0, 1, 2, 3}, false},
		{[]int{7}, []int{7, 4}, true}, // the group's own rank 0, not the job's lowest
		{[]int{4}, []int{7, 4}, false},
		{nil, []int{0}, false},
	} {
		if got := Majority(tc.some, tc.members); got != tc.want {
			t.Errorf("%v of %v: got %v", tc.some, tc.members, got)
		}
	}
}

// count passes votes and rulings between a new hub and some members until
// nothing changes. It returns the last ruling.
func count(round int, votes map[int]*Motion, out ...int) Motion {
	var tally *Tally
	for changed := true; changed; {
		for rank, vote := range votes {
			if tally == nil {
				tally = NewTally(*vote, round)
			}
			vote.Hear(tally.Ruling())
			tally.Cast(rank, *vote)
		}
		changed = tally.Advance(func(rank int) bool { return slices.Contains(out, rank) }, nil)
	}
	return tally.Ruling()
}

func TestScriptedRounds(t *testing.T) {
	members := []int{0, 1, 2, 3, 4}
	vote := func(stage Stage, round int, survivors ...int) *Motion {
		return &Motion{Members: members, Stage: stage, Round: round, Survivors: survivors}
	}
	open := func() *Motion { return vote(Open, 0) }
	for name, tc := range map[string]struct {
		votes     map[int]*Motion
		out       []int
		stage     Stage
		survivors []int
	}{
		"a member that computes is awaited": {map[int]*Motion{2: open(), 3: open(), 4: open()}, []int{0}, Open, nil},
		"three of five":                     {map[int]*Motion{2: open(), 3: open(), 4: open()}, []int{0, 1}, Agreed, []int{2, 3, 4}},
		"two of five":                       {map[int]*Motion{2: open(), 3: open()}, []int{0, 1, 4}, Failed, []int{2, 3}},
		"a voter that is lost is left out":  {map[int]*Motion{1: open(), 2: open(), 3: open(), 4: open()}, []int{0, 1}, Agreed, []int{2, 3, 4}},
		"one that abstains is no help":      {map[int]*Motion{2: open(), 3: open(), 4: vote(Failed, 0)}, []int{0, 1}, Failed, []int{2, 3}},
		"the latest proposal stands": {
			map[int]*Motion{2: vote(Proposed, 0, 0, 1, 2, 3, 4), 3: vote(Proposed, 1, 1, 2, 3, 4), 4: open()}, []int{0, 1}, Agreed, []int{1, 2, 3, 4},
		},
		"an outcome needs no second majority": {
			map[int]*Motion{2: vote(Agreed, 0, 0, 2, 3), 3: vote(Proposed, 0, 0, 2, 3)}, []int{0, 1, 4}, Agreed, []int{0, 2, 3},
		},
	} {
		if got := count(2, tc.votes, tc.out...); got.Stage != tc.stage || !slices.Equal(got.Survivors, tc.survivors) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// world is ranks and hubs that share nothing but messages. Any hub may wrongly
// give up on any rank, and any rank on its hub, which drops what is on its way.
type world struct {
	members  []int
	votes    []Motion
	follows  []int
	up, down [][]Motion // by rank
	tallies  []*Tally   // by hub
	out      [][]bool   // by hub and rank
}

func newWorld(size int) *world {
	w := &world{follows: make([]int, size), up: make([][]Motion, size), down: make([][]Motion, size)}
	for rank := range size {
		w.members = append(w.members, rank)
	}
	for rank := range size {
		w.votes = append(w.votes, Motion{Members: w.members})
		w.up[rank] = []Motion{w.votes[rank]}
		w.tallies, w.out = append(w.tallies, NewTally(w.votes[rank], rank)), append(w.out, make([]bool, size))
	}
	return w
}

// choose gives each hub a newcomer of its own.
func (w *world) choose(hub int) func([]int) []roster.Member {
	return func([]int) []roster.Member { return []roster.Member{{Rank: len(w.members), Ticket: fmt.Sprint(hub)}} }
}

func (w *world) advance(hub int) {
	for w.tallies[hub].Advance(func(rank int) bool { return w.out[hub][rank] }, w.choose(hub)) {
		for rank, followed := range w.follows {
			if followed == hub {
				w.down[rank] = append(w.down[rank], w.tallies[hub].Ruling())
			}
		}
	}
}

func (w *world) toHub(rank int) {
	if len(w.up[rank]) > 0 {
		hub := w.follows[rank]
		if !w.out[hub][rank] {
			w.tallies[hub].Cast(rank, w.up[rank][0])
			w.advance(hub)
		}
		w.up[rank] = w.up[rank][1:]
	}
}

func (w *world) toRank(rank int) {
	if len(w.down[rank]) > 0 {
		if w.votes[rank].Hear(w.down[rank][0]) && !w.votes[rank].Final() {
			w.up[rank] = append(w.up[rank], w.votes[rank])
		}
		w.down[rank] = w.down[rank][1:]
	}
}

func (w *world) move(rank int) {
	if w.follows[rank] < rank {
		w.follows[rank]++
		w.up[rank], w.down[rank] = []Motion{w.votes[rank]}, []Motion{w.tallies[w.follows[rank]].Ruling()}
	}
}

func (w *world) giveUp(hub, rank int) {
	w.out[hub][rank] = true
	w.advance(hub)
}

// settle lets every hub find out who is not with it, and delivers what is left.
func (w *world) settle() {
	for hub := range w.members {
		for rank := range w.members {
			if w.follows[rank] != hub {
				w.giveUp(hub, rank)
			}
		}
	}
	for range 8 {
		for rank := range w.members {
			w.toHub(rank)
			w.toRank(rank)
		}
	}
}

// run takes up to so many steps, with two faults for each calm deliveries either way.
func (w *world) run(r *rand.Rand, steps, calm int) {
	size := len(w.members)
	for range r.IntN(steps) {
		switch rank, dice := r.IntN(size), r.IntN(2*calm+4); {
		case dice < calm:
			w.toHub(rank)
		case dice < 2*calm:
			w.toRank(rank)
		case dice < 2*calm+2:
			w.giveUp(r.IntN(min(size, 3)), rank)
		case w.follows[rank] < 2:
			w.move(rank)
		}
	}
	w.settle()
}

func TestNoScheduleLeavesTwoGroupsOrHangs(t *testing.T) {
	agreed := 0
	for seed := range uint64(30_000) {
		r := rand.New(rand.NewPCG(seed, 0))
		size := 2 + r.IntN(5)
		w := newWorld(size)
		w.run(r, 40*size, 8)
		outcomes := make(map[string]bool)
		for rank, vote := range w.votes {
			if !vote.Final() && !w.out[w.follows[rank]][rank] {
				t.Fatalf("seed %d: rank %d is left waiting with %+v", seed, rank, vote)
			}
			if vote.Stage == Agreed {
				outcomes[fmt.Sprint(vote.Survivors)] = Majority(vote.Survivors, w.members)
			}
		}
		for _, majority := range outcomes {
			agreed++
			if len(outcomes) > 1 || !majority {
				t.Fatalf("seed %d: these went on: %v", seed, outcomes)
			}
		}
	}
	if agreed < 5000 {
		t.Errorf("only %d schedules reached agreement", agreed)
	}
}

// newGrowingWorld has each member vote for a Grow, or now and then veto it.
func newGrowingWorld(r *rand.Rand, size int, anchored bool) (w *world, vetoed bool) {
	w = newWorld(size)
	for rank := range size {
		w.votes[rank].Grow, w.votes[rank].Anchored = true, anchored
		w.tallies[rank] = NewTally(w.votes[rank], rank)
		if r.IntN(8*size) == 0 {
			w.votes[rank], vetoed = w.votes[rank].Veto(), true
		}
		w.up[rank] = []Motion{w.votes[rank]}
	}
	return w, vetoed
}

// A member that learns of a Grow called off goes on to Shrink the old group, so
// that must never be so while another has the new one.
func TestNoScheduleEndsAGrowInTwoWays(t *testing.T) {
	count := make(map[bool]int)
	for seed := range uint64(20_000) {
		r := rand.New(rand.NewPCG(seed, 1))
		size := 1 + r.IntN(6)
		w, vetoed := newGrowingWorld(r, size, seed%4 == 0)
		w.run(r, 40*size, 5*(1+r.IntN(20)))
		outcomes := make(map[string]bool)
		for rank, vote := range w.votes {
			if !vote.Final() && !w.out[w.follows[rank]][rank] {
				t.Fatalf("seed %d: rank %d is left waiting with %+v", seed, rank, vote)
			}
			if vote.Stage == Agreed {
				outcomes[fmt.Sprint(vote.Survivors, vote.Newcomers)] = vote.Carried()
			}
			if vote.Carried() && (vetoed || !slices.Equal(vote.Survivors, w.members) || len(vote.Newcomers) != 1) {
				t.Fatalf("seed %d: rank %d goes on with %+v", seed, rank, vote)
			}
		}
		for _, carried := range outcomes {
			count[carried]++
		}
		if len(outcomes) > 1 {
			t.Fatalf("seed %d: the outcomes are %v", seed, outcomes)
		}
	}
	if count[true] < 2000 || count[false] < 2000 {
		t.Errorf("%d were carried, and %d called off", count[true], count[false])
	}
}

func TestAnchorAloneDecides(t *testing.T) {
	vote := func(members ...int) *Motion { return &Motion{Members: members, Anchored: true} }
	for name, tc := range map[string]struct {
		votes map[int]*Motion
		out   []int
		stage Stage
	}{
		"the anchor alone":      {map[int]*Motion{0: vote(2, 0, 1)}, []int{1, 2}, Agreed},
		"all but the anchor":    {map[int]*Motion{1: vote(2, 0, 1), 2: vote(2, 0, 1)}, []int{0}, Failed},
		"a majority of others":  {map[int]*Motion{1: vote(1, 2, 3), 2: vote(1, 2, 3)}, []int{3}, Agreed},
		"a minority of others":  {map[int]*Motion{1: vote(1, 2, 3)}, []int{2, 3}, Failed},
		"a member that is slow": {map[int]*Motion{0: vote(0, 1)}, nil, Open},
	} {
		if got := count(0, tc.votes, tc.out...); got.Stage != tc.stage {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
