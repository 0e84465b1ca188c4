package bootstrap

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// install has a local shell, whose cache is under home, run testdata/agent. It
// returns what that says, and whether it had to be copied.
func install(t *testing.T, home string) (said string, copied bool) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var shelf BinaryCache
	defer shelf.Close()
	agent, err := shelf.Pick("testdata/agent", "", nil)
	must(err)
	in, stdout, err := os.Pipe()
	must(err)
	stdin, out, err := os.Pipe()
	must(err)
	conn, nonce := protocol.Pipes{In: in, Out: out}, Nonce()
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", Command(nonce))
	shell.Stdin, shell.Stdout, shell.Env = stdin, stdout, []string{"XDG_CACHE_HOME=" + home, "TMPDIR=" + t.TempDir()}
	must(shell.Start())
	protocol.Pipes{In: stdin, Out: stdout}.Close()
	defer conn.Close()
	d := NewDialogue(conn, nonce, time.Minute, io.Discard)
	_, err = d.Platform()
	must(err)
	must(d.Install(agent, func() { copied = true }))
	said, err = d.await("agent: ")
	must(err)
	must(shell.Wait())
	return said, copied
}

// The first release wrote testdata/stored. Never write it again: a new format gets
// a new sample beside it.
func TestStoredCopyStillRuns(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(filepath.Join(home, "goclust"), os.DirFS("testdata/stored")); err != nil {
		t.Fatal(err)
	}
	if said, copied := install(t, home); said != "running" || copied {
		t.Errorf("it said %q, and copied is %v", said, copied)
	}
}
