package timeline

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/goclust/goclust/internal/messaging/trace"
	"github.com/goclust/goclust/internal/sys/plural"
)

// summary is a file's "otherData". Its times are in nanoseconds.
type summary struct {
	Version int       `json:"version"`
	Calls   []siteRow `json:"calls"`
	Spans   []siteRow `json:"spans"`
	Ranks   []rankRow `json:"ranks"`
	Dropped int64     `json:"dropped_events"`
	Notes   []string  `json:"notes"`
}

// summaryVersion changes when a field does.
const summaryVersion = 1

// siteRow sums over all ranks.
type siteRow struct {
	Name  string `json:"name"`
	Line  string `json:"line"`
	Count int64  `json:"count"`
	Bytes int64  `json:"bytes"`
	Time  int64  `json:"ns"`
}

type rankRow struct {
	Rank      int    `json:"rank"`
	Host      string `json:"host"`
	InCalls   int64  `json:"in_calls_ns"`
	WaitedFor int64  `json:"waited_for_ns"`
	MostAt    string `json:"waited_for_most_at,omitempty"`
	Doubt     int64  `json:"clock_error_ns"`

	name   string
	caused map[*siteTotal]int64
}

func (pic *picture) summary() summary {
	s := summary{Version: summaryVersion, Ranks: pic.rankRows(), Dropped: pic.dropped, Notes: pic.notes()}
	for _, t := range pic.totals {
		row := siteRow{t.Name, t.Line, t.Calls, t.Bytes, t.Time}
		switch {
		case t.Total == trace.Total{}:
		case t.Span:
			s.Spans = append(s.Spans, row)
		default:
			s.Calls = append(s.Calls, row)
		}
	}
	sortByTime(s.Calls)
	sortByTime(s.Spans)
	return s
}

func sortByTime(rows []siteRow) {
	slices.SortFunc(rows, func(a, b siteRow) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Line, b.Line))
	})
}

// rankRows sums over the lives of each rank.
func (pic *picture) rankRows() (rows []rankRow) {
	for _, l := range pic.lives {
		if len(rows) == 0 || rows[len(rows)-1].name != l.name() {
			rows = append(rows, rankRow{Rank: l.Rank, Host: l.Host, name: l.name(), caused: make(map[*siteTotal]int64)})
		}
		row := &rows[len(rows)-1]
		row.InCalls += l.inside
		row.Doubt = max(row.Doubt, l.moment(l.from).doubt(), l.moment(l.until).doubt())
		for where, waited := range l.caused {
			row.WaitedFor += waited
			row.caused[where] += waited
		}
	}
	for i, row := range rows {
		var most int64
		for where, waited := range row.caused {
			if waited > most {
				most, rows[i].MostAt = waited, where.Name+" at "+where.Line
			}
		}
	}
	return rows
}

// byName sums the rows of each name.
func byName(rows []siteRow) []siteRow {
	sums := make(map[string]siteRow)
	for _, row := range rows {
		sum := sums[row.Name]
		sums[row.Name] = siteRow{Name: row.Name, Count: sum.Count + row.Count, Bytes: sum.Bytes + row.Bytes, Time: sum.Time + row.Time}
	}
	rows = slices.Collect(maps.Values(sums))
	sortByTime(rows)
	return rows
}

// The most rows of a table. The file has them all.
const (
	maxSiteRows = 12
	maxRankRows = 5
)

// summarize returns the summary for people. fate is what became of the file.
func (pic *picture) summarize(fate string) string {
	s := pic.summary()
	var text strings.Builder
	fmt.Fprintf(&text, "goclust: the trace of %s over %s %s. Times are summed over the ranks.\n",
		plural.Of(len(s.Ranks), "rank"), duration(pic.end-pic.start), fate)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	pic.printSites(table, "Call", byName(s.Calls), true)
	pic.printSites(table, "Line", s.Calls, true)
	pic.printSites(table, "Span", byName(s.Spans), false)
	pic.printWaits(table, s.Ranks)
	table.Flush()
	if len(s.Notes) > 0 {
		text.WriteByte('\n')
	}
	for _, note := range s.Notes {
		fmt.Fprintln(&text, "goclust:", note)
	}
	return text.String()
}

func (pic *picture) printSites(out io.Writer, title string, rows []siteRow, withBytes bool) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(out, "\n%s\tTime\tShare\tCount", title)
	if withBytes {
		fmt.Fprint(out, "\tBytes")
	}
	for _, row := range rows[:min(len(rows), maxSiteRows)] {
		row.Name = printable(row.Name)
		if row.Line != "" {
			row.Name = row.Line + " " + row.Name
		}
		fmt.Fprintf(out, "\n%s\t%s\t%s\t%d", row.Name, duration(row.Time), pic.share(row.Time), row.Count)
		if withBytes {
			fmt.Fprint(out, "\t", humanize.IBytes(uint64(row.Bytes)))
		}
	}
	fmt.Fprintln(out)
	printMore(out, len(rows)-maxSiteRows)
}

// printable quotes a span's name if it would break the table, steer the terminal or not show.
func printable(name string) string {
	if name != "" && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) {
		return name
	}
	return strconv.Quote(name)
}

func (pic *picture) printWaits(out io.Writer, rows []rankRow) {
	if len(rows) < 2 {
		return
	}
	rows = slices.DeleteFunc(rows, func(row rankRow) bool { return row.WaitedFor == 0 })
	if len(rows) == 0 {
		fmt.Fprintln(out, "\nNo call that ended had to wait for a late rank.")
		return
	}
	slices.SortStableFunc(rows, func(a, b rankRow) int { return cmp.Compare(b.WaitedFor, a.WaitedFor) })
	fmt.Fprint(out, "\nThe others waited for\tTime\tShare\tMostly in\n")
	for _, row := range rows[:min(len(rows), maxRankRows)] {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", row.name, duration(row.WaitedFor), pic.share(row.WaitedFor), row.MostAt)
	}
	printMore(out, len(rows)-maxRankRows)
}

func printMore(out io.Writer, left int) {
	if left > 0 {
		fmt.Fprintf(out, "and %d more\n", left)
	}
}

// share is that of the time for which all ranks together were traced.
func (pic *picture) share(nanos int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(nanos)/float64(max(pic.rankTime, 1)))
}

// duration has three digits, or whole seconds.
func duration(nanos int64) string {
	unit := time.Nanosecond
	for unit < time.Second && time.Duration(nanos) >= 1000*unit {
		unit *= 10
	}
	return time.Duration(nanos).Round(unit).String()
}
