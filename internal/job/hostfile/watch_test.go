package hostfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestOnlySettledEditsArePassedOn(t *testing.T) {
	// A letter is a look at those contents, and a capital one that was asked for.
	// The file is missing at "-", and open for writing at "w".
	for looks, want := range map[string]string{
		"aaaaaaaa":                      "a",
		"aaabcdddd":                     "ad",
		"aaa-bbaaaa":                    "a",
		"aaa------aaa":                  "a-a",
		"aaaAaaBbbb":                    "aab",
		"aaawwwwwwwwbbb":                "ab",
		strings.Repeat("w", 99) + "bbb": "wb",
	} {
		var e edits
		got := ""
		for _, r := range looks {
			name := strings.ToLower(string(r))
			seen := look{data: []byte(name)}
			if err := map[string]error{"-": fs.ErrNotExist, "w": errWriter}[name]; err != nil {
				seen = look{err: err}
			}
			if e.settled(seen, name != string(r)) {
				got += name
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", looks, got, want)
		}
	}
}

func TestWatch(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hosts")
	ctx, cancel := context.WithCancel(t.Context())
	now, answers := make(chan struct{}), make(chan string, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		Watch(ctx, path, now, func(list List, asked bool, err error) {
			if asked {
				answers <- fmt.Sprint(list.Hosts, err)
			}
		})
	})
	after := func(err error, want string) {
		t.Helper()
		now <- struct{}{}
		if got := <-answers; err != nil || !strings.Contains(got, want) {
			t.Errorf("got %s after %v, want %s", got, err, want)
		}
	}
	after(nil, "host file "+path+": no such file")
	after(syscall.Mkfifo(path, 0o600), "not a plain file")
	after(errors.Join(os.Remove(path), os.WriteFile(path, nil, 0o600)), "no host is named")
	f, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err = f.WriteString("node1"); runtime.GOOS == "linux" && errors.Is(lookAt(path, look{}).err, errWriter) {
		after(err, "open for writing")
	} else {
		t.Log("this file system does not tell of writers")
	}
	_, err = f.WriteString("2:3\n")
	after(errors.Join(err, f.Close()), "[{node12  0 3 0}] <nil>")
}
