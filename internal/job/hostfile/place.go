package hostfile

import (
	"cmp"
	"fmt"
	"slices"
)

// Share is a host's part of a job: Count ranks, numbered from First.
type Share struct {
	Host         Host
	First, Count int
}

// Slots returns the number of ranks that fill the hosts.
func Slots(hosts []Host) int {
	total := 0
	for _, h := range hosts {
		total += h.Slots
	}
	return total
}

// Place spreads n ranks over the hosts as evenly as their slots allow, with
// neighbouring ranks together. Hosts that get no rank are left out.
func Place(hosts []Host, n int, oversubscribe bool) ([]Share, error) {
	if err := checkRanks(n); err != nil {
		return nil, err
	}
	counts := make([]int, len(hosts))
	left := deal(counts, n, func(i int) int { return hosts[i].Slots })
	if left > 0 && !oversubscribe {
		return nil, fmt.Errorf("%d ranks need more slots than the %d that the hosts have; add slots=N to a host, or pass --oversubscribe",
			n, n-left)
	}
	if left = deal(counts, left, func(i int) int { return cmp.Or(hosts[i].MaxSlots, n) }); left > 0 {
		return nil, fmt.Errorf("%d ranks are more than the %d that max_slots allows; raise it, or start fewer", n, n-left)
	}
	var shares []Share
	first := 0
	for i, count := range counts {
		if count > 0 {
			shares = append(shares, Share{hosts[i], first, count})
			first += count
		}
	}
	return shares, nil
}

func checkRanks(n int) error {
	if n < 1 || n > MaxRanks {
		return fmt.Errorf("the number of ranks must be from 1 to %d, not %d", MaxRanks, n)
	}
	return nil
}

// deal adds n to counts, one to each in turn up to its limit, and returns what did not fit.
func deal(counts []int, n int, limit func(i int) int) int {
	open := make([]int, len(counts))
	for i := range open {
		open[i] = i
	}
	for n > 0 && len(open) > 0 {
		open = slices.DeleteFunc(open, func(i int) bool { return counts[i] >= limit(i) })
		for _, i := range open[:min(n, len(open))] {
			counts[i]++
			n--
		}
	}
	return n
}
