package main

import (
	"strings"
	"testing"
)

// test/release tries the scripts in the shells themselves.
func TestCandidates(t *testing.T) {
	for line, want := range map[string]string{
		"c":                                 "chat cache completion",
		"_":                                 "",
		"completion ":                       "bash fish zsh",
		"bench m":                           "model",
		"bench model --dep":                 "--depth",
		"cache prune --ol":                  "--older-than",
		"cache prune -m ":                   "",
		"generate -m ":                      anyFile,
		"generate -m=":                      anyFile,
		"generate --draft a":                anyFile,
		"generate --threads ":               "",
		"generate --unknown=":               "",
		"generate -p -m ":                   "",
		"generate --json --hosts ":          anyFile,
		"generate --hosts=a --sec":          "--secret-file",
		"launch -hostfile ":                 anyFile,
		"launch -n 2 ":                      anyFile,
		"launch -n 2 ./program --d":         anyFile,
		"launch --ranks-":                   "--ranks-per-host",
		"launch -wdir ":                     anyFile,
		"launch -ppn ":                      "",
		"launch -genv A ":                   "",
		"launch -genv A b --work":           "--workdir",
		"launch a : --work":                 "--workdir",
		"launch a : -n 2 goclust gen":       "generate",
		"launch cut -d : --work":            anyFile,
		"launch -- a : --work":              anyFile,
		"launch -- --d":                     anyFile,
		"launch --hosts goclust --d":        "--dry-run",
		"launch -n 2 -- goclust gen":        "generate",
		"launch -n 2 goclust generate --he": "--help",
	} {
		stdout, stderr, status := commandLine(t, strings.Split("__complete "+line, " ")...)
		if got := strings.Join(strings.Fields(stdout), " "); got != want || stderr != "" || status != 0 {
			t.Errorf("%q: got %q, status %d and stderr %q; want %q", line, got, status, stderr, want)
		}
	}
}

func TestCompletionNamesItsShells(t *testing.T) {
	for _, line := range []string{"completion", "completion csh", "completion bash zsh"} {
		if stdout, stderr, status := commandLine(t, strings.Fields(line)...); status != 2 || stdout != "" || !strings.Contains(stderr, "bash, fish, zsh") {
			t.Errorf("%q: got status %d, stdout %q and stderr %q", line, status, stdout, stderr)
		}
	}
}
