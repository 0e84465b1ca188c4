package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) *net.TCPListener {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

// visit joins a job in the background and closes it again.
func visit(ctx context.Context, l net.Listener, cfg ranks.Config) <-chan error {
	result := make(chan error, 1)
	go func() {
		c, err := ranks.Join(override.With(ctx, override.Settings{Listener: l, Host: ownHost}), &cfg)
		if err == nil {
			err = c.Close(ctx)
		}
		result <- err
	}()
	return result
}

func TestBadEnvironment(t *testing.T) {
	for says, env := range map[string]map[string]string{
		"set both":          {"RANK": "1"},
		"whole numbers":     {"RANK": "one", "SIZE": "2"},
		"has no rank 2":     {"RANK": "2", "SIZE": "2"},
		"cannot have 0":     {"RANK": "0", "SIZE": "0"},
		"GOCLUST_ADDR":      {"RANK": "0", "SIZE": "2"},
		"GOCLUST_SECRET":    {"RANK": "0", "SIZE": "2", "ADDR": "127.0.0.1:1"},
		"give rank 0's":     {"RANK": "0", "SIZE": "2", "ADDR": "127.0.0.1", "SECRET": "s"},
		`unknown link "ib"`: {"LINKS": "tcp,ib"},
		"true or false":     {"ENCRYPT": "please"},
		"200ms or more":     {"LOST_AFTER": "1ms"},
		"host file absent":  {"HOSTS": "absent"},
		"such as 30s":       {"STALL_AFTER": "soon"},
	} {
		t.Run(says, func(t *testing.T) {
			t.Setenv("XDG_CONFIG_HOME", t.TempDir())
			for name, value := range env {
				t.Setenv("GOCLUST_"+name, value)
			}
			_, err := ranks.Join(t.Context(), nil)
			check(t, expect(err, nil, says))
		})
	}
}

func TestJobGoesOnAfterStrangers(t *testing.T) {
	ctx, l := t.Context(), listen(t)
	addr := l.Addr().String()
	first := visit(ctx, l, ranks.Config{Addr: addr, Secret: "s", Size: 3})

	silent, err := net.Dial("tcp", addr)
	check(t, err)
	defer silent.Close()
	browser, err := net.Dial("tcp", addr)
	check(t, err)
	defer browser.Close()
	_, err = io.WriteString(browser, "GET / HTTP/1.1\r\n\r\n")
	check(t, err)
	_, _ = io.ReadAll(browser) // until it is dropped

	check(t, expect(<-visit(ctx, nil, ranks.Config{Addr: addr, Secret: "other", Rank: 1, Size: 3}), nil, "secrets differ", addr))
	check(t, expect(<-visit(ctx, nil, ranks.Config{Addr: addr, Secret: "s", Rank: 4, Size: 5}), nil, "counts 5 ranks but rank 0 counts 3"))

	// The job is still one short, so the first of these to return was refused.
	one := ranks.Config{Addr: addr, Secret: "s", Rank: 1, Size: 3}
	twin, seated := visit(ctx, nil, one), visit(ctx, nil, one)
	select {
	case err = <-twin:
	case err = <-seated:
		seated = twin
	}
	check(t, expect(err, nil, "rank 1 (node1) has joined already"))

	// An address that accepts and never answers comes first.
	last := visit(ctx, nil, ranks.Config{Addr: listen(t).Addr().String() + "," + addr, Secret: "s", Rank: 2, Size: 3})
	check(t, <-first, <-seated, <-last)
}

func TestRankZeroMayStartLast(t *testing.T) {
	l := listen(t)
	cfg := ranks.Config{Addr: l.Addr().String(), Secret: "s", Rank: 1, Size: 2}
	early := visit(t.Context(), nil, cfg)
	attempt, err := l.Accept()
	check(t, err, attempt.Close())
	cfg.Rank = 0
	check(t, <-visit(t.Context(), l, cfg), <-early)
}

func TestJoinSaysWhatItWaitedFor(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	l, deaf := listen(t), listen(t).Addr().String()
	zero := visit(ctx, l, ranks.Config{Addr: l.Addr().String(), Secret: "s", Size: 3})
	one := visit(ctx, nil, ranks.Config{Addr: deaf, Secret: "s", Rank: 1, Size: 3})
	check(t, expect(<-zero, context.DeadlineExceeded, "rank 1, 2 of 3 never joined"),
		expect(<-one, context.DeadlineExceeded, "cannot reach rank 0", deaf))
}

func TestRanksWithNoLinkInCommon(t *testing.T) {
	l := listen(t)
	var results []<-chan error
	for rank, link := range []string{"tcp", "mux"} {
		cfg := *onLink(link)
		cfg.Addr, cfg.Secret, cfg.Rank, cfg.Size = l.Addr().String(), "s", rank, 2
		results = append(results, visit(t.Context(), l, cfg))
	}
	check(t, expect(<-results[0], nil, "GOCLUST_LINKS"), expect(<-results[1], nil, "GOCLUST_LINKS"))
}

// The port is taken, so the error shows that rank 0 tried to listen by itself.
func TestListenFDThatIsNoListenerIsLeftAlone(t *testing.T) {
	file, err := os.Open(os.DevNull)
	check(t, err)
	t.Setenv("GOCLUST_LISTEN_FD", fmt.Sprint(file.Fd()))
	result := visit(t.Context(), nil, ranks.Config{Addr: listen(t).Addr().String(), Secret: "s", Size: 2})
	check(t, expect(<-result, nil, "put a free port"), file.Close())
}
