package server

import (
	"testing"
	"time"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

// spent is the milliseconds of each sample in which a rank computes, waits and is paused.
type spent [3]time.Duration

func totalsAfter(samples int, each ...spent) (totals []engine.RankStats) {
	unit := time.Duration(samples) * time.Millisecond
	for i, s := range each {
		totals = append(totals, engine.RankStats{Member: ranks.Member{Rank: 10 + i}, Compute: unit * s[0], Wait: unit * s[1], Paused: unit * s[2]})
	}
	return totals
}

func TestWhoIsSlowest(t *testing.T) {
	const nobody = -1
	for name, c := range map[string]struct {
		each []spent
		want int
	}{
		"level":                      {[]spent{{400, 90}, {405, 85}, {395, 95}}, nobody},
		"level behind a slow link":   {[]spent{{20, 470}, {60, 430}}, nobody},
		"idle":                       {[]spent{{}, {}}, nobody},
		"nearly idle":                {[]spent{{1, 10}, {10, 1}}, nobody},
		"alone":                      {[]spent{{500}}, nobody},
		"the only one with layers":   {[]spent{{0, 500}, {490}}, nobody},
		"all paused alike":           {[]spent{{90, 400, 390}, {90, 400, 400}}, nobody},
		"half as fast":               {[]spent{{240, 250}, {480, 10}, {240, 250}}, 11},
		"half as fast in few steps":  {[]spent{{80, 2}, {40, 42}}, 10},
		"paused in its own waits":    {[]spent{{60, 440}, {55, 445}, {50, 450, 400}}, 12},
		"the heavy stage":            {[]spent{{150, 350}, {490}, {150}}, 11},
		"slow beside an idle rank":   {[]spent{{200, 300}, {490, 10}, {}}, 11},
		"rank 0 paused between them": {[]spent{{80, 20, 400}, {80, 20}}, 10},
	} {
		var w window
		for samples := range 3 * windowSamples {
			w = w.with(totalsAfter(samples, c.each...))
		}
		got, found := w.slowest()
		if found != (c.want != nobody) || found && got.Rank != c.want || len(w) != windowSamples {
			t.Errorf("%s: got %v, %v from %d samples", name, got, found, len(w))
		}
	}
}

func TestTheSlowestIsForgotten(t *testing.T) {
	uneven := []spent{{100, 400}, {500}}
	w := window{}.with(totalsAfter(1, uneven...)).with(totalsAfter(9, uneven...))
	if _, found := w.slowest(); !found {
		t.Fatal("nobody is named")
	}
	rested, replaced := w, totalsAfter(10, uneven...)
	for range windowSamples {
		rested = rested.with(totalsAfter(9, uneven...))
	}
	replaced[1].Member.Rank++
	for name, after := range map[string]window{
		"a rest": rested, "a new plan": w.with(totalsAfter(5, uneven...)), "a new rank": w.with(replaced), "a loss": w.with(nil),
	} {
		if got, found := after.slowest(); found {
			t.Errorf("after %s, got %v", name, got)
		}
	}
}
