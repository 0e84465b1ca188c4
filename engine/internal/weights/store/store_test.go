package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/interval"
)

const id = "0123456789abcdef"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, root string) *Folder {
	t.Helper()
	f, err := Open(t.Context(), root, id, "tiny")
	must(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func put(t *testing.T, f *Folder, tensor int, content string) Entry {
	t.Helper()
	e := Entry{Range: Range{tensor, interval.Range{Lo: 16, Hi: 32}, interval.Range{Hi: 256}}}
	must(t, f.Put(func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}, func(sum uint64) (string, error) {
		e.Sum = sum
		return e.Name(), nil
	}))
	return e
}

// If this changes, so must the version. The checksum is xxhsum's for "abc".
func TestTheFormatStaysAsDocumented(t *testing.T) {
	root := t.TempDir()
	put(t, open(t, root), 7, "abc")
	got, err := os.ReadFile(filepath.Join(root, "weights-v1", id, "t7_r16-32_c0-256_44bc2cf5ad770999"))
	if string(got) != "abc" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFileAppearsWholeOrNotAtAll(t *testing.T) {
	f, refusal := open(t, t.TempDir()), errors.New("refused")
	err := f.Put(func(w io.Writer) error {
		_, err := io.WriteString(w, "abc")
		return err
	}, func(uint64) (string, error) { return "refused", refusal })
	if files, _ := os.ReadDir(f.dir); !errors.Is(err, refusal) || len(files) != 1 {
		t.Errorf("got %v, and the files %v", err, files)
	}
}

func TestOnlyAbandonedDraftsAreSwept(t *testing.T) {
	root := t.TempDir()
	first := open(t, root)
	own, foreign := first.Path(draftPrefix()+"1"), first.Path("draft-0000000000000000-1")
	must(t, errors.Join(os.WriteFile(own, nil, 0o600), os.WriteFile(foreign, nil, 0o600)))
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	must(t, errors.Join(open(t, root).Close(), first.Close()))
	if !exists(own) {
		t.Error("the draft of a running job is gone")
	}
	open(t, root)
	if exists(own) || !exists(foreign) {
		t.Errorf("this host's draft is there: %t; another's: %t", exists(own), exists(foreign))
	}
}

func TestManyFilesTakeFewDescriptors(t *testing.T) {
	f := open(t, t.TempDir())
	got := make([]byte, 3)
	for i := range 3 * maxOpen {
		must(t, f.ReadAt(put(t, f, i, fmt.Sprintf("%04d", i)).Name(), got, 1))
		if string(got) != fmt.Sprintf("%03d", i) || len(f.reading) > maxOpen {
			t.Fatalf("file %d has %q, with %d open", i, got, len(f.reading))
		}
	}
	if err := f.ReadAt("gone", got, 0); err == nil || !strings.Contains(err.Error(), "changed while in use") {
		t.Errorf("got %v", err)
	}
}

func TestAFullDiskIsExplained(t *testing.T) {
	f := open(t, t.TempDir())
	must(t, f.CheckRoom(1))
	for _, err := range []error{f.CheckRoom(1 << 60), explain(f.root, &os.PathError{Err: unix.ENOSPC}), explain(f.root, unix.EDQUOT)} {
		if err == nil || !strings.Contains(err.Error(), f.root) || !strings.Contains(err.Error(), "goclust cache prune") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSumsOutliveATornRecord(t *testing.T) {
	f := open(t, t.TempDir())
	for tensor := range 2 {
		s := f.Sums(1)
		s.Set(Range{Tensor: tensor}, dtype.F16, uint64(10+tensor))
		_, _ = s.log.WriteString("torn")
		s.Close()
	}
	s, other := f.Sums(1), f.Sums(2)
	defer s.Close()
	defer other.Close()
	first, _ := s.Get(Range{}, dtype.F16)
	second, _ := s.Get(Range{Tensor: 1}, dtype.F16)
	_, asOtherType := s.Get(Range{}, dtype.Q4_0)
	_, ofOtherFile := other.Get(Range{}, dtype.F16)
	if first != 10 || second != 11 || asOtherType || ofOtherFile {
		t.Errorf("got %d, %d, %t, %t", first, second, asOtherType, ofOtherFile)
	}
}

func TestPrune(t *testing.T) {
	root := t.TempDir()
	f := open(t, root)
	old, reused := put(t, f, 0, "old"), put(t, f, 1, "used again")
	for _, name := range []string{old.Name(), reused.Name(), nameFile} {
		must(t, os.Chtimes(f.Path(name), time.Time{}, time.Now().Add(-48*time.Hour)))
	}
	f.Intact(reused.Name(), reused.Sum, nil)
	outside := filepath.Join(t.TempDir(), "outside")
	must(t, errors.Join(os.WriteFile(outside, nil, 0o600), os.Mkdir(filepath.Join(root, version, "mine"), 0o700)))

	step := func(unused time.Duration, want string) {
		t.Helper()
		freed, busy, err := Prune(root, id, unused)
		must(t, err)
		left, err := List(root)
		must(t, err)
		got := fmt.Sprint(freed, busy)
		for _, m := range left {
			got += fmt.Sprintf(", %s %d %t", m.Name, m.Bytes, m.Busy)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	step(0, "0 true, tiny 17 true")
	must(t, f.Close())
	step(24*time.Hour, "3 false, tiny 14 false")
	must(t, os.Symlink(filepath.Dir(outside), f.Path("link")))
	step(0, fmt.Sprint(14+len(filepath.Dir(outside)), false))
	if _, _, err := Prune(root, "mine", 0); err == nil {
		t.Error("a folder that is no model's was pruned")
	}
	if left, _ := os.ReadDir(filepath.Join(root, version)); len(left) != 1 {
		t.Errorf("%v are left", left)
	}
	_, err := os.Stat(outside)
	must(t, err)
}

func FuzzEntryName(f *testing.F) {
	for _, name := range []string{"t7_r16-32_c0-256_44bc2cf5ad770999", "t-1_r0-1_c0-1_0000000000000000", "t7_r16-32_c0-256_44bc2cf5ad770999 copy"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if e, ok := parseEntry(name); ok && (e.Name() != name || e.Tensor < 0 || e.Rows.Len() < 1 || e.Cols.Len() < 1) {
			t.Errorf("%q reads as %+v", name, e)
		}
	})
}
