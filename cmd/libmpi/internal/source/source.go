// Package source finds where in the program's source a call was made.
package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// patience is how long reports wait for a file. Heartbeats may be held up meanwhile.
const patience = time.Second

var (
	mu     sync.Mutex
	places = map[uintptr]*place{}
	// reading counts the places that are being looked up, the first of them since then.
	reading int
	since   time.Time
)

type place struct {
	found chan struct{}
	text  string
}

// OfCall returns the place of the call that returns to address. That is "solve.c:41" if its file has
// debugging information, else "solve+0x1f in libsolve.so", else "libsolve.so+0x2e1f". If
// the file is too slow to read, it is the bare address until then.
func OfCall(address uintptr) string {
	p, deadline := lookUp(address)
	select {
	case <-p.found:
		return p.text
	default:
	}
	select {
	case <-p.found:
		return p.text
	case <-time.After(time.Until(deadline)):
		return fmt.Sprintf("%#x", address)
	}
}

func lookUp(address uintptr) (p *place, deadline time.Time) {
	mu.Lock()
	defer mu.Unlock()
	if p = places[address]; p == nil {
		p = &place{found: make(chan struct{})}
		places[address] = p
		if reading == 0 {
			since = time.Now()
		}
		reading++
		go func() {
			p.text = describe(uint64(address))
			mu.Lock()
			defer mu.Unlock()
			reading--
			close(p.found)
		}()
	}
	return p, since.Add(patience)
}

func describe(address uint64) string {
	maps, _ := os.ReadFile("/proc/self/maps")
	path, offset, found := mappedAt(string(maps), address)
	if !found {
		return fmt.Sprintf("%#x", address)
	}
	name := filepath.Base(strings.TrimSuffix(path, " (deleted)"))
	if program, _ := os.Readlink("/proc/self/exe"); path == program {
		path = "/proc/self/exe" // which outlasts a new build
	}
	return describeIn(path, name, offset)
}

// mappedAt returns the file that an address shows, and the offset there.
func mappedAt(maps string, address uint64) (path string, offset uint64, found bool) {
	for line := range strings.Lines(maps) {
		var start, end uint64
		var access string
		_, err := fmt.Sscanf(line, "%x-%x %s %x", &start, &end, &access, &offset)
		if root := strings.IndexByte(line, '/'); err == nil && root >= 0 && start <= address && address < end {
			return strings.TrimSuffix(line[root:], "\n"), offset + address - start, true
		}
	}
	return "", 0, false
}
