//go:build cluster

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/test/internal/testbed"
)

// The README's commands run as written, with a tiny model under the large one's name.
func TestReadmeOnFourBoards(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)## On four boards.*?```sh\n(.*?)\n```").FindSubmatch(readme)
	if block == nil {
		t.Fatal("the README has no commands for four boards")
	}
	bed, dir, model := testbed.New(t, 4), t.TempDir(), regexp.MustCompile(`\S+\.gguf`).Find(block[1])
	for name, target := range map[string]string{"hosts": bed.HostFile(1), string(model): tinyModel(t), "goclust": bin} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	hide(dir, bed.Hosts[0], bed.Hosts[1], bed.Hosts[3])
	shell := func(line string) *exec.Cmd {
		cmd := bed.Command(untilHung(t), "sh", "-c", "exec ./"+line)
		cmd.Dir = dir
		return cmd
	}
	for line := range strings.Lines(string(block[1])) {
		run := begin(t, shell(line))
		if strings.Contains(line, " serve ") {
			waitUntil(t, "the way to the server", func() bool { return strings.Contains(run.stderr.String(), "ssh -L 8080:127.0.0.1:8080 node1") })
			run.signal(syscall.SIGTERM)
			run.result()
		} else if run.result() == "" {
			t.Errorf("%s printed nothing", line)
		}
	}
	checkToldOnce(t, begin(t, shell("goclust generate --hosts hosts -f hosts -m "+string(model))), "on node1, where rank 0 runs")
	bed.WaitIdle()
}
