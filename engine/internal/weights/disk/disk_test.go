package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlySharedHoldsGoTogether(t *testing.T) {
	for _, first := range []Hold{Alone, Shared} {
		for _, second := range []Hold{Alone, Shared} {
			path := filepath.Join(t.TempDir(), "lock")
			gets := func(hold Hold) bool {
				lock, err := TryLock(path, hold, 0o600)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { lock.Close() })
				return lock != nil
			}
			if !gets(first) || gets(second) != (first == Shared && second == Shared) {
				t.Errorf("holds %v and then %v are granted wrongly", first, second)
			}
		}
	}
}

func TestAReplacedFileIsNotInPlace(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if !InPlace(file) || os.Remove(file.Name()) != nil || InPlace(file) || os.WriteFile(file.Name(), nil, 0o600) != nil || InPlace(file) {
		t.Error("the file is not followed as it is removed and replaced")
	}
}
