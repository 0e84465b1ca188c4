package stall

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// shown bounds each list in a sentence, and the lines of a report.
const shown = 16

// String returns the verdict, and under it a line for each finding.
func (r Report) String() string {
	lines := []string{r.Verdict}
	count := make(map[State]int)
	for _, f := range r.Findings {
		count[f.State]++
		if count[f.State] <= shown {
			lines = append(lines, f.Text)
		}
	}
	if hidden := len(r.Findings) + 1 - len(lines); hidden > 0 {
		lines = append(lines, fmt.Sprintf(`and %d more, which "goclust status --json" lists`, hidden))
	}
	return strings.Join(lines, "\n  ")
}

// Advice says how a program might avoid the stall.
func (r Report) Advice() string {
	if r.deadlockedOnLock() {
		return lockAdvice
	}
	if slices.ContainsFunc(r.Findings, func(f Finding) bool { return strings.HasPrefix(f.Call, "MPI") }) {
		return r.adviceForMPI()
	}
	closing := slices.ContainsFunc(r.Findings, func(f Finding) bool { return strings.HasPrefix(f.Call, "Close #") })
	switch {
	case len(r.Deadlock) == 0:
		return "if the wait is expected, make it under ranks.Idle or raise GOCLUST_STALL_AFTER"
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.otherTag != "" }):
		return "give each receive the tag of its send, or AnyTag"
	case closing:
		return "a rank that ends early, as after an error, must call Revoke before Close"
	}
	return "make the same collective calls in the same order on every rank, and exchange messages with SendRecv or StartSend"
}

func (r Report) adviceForMPI() string {
	switch {
	case len(r.Deadlock) == 0:
		return "if the wait is expected, raise GOCLUST_STALL_AFTER"
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.otherTag != "" }):
		return "give each receive the tag of its send, or MPI_ANY_TAG"
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return strings.HasPrefix(f.Call, "MPI_Finalize") }):
		return "a rank that ends early, as after an error, must call MPI_Abort and not MPI_Finalize"
	}
	return "make the same collective calls in the same order on every rank, and exchange messages with MPI_Sendrecv or MPI_Isend"
}

// Name returns a rank's name for people.
func Name(rank int, host string) string { return fmt.Sprintf("rank %d (%s)", rank, host) }

// names returns "rank 2 (node3)" or "ranks 0-5, 9 (node1, node2)", for ranks in order.
func (j job) names(ranks []int) string {
	if len(ranks) == 1 {
		return Name(ranks[0], j[ranks[0]].Host)
	}
	var runs, hosts []string
	for i, rank := range ranks {
		if host := j[rank].Host; !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
		if i == 0 || ranks[i-1] != rank-1 {
			runs = append(runs, strconv.Itoa(rank))
		} else if i == len(ranks)-1 || ranks[i+1] != rank+1 {
			runs[len(runs)-1] += "-" + strconv.Itoa(rank)
		}
	}
	return fmt.Sprintf("ranks %s (%s)", List(runs), List(hosts))
}

// List joins items with commas, and only counts those beyond the first few.
func List(items []string) string {
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// verb picks the form that suits a number of ranks.
func verb(ranks []int, one, many string) string {
	if len(ranks) == 1 {
		return one
	}
	return many
}

func (j job) sentence(f *Finding) string {
	text := j.names(f.Ranks)
	switch f.State {
	case Gone:
		return f.cause
	case Silent:
		return text + " did not answer: frozen, cut off or short of memory"
	case Unknown:
		return text + " could not be asked, since the rank that passes questions on does not answer"
	case Running:
		text += verb(f.Ranks, " is running", " are running")
		if len(f.Recent) == 0 {
			return text + ", with no call made yet"
		}
	case Idle:
		text += verb(f.Ranks, " has been idle ", " have been idle ") + j.wait(f)
	case Waiting:
		text += verb(f.Ranks, " has waited ", " have waited ") + j.wait(f)
	}
	if f.otherTag != "" {
		text += "; what has come instead has tag " + f.otherTag
	}
	const calls = 3
	if len(f.Recent) > 0 {
		text += "; last calls: " + strings.Join(f.Recent[max(0, len(f.Recent)-calls):], ", ")
	}
	return text
}

func (j job) wait(f *Finding) string {
	age := time.Duration(f.Seconds * float64(time.Second))
	text := fmt.Sprintf("%v in %s", cmp.Or(age.Truncate(time.Second), age.Round(10*time.Millisecond)), f.Call)
	if f.Site != "" {
		text += " at " + f.Site
	}
	switch {
	case f.anyOf:
		return text + " for any rank"
	case len(f.For) > 0:
		return text + " for " + j.names(f.For)
	}
	return text
}

func (j job) verdict(r Report) string {
	if len(r.Deadlock) > 0 {
		return "deadlock: " + j.chain(r.Deadlock) + j.absence(r.Findings, "; ")
	}
	var waiting *Finding
	for i, f := range r.Findings {
		if f.State == Silent {
			return f.Text
		}
		if f.State == Waiting && (waiting == nil || f.Seconds > waiting.Seconds) {
			waiting = &r.Findings[i]
		}
	}
	if waiting == nil {
		return "no rank is held up"
	}
	return cmp.Or(j.absence(r.Findings, ""), j.blame(waiting, r.Findings))
}

// absence names those that the longest wait in a collective is for, after a prefix.
func (j job) absence(findings []Finding, prefix string) (text string) {
	longest := -1.0
	for _, f := range findings {
		if f.State == Waiting && f.Absent && f.Seconds > longest {
			longest, text = f.Seconds, prefix+j.names(f.For)+" never entered "+awaited(f.Call)
		}
	}
	return text
}

// awaited returns the collective of a call such as "MPI_Wait on MPI_Ibarrier #3".
func awaited(call string) string {
	if _, rest, _ := strings.Cut(call, " "); strings.HasPrefix(rest, "on ") {
		return rest[len("on "):]
	}
	return call
}

// blame follows a wait from rank to rank, to the last that waits.
func (j job) blame(f *Finding, findings []Finding) string {
	for range findings {
		next := slices.IndexFunc(findings, func(other Finding) bool {
			return other.State == Waiting && len(f.For) > 0 && slices.Contains(other.Ranks, f.For[0])
		})
		if next < 0 {
			break
		}
		f = &findings[next]
	}
	whom := "any rank"
	if len(f.For) > 0 {
		whom = j.names(f.For)
	} else if !f.anyOf {
		whom = "the others"
	}
	return fmt.Sprintf("%s %s for %s in %s", j.names(f.Ranks), verb(f.Ranks, "waits", "wait"), whom, f.Call)
}

func (j job) chain(cycle []int) string {
	first := j.names(cycle[:1])
	if len(cycle) == 1 {
		return first + " waits for itself"
	}
	var links []string
	for _, rank := range cycle[1:min(len(cycle), shown)] {
		links = append(links, j.names([]int{rank}))
	}
	if len(cycle) > shown {
		first = fmt.Sprintf("%d more in turn, the last of which waits for %s", len(cycle)-shown, first)
	}
	return j.names(cycle[:1]) + " waits for " + strings.Join(append(links, first), ", which waits for ")
}
