package status

import (
	"os"
	"slices"
	"strings"
)

// address is in the abstract namespace, where a socket has no file and ends with
// its process, however that ends.
func address(name string) string { return "@" + name }

func sockets() (names []string, err error) {
	table, err := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if _, name, abstract := strings.Cut(line, " @"); abstract {
			names = append(names, strings.TrimSpace(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err // connections repeat their listener's name
}

func sweep(string, error) {}
