package console

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFloor(t *testing.T) {
	// A step is a rank's digit and what it writes, or its digit alone when it leaves.
	for name, c := range map[string]struct {
		steps []string
		want  string
	}{
		"an open line shows at once":      {[]string{"0to", "0ken"}, "token"},
		"others wait for its end":         {[]string{"0a", "1x\n", "0b"}, "ab"},
		"and then come before its next":   {[]string{"0a", "1x\n", "0b\nc"}, "ab\nx\nc"},
		"whole lines pass open ones":      {[]string{"0a", "1x", "2y\n", "0\n"}, "a\ny\nx"},
		"a last line is left as it is":    {[]string{"0a", "0", "1"}, "a"},
		"unless more follows":             {[]string{"0a", "1x", "1", "2y", "0"}, "a\nx\ny"},
		"a leaver frees only its own":     {[]string{"0a", "1", "2y\n"}, "a"},
		"a new holder has not left":       {[]string{"0a", "0", "1x", "2y\n"}, "a\nx"},
		"a waiter's pieces stay in order": {[]string{"0a", "1x", "1y\nz", "0\n", "1!"}, "a\nxy\nz!"},
	} {
		var out bytes.Buffer
		console := New(&out, Options{})
		for _, step := range c.steps {
			rank := int(step[0] - '0')
			if len(step) == 1 {
				console.Leave(rank)
			} else {
				console.Write(rank, []byte(step[1:]))
			}
		}
		if out.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, &out, c.want)
		}
	}
}

func TestAnyCuttingKeepsEachRanksLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var out bytes.Buffer
		console := New(&out, Options{Tag: true})
		var want, unsent, got [4]string
		for rank := range want {
			for range 10 {
				want[rank] += strings.Repeat(fmt.Sprint(rank), random.IntN(9)) + "\n"
			}
		}
		for unsent = want; unsent != [4]string{}; {
			rank := random.IntN(4)
			n := min(1+random.IntN(12), len(unsent[rank]))
			console.Write(rank, []byte(unsent[rank][:n]))
			unsent[rank] = unsent[rank][n:]
		}
		for line := range strings.Lines(out.String()) {
			got[line[1]-'0'] += line[len("[0] "):]
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		console := New(&out, Options{Patience: time.Second, Tag: true})
		after := func(d time.Duration, want string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			console.mu.Lock()
			defer console.mu.Unlock()
			if out.String() != want {
				t.Fatalf("got %q, want %q", &out, want)
			}
		}
		console.Write(0, []byte("> "))
		after(time.Hour, "[0] > ")
		console.Write(Launcher, []byte("note\n"))
		after(time.Second-1, "[0] > ")
		after(1, "[0] > \nnote\n")
		console.Write(0, []byte("more"))
		console.Flush(true)
		after(time.Hour, "[0] > \nnote\n[0] more\n")
	})
}

func TestHeldOutputIsBounded(t *testing.T) {
	var out bytes.Buffer
	console := New(&out, Options{})
	console.Write(0, []byte("open"))
	flood := bytes.Repeat([]byte("line\n"), maxHeld/5+1)
	console.Write(1, flood)
	if out.String() != "open\n"+string(flood) {
		t.Errorf("only %d bytes were written", out.Len())
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("full") }

func TestWriteErrorIsReportedOnce(t *testing.T) {
	reports := 0
	console := New(fullDisk{}, Options{OnError: func(error) { reports++ }})
	console.Write(0, []byte("a\n"))
	console.Write(0, []byte("b\n"))
	if reports != 1 {
		t.Errorf("got %d reports", reports)
	}
}
