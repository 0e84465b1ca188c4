package rankfiles

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestRanksMayOutnumberOpenFiles(t *testing.T) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) })

	const size = 500
	dir := t.TempDir()
	folder, err := Create(dir, size)
	if err != nil {
		t.Fatal(err)
	}
	streams := map[string]*Stream{"out": folder.Stdout, "err": folder.Stderr}
	for i := range 2 * size {
		for suffix, stream := range streams {
			if err := stream.Write(i%size, fmt.Append(nil, suffix, i)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := folder.Close(); err != nil {
		t.Fatal(err)
	}
	folder.RemoveIfEmpty()
	for rank := range size {
		for suffix := range streams {
			got, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("rank-%d.%s", rank, suffix)))
			if want := fmt.Sprint(suffix, rank, suffix, rank+size); string(got) != want {
				t.Fatalf("got %q and %v, want %q", got, err, want)
			}
		}
	}
}
