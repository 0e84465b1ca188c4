package hosts

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/ranks"
)

// ranksOf reads "0:a:working 1:b:lost".
func ranksOf(text string, now time.Time) (all []engine.RankState) {
	for word := range strings.FieldsSeq(text) {
		parts := strings.Split(word, ":")
		rank, _ := strconv.Atoi(parts[0])
		all = append(all, engine.RankState{Member: ranks.Member{Rank: rank, Host: parts[1]}, State: parts[2], Since: now})
	}
	return all
}

// listOf reads "a:running:0,1 b:lost:", and after a third colon a reason.
func listOf(text string, now time.Time) (list launchrpc.Hosts) {
	for word := range strings.FieldsSeq(text) {
		parts := strings.Split(word+":", ":")
		h := launchrpc.Host{Name: parts[0], State: parts[1], Why: parts[3], Since: now}
		for number := range strings.FieldsSeq(strings.ReplaceAll(parts[2], ",", " ")) {
			rank, _ := strconv.Atoi(number)
			h.Ranks = append(h.Ranks, rank)
		}
		list.Hosts = append(list.Hosts, h)
	}
	return list
}

// summary gives each host's state, its losses and returns, and a ? if it is awaited.
func summary(v View) string {
	var words []string
	for _, h := range v.Hosts {
		word := fmt.Sprintf("%s:%s", h.Name, h.State)
		if h.Losses > 0 {
			word += fmt.Sprintf("-%d+%d", h.Losses, h.Returns)
		}
		words = append(words, word+strings.Repeat("?", strings.Count(strings.Join(v.Awaited, " "), h.Name)))
	}
	return strings.Join(words, " ")
}

func TestStatesOfHosts(t *testing.T) {
	const a, listed = "0:a:working ", "a:running:0 "
	for name, c := range map[string]struct {
		steps  [][3]string // the ranks, the launcher's list, and what follows
		events string
	}{
		"a reboot": {[][3]string{
			{a + "1:b:working", listed + "b:running:1", "a:working b:working"},
			{a + "1:b:silent", listed + "b:running:1", "a:working b:silent"},
			{a + "1:b:lost", listed + "b:running:1", "a:working b:lost-1+0?"},
			{a + "1:b:lost", listed + "b:lost:", "a:working b:lost-1+0?"},
			{a + "1:b:lost", listed + "b:returning:", "a:working b:returning-1+0?"},
			{a + "1:b:lost", listed + "b:running:2", "a:working b:returning-1+0?"},
			{a + "2:b:loading 1:b:lost", listed + "b:running:2", "a:working b:loading-1+1"},
			{a + "2:b:working 1:b:lost", listed + "b:running:2", "a:working b:working-1+1"},
		}, "rank 1 fell silent, rank 1 was lost"},
		"off at the start": {[][3]string{
			{"0:a:loading", "", "a:loading"},
			{a, listed + "b:lost:", "a:working b:lost?"},
			{a + "1:b:idle", listed + "b:returning:", "a:working b:idle?"},
		}, ""},
		"removed": {[][3]string{
			{a + "1:b:working", listed + "b:leaving:1", "a:working b:leaving"},
			{a + "1:b:left", listed + "b:leaving:1", "a:working b:leaving"},
			{a + "1:b:left", listed, "a:working"},
		}, ""},
		"removed while frozen": {[][3]string{
			{a + "1:b:silent", listed + "b:leaving:1", "a:working b:silent"},
			{a + "1:b:silent", listed, "a:working b:silent"},
			{a + "1:b:lost", listed, "a:working"},
			{a + "1:b:lost", listed, "a:working"},
		}, "rank 1 fell silent, rank 1 was lost"},
		"no launcher": {[][3]string{
			{"0:z:working 1:c:silent 2:b:working", "", "z:working b:working c:silent"},
			{"0:z:working 1:c:working 2:b:leaving", "", "z:working b:leaving c:working"},
			{"0:z:working 2:b:left 1:c:lost", "", "z:working c:lost-1+0"},
			{"0:z:working 2:b:left 1:c:lost", "", "z:working c:lost-1+0"},
			{"0:z:working 2:b:left 1:c:lost 3:c:lost", "", "z:working c:lost-2+1"},
		}, "rank 1 fell silent, rank 1 answers again, rank 2 is handing over, rank 2 left, rank 1 was lost, rank 3 joined, rank 3 was lost"},
		"several ranks on a host": {[][3]string{
			{a + "1:a:idle 2:a:silent", "a:running:0,1,2", "a:silent"},
			{a + "1:a:idle 2:a:lost", "a:running:0,1,2", "a:working-1+0?"},
			{a + "1:a:idle 2:a:lost", "a:running:0,1:killed", "a:working-1+0?"},
			{a + "1:a:idle 3:a:idle 2:a:lost", "a:running:0,1,3", "a:working-1+1"},
		}, "rank 2 fell silent, rank 2 was lost"},
	} {
		var v View
		for i, step := range c.steps {
			before, now := v, time.Unix(int64(1+i), 0)
			v = v.Next(ranksOf(step[0], now), listOf(step[1], now), now)
			if got := summary(v); got != step[2] {
				t.Errorf("%s, step %d: got %s, want %s", name, i, got, step[2])
			}
			for _, h := range v.Hosts {
				if old, _ := before.find(h.Name); h.Since.Equal(now) == (old.State == h.State) {
					t.Errorf("%s, step %d: %+v follows %+v", name, i, h, old)
				}
			}
		}
		var texts []string
		for _, e := range v.Events {
			texts = append(texts, e.Text)
		}
		if got := strings.Join(texts, ", "); got != c.events {
			t.Errorf("%s: the events are %s", name, got)
		}
	}
}

func TestAViewStaysSmall(t *testing.T) {
	const rounds, mostGone = 500, 64
	var v View
	var gone []string
	var list launchrpc.Hosts
	for round := 1; round <= rounds; round++ {
		now, rank := time.Unix(int64(round), 0), fmt.Sprintf("%d:visitor%d:", round, round)
		list.Events = append(list.Events[max(0, len(list.Events)+1-launchrpc.MaxEvents):], launchrpc.Event{ID: round, At: now, Text: "news"})
		v = v.Next(ranksOf("0:a:working "+rank+"working "+strings.Join(gone, " "), now), list, now)
		gone = append(gone[max(0, len(gone)+1-mostGone):], rank+"lost")
		v = v.Next(ranksOf("0:a:working "+strings.Join(gone, " "), now), list, now)
	}
	if len(v.Hosts) != 1+mostGone || len(v.ranks) != 1+mostGone || len(v.launched) > 1+mostGone || len(v.Events) != mostEvents || v.Arrived.Unix() != rounds {
		t.Errorf("got %+v", v)
	}
	if last := v.Events[mostEvents-4:]; last[0].Text == "news" || last[1].Text != "news" || last[2].Text != "rank 500 joined" {
		t.Errorf("the last events are %v", last)
	}
}
