package hostfile

import (
	"fmt"
	"slices"
)

// Fill gives each host in turn as many ranks as perHost says, whatever its slots, until
// there are n. Hosts that get no rank are left out.
func Fill(hosts []Host, perHost []int, n int) ([]Share, error) {
	if err := checkRanks(n); err != nil {
		return nil, err
	}
	var shares []Share
	first := 0
	for i := 0; i < len(hosts) && first < n; i++ {
		host, count := hosts[i], min(perHost[i], n-first)
		if host.MaxSlots > 0 && count > host.MaxSlots {
			return nil, fmt.Errorf("%d ranks on %s are more than its max_slots of %d; raise that, or lower --ranks-per-host", count, host.Name, host.MaxSlots)
		}
		shares = append(shares, Share{host, first, count})
		first += count
	}
	if first < n {
		return nil, fmt.Errorf("%d ranks are more than the %d that --ranks-per-host puts on the hosts; raise it, add hosts, or start fewer", n, first)
	}
	return shares, nil
}

// Size returns the number of ranks in shares.
func Size(shares []Share) int {
	if len(shares) == 0 {
		return 0
	}
	last := shares[len(shares)-1]
	return last.First + last.Count
}

// Concat numbers the ranks of each placement after those of the one before. A host has
// one share, so only the last host of one placement may be the first of the next.
func Concat(placements ...[]Share) ([]Share, error) {
	var shares []Share
	seen := make(map[string]bool)
	for _, share := range slices.Concat(placements...) {
		key, last := share.Host.Key(), len(shares)-1
		switch {
		case !seen[key]:
			seen[key] = true
			shares = append(shares, Share{share.Host, Size(shares), share.Count})
		case shares[last].Host.Key() == key:
			shares[last].Count += share.Count
		default:
			return nil, fmt.Errorf("the ranks of %s would not be consecutive; end one program's hosts with it, and begin the next one's with it", share.Host.Name)
		}
	}
	return shares, checkRanks(Size(shares))
}
