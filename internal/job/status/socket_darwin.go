package status

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// address is in the user's own temporary folder, since macOS has no sockets
// without files.
func address(name string) string { return filepath.Join(os.TempDir(), name) }

func sockets() (names []string, err error) {
	entries, err := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if entry.Type() == os.ModeSocket {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// sweep removes the socket of a rank that was killed, as dialling it has shown.
func sweep(addr string, err error) {
	if errors.Is(err, unix.ECONNREFUSED) {
		os.Remove(addr)
	}
}
