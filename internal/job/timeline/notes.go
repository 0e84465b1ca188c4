package timeline

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/messaging/trace"
	"github.com/goclust/goclust/internal/sys/plural"
)

// maxNotes is how many groups of ranks are told of.
const maxNotes = 8

// notes say what a trace lacks.
func (pic *picture) notes() (notes []string) {
	add := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if !pic.final {
		add("this trace was written while the job still ran")
	}
	jobs := pic.jobs()
	if len(jobs) > 1 {
		add("the job started %d times, and each rank's starts follow one another", len(jobs))
	}
	for i, lives := range jobs {
		start := ""
		if len(jobs) > 1 {
			start = fmt.Sprintf("in start %d, ", i+1)
		}
		if absent := absentFrom(lives); len(absent) > 0 && pic.final && pic.forgotten == 0 {
			add("%snothing came from %s, which ended too soon or could not reach the collector", start, ranks(absent))
		}
		for _, note := range pic.breaks(lives) {
			add("%s%s", start, note)
		}
	}
	if pic.forgotten > 0 {
		add("%s that ended earlier are in the totals alone", plural.Of(pic.forgotten, "rank"))
	}
	if pic.dropped > 0 {
		add("%d events are in the totals alone; the file has the first, the last and the longest", pic.dropped)
	}
	if !pic.causal {
		add("the hosts' clocks could not be matched so well that every receive ends after its send begins")
	}
	return notes
}

// jobs returns the lives of each start of the job, in order.
func (pic *picture) jobs() (jobs [][]*life) {
	index := make(map[uint64]int)
	for _, p := range pic.processes {
		if _, known := index[p.Job]; !known && p.until != 0 {
			index[p.Job], jobs = len(jobs), append(jobs, nil)
		}
	}
	for _, l := range pic.lives {
		jobs[index[l.Job]] = append(jobs[index[l.Job]], l)
	}
	return jobs
}

// absentFrom returns the founders of a job that have no life.
func absentFrom(lives []*life) (absent []int) {
	present := make(map[int]bool)
	for _, l := range lives {
		present[l.Rank] = true
	}
	for rank := range lives[0].Founders {
		if !present[rank] {
			absent = append(absent, rank)
		}
	}
	return absent
}

// breaks tells of the ranks that sent no last report, by what they were doing.
func (pic *picture) breaks(lives []*life) (notes []string) {
	type group struct {
		doing        string
		ranks        []int
		until, since int64
	}
	var groups []group
	for _, l := range lives {
		if !l.parted || l.whole {
			continue
		}
		doing, since := l.doing()
		i := slices.IndexFunc(groups, func(g group) bool { return g.doing == doing })
		if i < 0 {
			i, groups = len(groups), append(groups, group{doing: doing})
		}
		g := &groups[i]
		g.ranks, g.until, g.since = append(g.ranks, l.Rank), max(g.until, pic.time(l, l.until)), max(g.since, since)
	}
	for _, g := range groups[:min(len(groups), maxNotes)] {
		if g.since > 0 {
			g.doing += " for " + duration(g.since)
		}
		notes = append(notes, fmt.Sprintf("the trace of %s breaks off at %s, before Close: %s", ranks(g.ranks), duration(g.until), g.doing))
	}
	if len(groups) > maxNotes {
		notes = append(notes, "the traces of more ranks break off")
	}
	return notes
}

// doing describes the oldest call that l was last seen in, and how long that had taken.
func (l *life) doing() (string, int64) {
	for _, e := range l.open {
		if e.Role != trace.Blocking && e.Role != trace.Waiting {
			continue
		}
		site := l.sites[e.Site]
		return fmt.Sprintf("in %s at %s", site.Name, site.Line), e.End - e.Start
	}
	return "in no call", 0
}

// ranks returns "rank 2" or "ranks 0, 1, 9".
func ranks(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("rank ", numbers[0])
	}
	var texts []string
	for _, n := range numbers {
		texts = append(texts, strconv.Itoa(n))
	}
	return "ranks " + stall.List(texts)
}
