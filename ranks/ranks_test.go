package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/transport"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		runChild()
		return
	}
	goleak.VerifyTestMain(m)
}

type rankFunc = func(context.Context, *ranks.Comm) error

// overridden passes settings to rankstest.Run.
type overridden struct {
	testing.TB
	settings override.Settings
}

func (o overridden) Context() context.Context { return override.With(o.TB.Context(), o.settings) }

func ownHost(rank int) string { return fmt.Sprint("node", rank) }

func onLink(link string) *ranks.Config {
	return &ranks.Config{Transport: transport.Config{Links: []string{link}}}
}

// onEachLink runs f where rank 1's host, at least, is called node1.
func onEachLink(t *testing.T, n int, f rankFunc) {
	oneHost := func(int) string { return ownHost(1) }
	for _, setup := range []struct {
		name string
		cfg  transport.Config
		with override.Settings
	}{
		{"fastest on one host", transport.Config{}, override.Settings{Host: oneHost}},
		{"tcp", transport.Config{}, override.Settings{Host: ownHost}},
		{"mux", transport.Config{Links: []string{"mux"}}, override.Settings{Host: ownHost}},
		{"encrypted and compressed", transport.Config{Encrypt: true, Compress: "on"}, override.Settings{Host: ownHost}},
		{"no eager sends", transport.Config{}, override.Settings{Host: ownHost, NoEager: true}},
		{"no eager sends on one host", transport.Config{}, override.Settings{Host: oneHost, NoEager: true}},
	} {
		t.Run(setup.name, func(t *testing.T) {
			rankstest.Run(overridden{t, setup.with}, n, &ranks.Config{Transport: setup.cfg}, f)
		})
	}
}

// expect returns nil if err is of a kind, unless that is nil, and says words.
func expect(err, kind error, words ...string) error {
	if err == nil || kind != nil && !errors.Is(err, kind) {
		return fmt.Errorf("got %q, want %q with %q", fmt.Sprint(err), fmt.Sprint(kind), words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			return fmt.Errorf("%q does not say %q", err.Error(), word)
		}
	}
	return nil
}

func errOf[T any](_ T, err error) error { return err }

func equal(got, want any) error {
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		return fmt.Errorf("got %s, want %s", g, w)
	}
	return nil
}

// signal and await order two ranks, with a tag that nothing else uses.
func signal(ctx context.Context, c *ranks.Comm, to int) error {
	return ranks.Send(ctx, c, to, 999, []uint8{})
}

func await(ctx context.Context, c *ranks.Comm, from int) error {
	return errOf(ranks.Recv(ctx, c, from, 999, []uint8{}))
}
