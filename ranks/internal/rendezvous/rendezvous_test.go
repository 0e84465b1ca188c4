package rendezvous

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/scheduler"
	"github.com/goclust/goclust/internal/link/handshake"
)

// rankZero arranges a meeting, and answers there until the test ends.
func rankZero(t *testing.T, cfg Config) Meeting {
	t.Helper()
	m, err := Arrange(t.Context(), cfg)
	config, tlsErr := handshake.TLS(m.Secret)
	if err != nil || tlsErr != nil {
		t.Fatal(err, tlsErr)
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		handshake.Serve(m.Listener, func(conn net.Conn) {
			defer conn.Close()
			_ = tls.Server(conn, config).Handshake()
		})
	})
	t.Cleanup(func() {
		m.Withdraw()
		m.Listener.Close()
		wg.Wait()
	})
	return m
}

// More jobs than there are expected ports look for their rank 0 at the same ones.
func TestSearchPassesOverOtherJobs(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, secret := range strings.Fields("a b c d e f") {
		cfg := Config{Place: scheduler.Place{Launcher: scheduler.Slurm, Size: 2, OneHost: true, Job: "job"}, Secret: secret}
		zero := rankZero(t, cfg)
		cfg.Place.Rank = 1
		if one, err := Arrange(t.Context(), cfg); err != nil || one.Addrs[0] != zero.Addrs[0] || one.Secret != zero.Secret {
			t.Fatalf("rank 0 has %+v, and rank 1 %+v, %v", zero, one, err)
		}
	}
}

func TestJobsOfOneUserHaveSecretsOfTheirOwn(t *testing.T) {
	secretOf := func(job string) string {
		m, err := Arrange(t.Context(), Config{Place: scheduler.Place{Rank: 1, Size: 2, Job: job}, Secret: "s", Addrs: []string{"127.0.0.1:1"}})
		if err != nil {
			t.Fatal(err)
		}
		return m.Secret
	}
	if secretOf("1.0") == secretOf("1.1") || secretOf("") != "s" {
		t.Error("the secret does not follow the job's id")
	}
}

// pmiServer answers a rank's lines from a script, and returns the rank's end and what it said.
func pmiServer(t *testing.T, answers ...string) (fd int, heard func() string) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	server := os.NewFile(uintptr(pair[1]), "server")
	var said bytes.Buffer
	var wg sync.WaitGroup
	wg.Go(func() {
		defer server.Close()
		for lines := bufio.NewScanner(io.TeeReader(server, &said)); lines.Scan(); {
			if len(answers) > 0 {
				_, _ = io.WriteString(server, answers[0]+"\n")
				answers = answers[1:]
			}
		}
	})
	return pair[0], func() string {
		unix.Close(pair[0])
		wg.Wait()
		return said.String()
	}
}

func pmiScript(rest ...string) []string {
	return append([]string{"cmd=response_to_init rc=0", "cmd=maxes vallen_max=1024", "cmd=my_kvsname kvsname=k"}, rest...)
}

func TestPMIDoesNotCarryTheUsersSecret(t *testing.T) {
	fd, heard := pmiServer(t, pmiScript("cmd=barrier_out", "cmd=put_result rc=0", "cmd=barrier_out", "cmd=finalize_ack")...)
	m := rankZero(t, Config{Place: scheduler.Place{Launcher: scheduler.PMI, Size: 2, OneHost: true, PMIFD: fd}, Secret: "my-own"})
	if said := heard(); strings.Contains(said, "my-own") || !strings.Contains(said, m.Addrs[0]) || !strings.HasSuffix(said, "cmd=finalize\n") {
		t.Errorf("rank 0 said %q", said)
	}
}

func TestPMIFailures(t *testing.T) {
	gives := func(value string) []string {
		return pmiScript("cmd=put_result rc=0", "cmd=barrier_out", "cmd=barrier_out", "cmd=get_result rc=0 value="+value, "cmd=finalize_ack")
	}
	for want, script := range map[string][]string{
		"rank 0 could not":    gives("made/"),
		"rank 1 none":         gives("/127.0.0.1:1"),
		`rc="-1"`:             pmiScript("cmd=put_result rc=0", "cmd=barrier_out", "cmd=barrier_out", "cmd=get_result rc=-1 value=hidden"),
		"not every rank came": pmiScript(),
	} {
		limit := time.Minute
		if len(script) == len(pmiScript()) {
			limit = 50 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		fd, heard := pmiServer(t, script...)
		_, err := Arrange(ctx, Config{Place: scheduler.Place{Launcher: scheduler.PMI, Rank: 1, Size: 2, PMIFD: fd}})
		cancel()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("got %v after %q, want %q", err, heard(), want)
			continue
		}
		heard()
	}
}

func TestPMIFDThatIsNoSocketIsLeftAlone(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/log")
	if err != nil {
		t.Fatal(err)
	}
	_, err = Arrange(t.Context(), Config{Place: scheduler.Place{Launcher: scheduler.PMI, Size: 2, PMIFD: int(file.Fd())}})
	info, statErr := file.Stat()
	if err == nil || !strings.Contains(err.Error(), "no open socket") || errors.Join(statErr, file.Close()) != nil || info.Size() > 0 {
		t.Errorf("got %v, and the file %v, %v", err, info, statErr)
	}
}

func FuzzPMI(f *testing.F) {
	f.Add(strings.Join(pmiScript(), "\n"))
	f.Fuzz(func(t *testing.T, answers string) {
		p := newPMI(struct {
			io.Reader
			io.Writer
		}{strings.NewReader(answers), io.Discard})
		if longest := p.begin(); longest < 1 || p.err == nil && !strings.Contains(answers, "cmd=my_kvsname") || strings.ContainsAny(p.space, " \n") {
			t.Errorf("got %d and %q, %v", longest, p.space, p.err)
		}
	})
}
