package agree

import (
	"encoding/json"
	"errors"
)

// Ranks is a list of ranks. Every member's vote holds two, so on the wire a run such
// as 4, 5, 6, 7 is 4, -7, or the votes would grow with the square of the members.
type Ranks []int

// maxRanks is more than any group can have.
const maxRanks = 1 << 20

// MarshalJSON writes the runs.
func (r Ranks) MarshalJSON() ([]byte, error) {
	var runs []int
	for i, rank := range r {
		switch {
		case i == 0 || rank != r[i-1]+1:
			runs = append(runs, rank)
		case runs[len(runs)-1] < 0:
			runs[len(runs)-1] = -rank
		default:
			runs = append(runs, -rank)
		}
	}
	return json.Marshal(runs)
}

// UnmarshalJSON undoes MarshalJSON.
func (r *Ranks) UnmarshalJSON(data []byte) error {
	var runs []int
	if err := json.Unmarshal(data, &runs); err != nil {
		return err
	}
	var ranks Ranks
	for i, run := range runs {
		if run >= 0 {
			ranks = append(ranks, run)
			continue
		}
		if i == 0 || runs[i-1] < 0 || -run <= runs[i-1] || -run-runs[i-1] > maxRanks-len(ranks) {
			return errors.New("a run of ranks has no start, or is too long")
		}
		for step := range -run - runs[i-1] {
			ranks = append(ranks, runs[i-1]+1+step)
		}
	}
	*r = ranks
	return nil
}
