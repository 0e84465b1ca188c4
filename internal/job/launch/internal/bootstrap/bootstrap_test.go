package bootstrap

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

func TestPlatformOf(t *testing.T) {
	for uname, want := range map[string]Platform{
		"Linux x86_64":  "linux_amd64",
		"Linux aarch64": "linux_arm64",
		"Linux armv7l":  "linux_arm",
		"Darwin arm64":  "darwin_arm64",
	} {
		if got := platformOf(uname); got != want {
			t.Errorf("%q gives %s, want %s", uname, got, want)
		}
	}
}

func TestCommandSuitsAnyLoginShell(t *testing.T) {
	if command := Command(Nonce()); strings.ContainsAny(command, "!\\\n") || strings.Count(command, "'") != 2 {
		t.Errorf("csh or fish would change %q", command)
	}
}

func TestAgentOfAnotherVersionIsRefused(t *testing.T) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	conn := protocol.Pipes{In: in, Out: out}
	defer conn.Close()
	if _, err := out.WriteString("noise" + protocol.Greeting + " 0\n"); err != nil {
		t.Fatal(err)
	}
	err = NewDialogue(conn, Nonce(), time.Minute, io.Discard).Agent()
	if err == nil || !strings.Contains(err.Error(), "protocol 0 and this one "+protocol.Version) {
		t.Errorf("got %v", err)
	}
}
