//go:build install

// Package release installs goclust as users do, and runs it outside the checkout.
package release

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const tag = "v1.2.3"

// origin is a repository with the working tree as its one commit, tagged. In it,
// "make dist" has run.
var origin string

func TestMain(m *testing.M) {
	if err := releaseAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func releaseAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "goclust-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "GOCLUST_") || strings.HasPrefix(name, "GIT_") || name == "MAKEFLAGS" || name == "VERSION" {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"GOPROXY": "off", "GOSUMDB": "off", "GOWORK": "off", "GOFLAGS": "-trimpath", "CGO_ENABLED": "0", "HF_HUB_OFFLINE": "1",
		"GIT_CONFIG_GLOBAL": os.DevNull, "GOCLUST_CACHE": filepath.Join(dir, "cache"),
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	origin = filepath.Join(dir, "origin")
	if err := copyTree(origin); err != nil {
		return err
	}
	if _, err := shell(origin, `git init -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm Release &&
		git tag "$1" && make dist`, tag); err != nil {
		return err
	}
	m.Run() // its result becomes the exit status
	return nil
}

// copyTree copies what a commit of the working tree would hold.
func copyTree(to string) error {
	const root = "../.."
	names, err := shell(root, "git ls-files -z --cached --others --exclude-standard")
	if err != nil {
		return err
	}
	var present []string
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		if _, err := os.Lstat(filepath.Join(root, name)); !errors.Is(err, fs.ErrNotExist) {
			present = append(present, name)
		}
	}
	_, err = shell(root, `to=$1; shift; mkdir "$to" && tar -cf - "$@" | tar -C "$to" -xf -`, append([]string{to}, present...)...)
	return err
}

// shell runs a script in a folder, and returns its stdout.
func shell(dir, script string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", script, err, out, &stderr)
	}
	return string(out), nil
}

func mustShell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	out, err := shell(dir, script, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func archiveName(kind string) string { return "goclust_" + tag + "_" + kind }

// unpack returns the path of the binary in an archive, such as linux_arm64_static.
func unpack(t *testing.T, kind string) string {
	t.Helper()
	dir := t.TempDir()
	mustShell(t, dir, `tar -xzf "$1"`, filepath.Join(origin, "dist", archiveName(kind)+".tar.gz"))
	return filepath.Join(dir, archiveName(kind), "goclust")
}

func clone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	mustShell(t, dir, `umask 077; git clone -q "file://$1" goclust`, origin)
	return filepath.Join(dir, "goclust")
}
