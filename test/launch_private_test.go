package test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

var credentials = []string{"GOCLUST_API_KEY=private-variable", "HF_TOKEN=private-new", "HUGGING_FACE_HUB_TOKEN=private-old", "HF_WRITE_TOKEN=private-other"}

// privateWords finds what these tests mark as private, and not the stand-ins.
var privateWords = regexp.MustCompile(`private-[b-z]\w*`)

// exposed returns the private words in the arguments and in the variables of each
// process with this marker but the launcher, by its rank or as "agent".
func exposed(t *testing.T, marker string, launcher int) (arguments, variables map[string]string) {
	paths, _ := filepath.Glob("/proc/[0-9]*")
	if len(paths) == 0 {
		need.Skip(t, "needs /proc")
	}
	arguments, variables = make(map[string]string), make(map[string]string)
	for _, path := range paths {
		env, _ := os.ReadFile(path + "/environ")
		args, _ := os.ReadFile(path + "/cmdline")
		if !strings.Contains(string(env), marker) || path == fmt.Sprint("/proc/", launcher) {
			continue
		}
		name := "agent"
		if rank := regexp.MustCompile(`\x00GOCLUST_RANK=(\d+)`).FindSubmatch(env); rank != nil {
			name = string(rank[1])
		}
		arguments[name] += strings.Join(privateWords.FindAllString(string(args), -1), " ")
		variables[name] += strings.Join(privateWords.FindAllString(string(env), -1), " ")
	}
	return arguments, variables
}

func TestOnlyRankZeroGetsTheKeys(t *testing.T) {
	t.Parallel()
	model := tinyModel(t)
	for name, command := range map[string]string{
		"by itself": "serve --host alpha,beta,localhost",
		"launched":  "launch -H alpha,beta,localhost goclust serve",
		"wrapped":   "launch -H alpha,beta,gamma /usr/bin/env A=b " + bin + " serve",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hosts := newFakeHosts(t, "")
			cmd := exec.CommandContext(untilHung(t), bin, append(strings.Fields(command),
				"--api-key", "private-first", "-m", model, "-api-key=private-second", "--listen", "0", "--drain", "0s")...)
			// Agents get a home in this folder, and local ones the PATH.
			cmd.Env = slices.Concat(hosts.launch().Env, credentials)
			job := begin(t, cmd)
			defer job.wait()
			defer job.signal(syscall.SIGTERM)
			listening := regexp.MustCompile(`listening on (\S+)`)
			waitUntil(t, "the server", func() bool { return listening.MatchString(job.stderr.String()) })

			arguments, variables := exposed(t, hosts.dir, cmd.Process.Pid)
			if got, want := fmt.Sprint(arguments), "map[0: 1: 2: agent:]"; got != want {
				t.Errorf("the arguments hold %s", got)
			}
			first := variables["0"]
			delete(variables, "0")
			if got, want := fmt.Sprint(variables), "map[1: 2: agent:]"; got != want || strings.Contains(first, "private-new") {
				t.Errorf("the variables hold %s, and on rank 0 %s", got, first)
			}
			for key, want := range map[string]int{"private-first": 200, "private-second": 200, "wrong": 401} {
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, listening.FindStringSubmatch(job.stderr.String())[1]+"/v1/models", nil)
				request.Header.Set("Authorization", "Bearer "+key)
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					t.Fatal(err)
				}
				response.Body.Close()
				if response.StatusCode != want {
					t.Errorf("the key %s got %d, want %d", key, response.StatusCode, want)
				}
			}
		})
	}
}

func TestTextIsInNoRanksArguments(t *testing.T) {
	t.Parallel()
	// This goclust only shows what it was given.
	shower := writeProgram(t, t.TempDir(), "goclust", "#!/bin/sh\necho \"$@\"\n")
	for _, line := range []string{
		"generate -p private-text --json --stop=private-stop -n 3",
		"generate --prompt=private-text -stop private-stop",
		"generate -p private-text private-unquoted",
		"-- generate -p private-text",
		"launch -n 2 goclust generate -p private-text",
		"chat --tmep 0 -system private-text",
	} {
		out := begin(t, launchCmd(t, append([]string{"-n", "2", shower}, strings.Fields(line)...)...)).succeeds()
		if privateWords.MatchString(out) || strings.Count(out, "\n") != 2 {
			t.Errorf("%s: the ranks were given %q", line, out)
		}
	}
	wantLines(t, begin(t, launchCmd(t, shower, "bench", "model", "-p", "8")).succeeds(), "bench model -p 8")

	args := []string{"generate", "-m", tinyModel(t), "-p", strings.ToValidUTF8(strings.Join(awkwardArgs, " "), ""), "--temp", "0", "-n", "8"}
	want := begin(t, goclust(t, args...))
	got := begin(t, newFakeHosts(t, "").launch(append([]string{"-H", "alpha", "goclust"}, args...)...))
	if want.wait() != 0 {
		t.Error(want.stderr.String())
	}
	if got.wait() != 0 || got.stdout.String() != want.stdout.String() {
		t.Errorf("a remote rank 0 gave %q and %q, want %q", &got.stdout, &got.stderr, &want.stdout)
	}
	nested := begin(t, launchCmd(t, append([]string{"-n", "2", "goclust", "launch", "goclust"}, args...)...))
	if nested.wait() != 0 || strings.Count(nested.stdout.String(), want.stdout.String()) != 2 {
		t.Errorf("two jobs within a job gave %q and %q, want %q twice", &nested.stdout, &nested.stderr, &want.stdout)
	}
	wantFailure(begin(t, launchCmd(t, "env", "-i", bin, "generate", "-m", "m", "-p", "a")), "were cleared on the way")
}

func TestTokensReachOtherRanksOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	run := func(args ...string) string {
		cmd := newFakeHosts(t, "").launch(append([]string{"-H", "alpha:2,beta"}, args...)...)
		cmd.Env = append(append(cmd.Env, credentials...), "HF_HUB_DISABLE_IMPLICIT_TOKEN=0")
		return begin(t, cmd).succeeds()
	}
	const show = `echo $GOCLUST_RANK $GOCLUST_API_KEY $HF_TOKEN $HUGGING_FACE_HUB_TOKEN $HF_WRITE_TOKEN $HF_HUB_DISABLE_IMPLICIT_TOKEN`
	wantLines(t, run("sh", "-c", show), "0 private-variable private-new private-old private-other 0", "1 0", "2 0")
	wantLines(t, run("-x", "HF_TOKEN=given", "-x", "HF_WRITE_TOKEN", "sh", "-c", show),
		"0 private-variable given private-old private-other 0", "1 given private-other 0", "2 given private-other 0")

	shower := writeProgram(t, t.TempDir(), "goclust", "#!/bin/sh\n"+show+"\n")
	wantLines(t, run(shower, "generate", "-m", "hf:a/b"), "0 private-new private-old private-other 0", "1 0", "2 0")
	wantLines(t, run(shower, "serve", "-m", "a.gguf"), "0 private-variable 0", "1 0", "2 0")
}
