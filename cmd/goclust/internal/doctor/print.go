package doctor

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

const (
	mostPairsShown  = 28 // all those of eight hosts
	mostPlacesShown = 8
)

// Print writes the report for people, and for pasting into a bug report.
func (r *Report) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "HOST\tRANKS\tPLATFORM\tSYSTEM\tSIMD\tCORES\tLOAD\tMEMORY\tFREE\tFILES\tPROCESSES\tADDRESSES")
	for _, h := range r.Hosts {
		if h.Failure != "" {
			fmt.Fprintf(w, "%s\t%d\tfailed%s\n", h.Name, h.Ranks, strings.Repeat("\t-", 9))
			continue
		}
		fmt.Fprintf(w, "%s\t%d\t%s\t%s\t%s\t%d\t%.1f\t%s\t%s\t%s\t%s\t%s\n", h.Name, h.Ranks, h.Platform, h.System, h.Kernels, h.Cores, h.Load,
			bytesText(h.MemoryBytes), bytesText(h.AvailableBytes), limitText(h.MaxFiles), limitText(h.MaxProcesses), cmp.Or(strings.Join(h.Addrs, " "), "-"))
	}
	r.printGPUs(w)
	r.printRDMA(w)
	r.printPairs(w)
	fmt.Fprintln(w)
	for _, f := range r.Findings {
		kind := "warning"
		if f.Fatal {
			kind = "problem"
		}
		where := strings.Join(f.Where[:min(len(f.Where), mostPlacesShown)], ", ")
		if more := len(f.Where) - mostPlacesShown; more > 0 {
			where += fmt.Sprintf(" and %d more", more)
		}
		fmt.Fprintf(w, "%s: %s: %s\n   cure: %s\n", kind, where, f.What, f.Cure)
	}
	if len(r.Findings) == 0 {
		fmt.Fprintln(w, "Nothing is wrong.")
	}
	return w.Flush()
}

func (r *Report) printPairs(w io.Writer) {
	pairs := r.Pairs
	if len(pairs) == 0 {
		return
	}
	fmt.Fprintln(w)
	if len(pairs) > mostPairsShown {
		pairs = slices.SortedStableFunc(slices.Values(pairs), func(a, b Pair) int { return cmp.Compare(a.BytesPerSecond, b.BytesPerSecond) })
		fmt.Fprintf(w, "The slowest of %d pairs, whose median is %.0f MB/s; --json has them all.\n", len(pairs), pairs[len(pairs)/2].BytesPerSecond/1e6)
		pairs = pairs[:mostPairsShown]
	}
	fmt.Fprintln(w, "FROM\tTO\tLINK\tLATENCY\tBANDWIDTH")
	for _, p := range pairs {
		fmt.Fprintf(w, "%s\t%s\t%s\t%.1f us\t%.1f MB/s\n", p.From, p.To, p.Link, p.LatencyMicros, p.BytesPerSecond/1e6)
	}
}

func bytesText(n uint64) string {
	switch {
	case n == 0:
		return "-"
	case n < 1<<30:
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
}

func limitText(n uint64) string {
	if n == 0 {
		return "unlimited"
	}
	return strconv.FormatUint(n, 10)
}
