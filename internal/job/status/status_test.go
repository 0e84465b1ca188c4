package status

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/internal/messaging/stall"
)

const (
	askVariable = "STATUS_TEST_ASK"
	nobody      = 65534
)

func TestMain(m *testing.M) {
	if addr := os.Getenv(askVariable); addr != "" {
		askAsNobody(addr)
		return
	}
	goleak.VerifyTestMain(m)
}

// askAsNobody prints all that a socket tells another user.
func askAsNobody(addr string) {
	if err := syscall.Setuid(nobody); err != nil {
		fmt.Print(err)
		return
	}
	conn, err := net.Dial("unix", addr)
	if err != nil {
		fmt.Print(err)
		return
	}
	_, _ = conn.Write([]byte{version, version})
	reply, _ := io.ReadAll(conn)
	fmt.Printf("%q", reply)
}

// newJob returns a number that no other test's job has, and its ID.
func newJob() (uint64, string) {
	job := rand.Uint64()
	return job, fmt.Sprintf("%08x", job>>32)
}

func serve(t *testing.T, job uint64) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	wait, err := Serve(ctx, job, func(context.Context) []stall.Rank {
		return []stall.Rank{{Snapshot: new(stall.Snapshot)}}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(wait)
	return func() { cancel(); wait() }
}

// frozen listens as a rank of a job, and never answers.
func frozen(t *testing.T, id string) net.Listener {
	l, err := net.Listen("unix", address(prefix()+id+"-0"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func verdicts(t *testing.T, id string) string {
	jobs, err := Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, job := range jobs {
		if job.ID == id {
			found = append(found, job.Verdict)
		}
	}
	return strings.Join(found, "|")
}

func TestOneRankSpeaksForItsJob(t *testing.T) {
	job, id := newJob()
	silent, first, second := frozen(t, id), serve(t, job), serve(t, job)
	if got := verdicts(t, id); got != "no rank is held up" {
		t.Errorf("got %q", got)
	}
	first()
	second()
	if got := verdicts(t, id); !strings.HasPrefix(got, "none of its processes") {
		t.Errorf("with only a frozen rank, got %q", got)
	}
	silent.Close()
	if got := verdicts(t, id); got != "" {
		t.Errorf("after its end, got %q", got)
	}
}

func TestOtherUsersAreToldNothing(t *testing.T) {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("needs root on Linux, to be another user")
	}
	job, id := newJob()
	serve(t, job)
	names, _ := sockets()
	var replies []string
	for _, name := range names {
		if strings.HasPrefix(name, prefix()+id) {
			cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
			cmd.Env = append(os.Environ(), askVariable+"="+address(name))
			out, err := cmd.Output()
			replies = append(replies, fmt.Sprint(string(out), err))
		}
	}
	if len(replies) != 1 || replies[0] != `""<nil>` {
		t.Errorf("got %q", replies)
	}
}
