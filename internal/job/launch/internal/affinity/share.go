package affinity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/goclust/goclust/internal/sys/cure"
)

// Share is what one rank has of its host.
type Share struct {
	CPUs []int // those that it is bound to, or nil
	// Threads and Cores count its part of the hardware threads and of the cores. Each is at least 1.
	Threads, Cores int
}

// Divide returns the share of each of a host's ranks. Neighbours in rank are neighbours
// on the host. Only with oversubscribe may bound ranks outnumber what they need.
func (h Host) Divide(level Level, ranks int, oversubscribe bool) ([]Share, error) {
	cores := h.cores()
	places := [][]int{h.CPUs}
	switch level {
	case NUMA, Socket:
		places = h.groups(level)
	case Core:
		places = h.bySocket(cores)
	case HWThread:
		places = slices.Collect(slices.Chunk(slices.Concat(h.bySocket(cores)...), 1))
	}
	room, unit := len(h.CPUs), "hardware thread(s)"
	if level == Core {
		room, unit = len(cores), "core(s)"
	}
	if level != None && ranks > room && !oversubscribe {
		return nil, cure.Add(fmt.Errorf("--bind-to %s cannot place %d ranks on the %d %s that the job may use", level, ranks, room, unit),
			"start fewer ranks here, or add --oversubscribe")
	}

	placeOf, sharers := make([]int, ranks), make([]int, len(places))
	for rank := range ranks {
		if level == Core || level == HWThread {
			placeOf[rank] = rank % len(places)
		} else {
			placeOf[rank] = holding(places, rank*len(h.CPUs)/ranks)
		}
		sharers[placeOf[rank]]++
	}
	byPlace := make([]Share, len(places))
	for i, cpus := range places {
		if sharers[i] == 0 {
			continue
		}
		most := len(cpus)
		if h.Limit < len(h.CPUs) {
			most = h.Limit / ranks
		}
		byPlace[i] = Share{Threads: max(1, min(len(cpus)/sharers[i], most)), Cores: max(1, min(coresAmong(cpus, cores)/sharers[i], most))}
		if level != None {
			byPlace[i].CPUs = cpus
		}
	}
	shares := make([]Share, ranks)
	for rank, place := range placeOf {
		shares[rank] = byPlace[place]
	}
	return shares, nil
}

// bySocket sorts cores, since some machines number the CPUs of their sockets in turn.
func (h Host) bySocket(cores [][]int) [][]int {
	socketOf := make(map[int]int)
	for socket, cpus := range h.groups(Socket) {
		for _, cpu := range cpus {
			socketOf[cpu] = socket
		}
	}
	return slices.SortedStableFunc(slices.Values(cores), func(a, b []int) int { return cmp.Compare(socketOf[a[0]], socketOf[b[0]]) })
}

// holding returns the place that has the nth of all their CPUs.
func holding(places [][]int, n int) (place int) {
	for ; n >= len(places[place]); place++ {
		n -= len(places[place])
	}
	return place
}

func coresAmong(cpus []int, cores [][]int) (n int) {
	for _, core := range cores {
		if slices.Contains(cpus, core[0]) {
			n++
		}
	}
	return n
}
