package plan

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn"
)

// disks are the shares that each host has ever had.
type disks map[string][]nn.Share

// lacks counts hidden units in each layer, which stand for bytes.
func (d disks) lacks(host string, s nn.Share) (units float64) {
	has := func(r interval.Range, i int) bool { return r.Lo <= i && i < r.Hi }
	for layer := s.Layers.Lo; layer < s.Layers.Hi; layer++ {
		for unit := s.Portions[1].Units.Lo; unit < s.Portions[1].Units.Hi; unit += 256 {
			if !slices.ContainsFunc(d[host], func(old nn.Share) bool { return has(old.Layers, layer) && has(old.Portions[1].Units, unit) }) {
				units += 256
			}
		}
	}
	return units
}

func (d disks) request(split string, hosts []int) Request {
	r := Request{Shape: mistral, Nodes: boards(len(hosts), 8*gib, gigabit), Split: split, Context: 4096}
	for rank, host := range hosts {
		r.Nodes[rank].Host = fmt.Sprint("board", host)
	}
	r.Lacks = func(rank int, s nn.Share) float64 { return d.lacks(r.Nodes[rank].Host, s) }
	return r
}

func travelling(r Request, shares []Share) (total float64) {
	for rank, s := range shares {
		total += r.Lacks(rank, s.Share)
	}
	return total
}

func (d disks) fetch(r Request, p *Plan) {
	for rank, s := range p.Shares {
		d[r.Nodes[rank].Host] = append(d[r.Nodes[rank].Host], s.Share)
	}
}

// leastOfAll tries every order of the ranks from the first on.
func leastOfAll(r Request, l Layout, order []int, first int) float64 {
	least := travelling(r, newPlanner(r).shares(l.inOrder(order)))
	for i := first; i < len(order); i++ {
		other := slices.Clone(order)
		other[first], other[i] = other[i], other[first]
		least = min(least, leastOfAll(r, l, other, first+1))
	}
	return least
}

func count(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

func TestOneHostMoreOrLessMovesTheFewestBytes(t *testing.T) {
	for _, split := range []string{Tensor, Pipeline} {
		for n := 2; n <= 5; n++ {
			d := disks{}
			first := d.request(split, count(n))
			d.fetch(first, choose(t, first))
			changes := [][]int{count(n + 1)}
			for gone := 1; gone < n; gone++ {
				changes = append(changes, slices.Delete(count(n), gone, gone+1))
			}
			for _, hosts := range changes {
				r := d.request(split, hosts)
				p := choose(t, r)
				if got, least := travelling(r, p.Shares), leastOfAll(r, p.Layout, p.Ranks(), 1); got != least {
					t.Errorf("%s from %d hosts to %v moves %v in the order %v, and could move %v", split, n, hosts, got, p.Ranks(), least)
				}
			}
		}
	}
}

func TestAnOrderNeverCostsMoreAndAReturnCostsNothing(t *testing.T) {
	for seed := range uint64(6) {
		rng, split := rand.New(rand.NewPCG(seed, 0)), []string{Tensor, Pipeline, Auto}[seed%3]
		d, last, hosts := disks{}, map[string]*Layout{}, []int{0}
		for range 16 {
			if host := 1 + rng.IntN(5); slices.Contains(hosts, host) {
				hosts = slices.DeleteFunc(hosts, func(other int) bool { return other == host })
			} else {
				hosts = slices.Sorted(slices.Values(append(hosts, host)))
			}
			r, key := d.request(split, hosts), fmt.Sprint(hosts)
			plain := r
			plain.Lacks, r.Last = nil, last[key]
			p, unordered := choose(t, r), choose(t, plain)
			moved := travelling(r, p.Shares)
			switch {
			case r.Last != nil && moved > 0:
				t.Fatalf("seed %d: the return to %v moves %v", seed, hosts, moved)
			case moved > travelling(r, unordered.Shares):
				t.Fatalf("seed %d: %v in the order %v move more than in their own", seed, hosts, p.Ranks())
			case slices.Index(p.Ranks(), 0) > 0 || !sameRanks(p.Ranks(), unordered.Ranks()) || p.Context != unordered.Context:
				t.Fatalf("seed %d: %+v has become %+v", seed, unordered.Layout, p.Layout)
			}
			d.fetch(r, p)
			last[key] = &p.Layout
		}
	}
}

func TestANarrowPlanHasTheSameShares(t *testing.T) {
	r := Request{Shape: mistral, Nodes: boards(5, 8*gib, gigabit), Split: Auto, Context: 4096}
	p := newPlanner(r)
	wide := p.complete(p.assess(Layout{Stages: [][]int{{4}, {1, 3}}, Weights: []float64{1, 2, 3, 4, 5}}))
	narrow, ranks := wide.Narrow()
	r.Nodes = Pick(r.Nodes, ranks)
	p = newPlanner(r)
	if !slices.Equal(ranks, []int{0, 4, 1, 3}) || !reflect.DeepEqual(p.complete(p.assess(narrow.Layout)).Shares, narrow.Shares) {
		t.Errorf("ranks %v have the layout %+v", ranks, narrow.Layout)
	}
}
