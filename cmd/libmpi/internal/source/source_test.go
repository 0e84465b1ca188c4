//go:build mpi

package source

import (
	"strings"
	"testing"
)

const maps = `1000-2000 r-xp 00004000 08:01 77    /opt/my app/solve (deleted)
2000-3000 rw-p 00000000 00:00 0     [heap]
`

func TestMappedAt(t *testing.T) {
	if path, offset, found := mappedAt(maps, 0x1010); !found || path != "/opt/my app/solve (deleted)" || offset != 0x4010 {
		t.Errorf("it gives %q, %#x, %v", path, offset, found)
	}
	if path, _, found := mappedAt(maps, 0x2000); found {
		t.Errorf("the heap is in %q", path)
	}
}

func FuzzMappedAt(f *testing.F) {
	f.Add(maps, uint64(0x1010))
	f.Fuzz(func(t *testing.T, maps string, address uint64) {
		if path, _, found := mappedAt(maps, address); found && (path[0] != '/' || !strings.Contains(maps, path)) {
			t.Errorf("it gives %q", path)
		}
	})
}

func TestPlacesWithNoBinary(t *testing.T) {
	if got := OfCall(16); got != "0x10" {
		t.Errorf("an address in no file is at %q", got)
	}
	if got := describeIn("source.go", "solve", 16); got != "solve+0x10" {
		t.Errorf("an offset in a file that is no binary is at %q", got)
	}
}
