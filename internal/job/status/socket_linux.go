package status

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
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

func peerUser(fd int) int {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return -1
	}
	return int(cred.Uid)
}
