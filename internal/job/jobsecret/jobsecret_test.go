package jobsecret

import (
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestTheAdviceWorks(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("HOME", filepath.Join(t.TempDir(), "it's $HOME"))
	follow := func(lead string) {
		t.Helper()
		_, err := Read("")
		if err == nil {
			t.Fatal("a secret was read")
		}
		_, command, _ := strings.Cut(err.Error(), lead)
		if out, err := exec.CommandContext(t.Context(), "sh", "-ec", command).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command, err, out)
		}
		if secret, err := Read(""); err != nil || len(secret) != 44 {
			t.Fatalf("after %q: got %d characters, %v", command, len(secret), err)
		}
	}
	follow("make that with: ")
	if err := os.Chmod(filepath.Join(Folder(), "secret"), 0o640); err != nil {
		t.Fatal(err)
	}
	follow("run: ")
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	short, long, pipe := filepath.Join(dir, "short"), filepath.Join(dir, "long"), filepath.Join(dir, "pipe")
	if os.WriteFile(short, []byte("hunter2\n"), 0o600) != nil || os.WriteFile(long, []byte(strings.Repeat("hunter2", 600)), 0o600) != nil || syscall.Mkfifo(pipe, 0o600) != nil {
		t.Fatal("cannot make the files")
	}
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("HOME", "")
	for path, want := range map[string]string{short: "from 16", long: "to 4096", pipe: "not a plain file", dir: "not a plain file", "": "no HOME"} {
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", path, err, want)
		}
	}
}

func TestASecretIsTheSameHoweverItWasSaved(t *testing.T) {
	const text, bytes = "the first line\nand the second", "no\x00text \xff\xfe\r at all, this"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(text+"\r\n", ""), "\x00") + "\x00"
	for saved, want := range map[string]string{
		text: text, " " + text + " \n\n": text, "\ufeff" + strings.ReplaceAll(text+"\n", "\n", "\r\n"): text, utf16: text, bytes: hex.EncodeToString([]byte(bytes)),
	} {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path); got != want {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}

func TestALastingSecretIsLongText(t *testing.T) {
	const good = "sixteen or more letters"
	for variable, want := range map[string]string{good: good, " " + good + "\r\n": good, "short": "", good + "\xff": ""} {
		t.Setenv("GOCLUST_SECRET", variable)
		if got, err := Lasting(""); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", variable, got, err)
		}
	}
}
