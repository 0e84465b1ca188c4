package pmi

import (
	"fmt"
	"strings"
)

// Mapping returns the value of PMI_process_mapping for hosts with these numbers of
// consecutive ranks. It is "" if that would be too long, and MPICH then compares host names.
func Mapping(counts []int) string {
	var text strings.Builder
	text.WriteString("(vector")
	for first, next := 0, 0; first < len(counts); first = next {
		for next < len(counts) && counts[next] == counts[first] {
			next++
		}
		fmt.Fprintf(&text, ",(%d,%d,%d)", first, next-first, counts[first])
	}
	text.WriteString(")")
	if text.Len() >= maxValue {
		return ""
	}
	return text.String()
}
