package window

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// A list stands in for the queue: those at its head hold the lock, if they may share it.
func TestAQueueAdmitsRanksInTheOrderOfAsking(t *testing.T) {
	const size = 6
	random := rand.New(rand.NewPCG(2, 1))
	q := make(queue, queueWords(size))
	q[askedWord] = ^uint64(modeMask) - 9*oneWriter - 9*oneReader // so that both counts overflow
	q[leftWord] = q[askedWord]
	var line []int
	var modes [size]mode
	var holds [size]bool
	for step := range 5000 {
		rank := random.IntN(size)
		switch {
		case holds[rank]:
			for woken := range q.leave(modes[rank]) {
				holds[woken] = true
			}
			line = slices.DeleteFunc(line, func(other int) bool { return other == rank })
			holds[rank] = false
		case !slices.Contains(line, rank):
			modes[rank] = mode(1 + random.IntN(2))
			holds[rank] = step%2 == 0 && q.try(modes[rank]) || !q.sleep(rank, q.ask(modes[rank]))
			line = append(line, rank)
		}
		sharing := true
		for i, rank := range line {
			sharing = sharing && modes[rank] == shared
			if holds[rank] != (i == 0 || sharing) {
				t.Fatalf("at step %d the line is %v, with the modes %v, and these hold the lock: %v", step, line, modes, holds)
			}
		}
	}
}
