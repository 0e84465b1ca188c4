//go:build install

package release

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/goclust/goclust/internal/testkit/need"
)

// completions are what one Tab adds to "goclust LINE", in a folder with two files.
var completions = map[string]string{
	"gen":                               "erate",
	"bench co":                          "mm",
	"generate -m hf:a/b --temp 0 --spl": "it",
	`generate -p "a b" --mod`:           "el",
	"generate -m tin":                   "y.gguf",
	"generate --model=tin":              "y.gguf",
	"generate --threads tin":            "",
	"launch --hosts clu":                "ster",
	"launch -n 2 -- goclust per":        "plexity",
	"launch -n 2 -- cat clu":            "ster",
	"tin":                               "",
}

func TestCompletionInShells(t *testing.T) {
	bin := filepath.Dir(unpack(t, native))
	for name, c := range map[string]struct{ command, setUp string }{
		"bash":          {"bash --norc --noprofile", `eval "$(goclust completion bash)"`},
		"zsh":           {"zsh -f", `bindkey -e; autoload compinit; compinit -u -D; eval "$(goclust completion zsh)"`},
		"zsh from file": {"zsh -f", `bindkey -e; goclust completion zsh >~/_goclust; fpath+=~; autoload compinit; compinit -u -D`},
		"fish":          {"fish --no-config", `goclust completion fish | source`},
	} {
		t.Run(name, func(t *testing.T) {
			s := startShell(t, bin, strings.Fields(c.command))
			s.enter(c.setUp)
			for line, added := range completions {
				// Ctrl-A goes to the start, to make the line the arguments of a command that shows them.
				got := s.enter("goclust " + line + "\t\x01printf '%s ' >~/words ")
				if want := "goclust " + strings.ReplaceAll(line, `"`, "") + added + " "; got != want {
					t.Errorf("%q becomes %q, want %q", line, got, want)
				}
			}
		})
	}
}

// An interactive is a shell on a terminal.
type interactive struct {
	t        *testing.T
	home     string
	keyboard io.Writer
	screen   *bufio.Scanner
}

func startShell(t *testing.T, bin string, command []string) interactive {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	home := t.TempDir()
	cmd := exec.CommandContext(ctx, need.Program(t, command[0]), command[1:]...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"HOME=" + home, "PATH=" + bin + ":" + os.Getenv("PATH"), "TERM=dumb"}
	mustShell(t, cmd.Dir, "touch tiny.gguf cluster")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 300})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		terminal.Close()
		_ = cmd.Wait() // it is killed with the context
	})
	return interactive{t, home, terminal, bufio.NewScanner(terminal)}
}

// enter types a line, waits until it has run, and returns the file ~/words.
func (s interactive) enter(keys string) string {
	s.t.Helper()
	if _, err := io.WriteString(s.keyboard, keys+"\nprintf 'it %s\\n' ran\n"); err != nil {
		s.t.Fatal(err)
	}
	var shown []string
	for s.screen.Scan() {
		shown = append(shown, s.screen.Text())
		if strings.Contains(s.screen.Text(), "it ran") {
			words, _ := os.ReadFile(filepath.Join(s.home, "words")) // absent at first
			return string(words)
		}
	}
	s.t.Fatalf("the shell did not finish %q: %q", keys, shown)
	return ""
}
