package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/server"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

const (
	apiKeyVariable        = "GOCLUST_API_KEY"
	maxParallel, maxQueue = 256, 4096
	// closingTime is what the ranks get to end in, once the server has drained.
	closingTime = 5 * time.Second
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "offer a model through OpenAI's API, and a page",
		Flags: generatingFlags(
			&cli.StringFlag{Name: "listen", EnvVars: []string{"GOCLUST_LISTEN"}, Value: "127.0.0.1:8080", Usage: "listen at `ADDR` on rank 0's host; port 0 picks a free one"},
			&cli.GenericFlag{Name: "api-key", EnvVars: []string{apiKeyVariable}, Value: new(repeated),
				Usage: "answer only clients that send `KEY`; may be repeated. The variable takes one key a line, and keeps them out of ps"},
			&cli.BoolFlag{Name: "no-auth", EnvVars: []string{"GOCLUST_NO_AUTH"}, Usage: "answer anyone who can reach the address, with no key"},
			templateFlag(),
			&cli.IntFlag{Name: "parallel", EnvVars: []string{"GOCLUST_PARALLEL"}, Base: 10, Value: 16, Usage: "generate up to `N` answers at once"},
			&cli.IntFlag{Name: "queue", EnvVars: []string{"GOCLUST_QUEUE"}, Base: 10, Value: 64, Usage: "let `N` more wait, and refuse the rest with 429"},
			&cli.DurationFlag{Name: "drain", EnvVars: []string{"GOCLUST_DRAIN"}, Value: 30 * time.Second, Usage: "on a signal, give open requests this `DURATION` to finish"},
		),
		Action: func(c *cli.Context) error {
			if err := checkServeFlags(c); err != nil {
				return err
			}
			signalled := c.Context
			working, cancel := context.WithCancelCause(context.WithoutCancel(signalled))
			defer cancel(nil)
			return onRanks(c, func(_ context.Context, comm *ranks.Comm) error {
				c.Context = working
				if comm.Rank() != 0 {
					return followPastSignal(signalled, c, comm)
				}
				return serve(signalled, c, comm, func() { cancel(context.Cause(signalled)) })
			})
		},
	}
}

func checkServeFlags(c *cli.Context) error {
	host, _, err := net.SplitHostPort(listenAddress(c))
	switch {
	case err != nil:
		return usageErrorf(c, "--listen takes HOST:PORT, such as 127.0.0.1:8080, not %q", c.String("listen"))
	case c.Int("parallel") < 1 || c.Int("parallel") > maxParallel:
		return usageErrorf(c, "--parallel must be from 1 to %d", maxParallel)
	case c.Int("queue") < 0 || c.Int("queue") > maxQueue:
		return usageErrorf(c, "--queue must be from 0 to %d", maxQueue)
	case c.Duration("drain") < 0:
		return usageErrorf(c, "--drain must be 0 or more")
	}
	if ownPlace().Rank == 0 { // no other rank listens, so none is given the keys
		if err := checkAPIKeys(c, host); err != nil {
			return err
		}
	}
	return checkModelNamed(c)
}

func checkAPIKeys(c *cli.Context, host string) error {
	keys := apiKeys(c)
	malformed := func(key string) bool {
		return key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' })
	}
	switch {
	case slices.ContainsFunc(keys, malformed):
		return usageErrorf(c, "an API key must be printable ASCII, with no spaces, and not empty")
	case len(keys) > 0 && c.Bool("no-auth"):
		return usageErrorf(c, "give --api-key or --no-auth, not both")
	case len(keys) == 0 && !c.Bool("no-auth") && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback():
		return usageErrorf(c, "other machines can reach %s, so give --api-key KEY, or --no-auth to let them all in", listenAddress(c))
	}
	return nil
}

// apiKeys returns the keys of the flags, or else those of the variable, one a
// line. Spaces do not part them, or each word of a passphrase would be a key.
func apiKeys(c *cli.Context) (keys []string) {
	variable, isSet := os.LookupEnv(apiKeyVariable)
	given := repeatedValues(c, "api-key")
	if variable != "" {
		given = given[1:] // the library puts the variable first
	}
	if len(given) == 0 && isSet {
		given = strings.Split(strings.TrimSpace(variable), "\n") // an empty one is refused: a script has lost its key
	}
	for _, key := range given {
		keys = append(keys, strings.TrimSpace(key)) // a key from a file often has a newline
	}
	return keys
}

// listenAddress reads a bare port as one on loopback.
func listenAddress(c *cli.Context) string {
	if _, err := strconv.ParseUint(c.String("listen"), 10, 16); err == nil {
		return "127.0.0.1:" + c.String("listen")
	}
	return c.String("listen")
}

// followPastSignal keeps a rank computing while rank 0 drains. If only this rank
// was signalled, it then dies, which the others survive; an error would end them.
func followPastSignal(signalled context.Context, c *cli.Context, comm *ranks.Comm) error {
	defer context.AfterFunc(signalled, func() {
		if wait(c.Context, c.Duration("drain")+closingTime) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGTERM) // no longer caught
		}
	})()
	_, err := withModel(c, comm, nil)
	return err
}

// serve is rank 0's part. A signal ends a load at once, but drains a server.
func serve(signalled context.Context, c *cli.Context, comm *ranks.Comm, giveUp func()) error {
	defer context.AfterFunc(signalled, func() { time.AfterFunc(c.Duration("drain")+closingTime, giveUp) })()
	stillLoading := context.AfterFunc(signalled, giveUp)
	defer stillLoading()
	source, err := readTemplate(c)
	if err != nil {
		return whereMissing(comm, err)
	}
	// Listening comes first, so that a port in use is told before a long load.
	listener, err := new(net.ListenConfig).Listen(c.Context, "tcp", listenAddress(c))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s := server.New(server.Config{
		Name: modelID(c.String("model")), Keys: apiKeys(c), Open: c.Bool("no-auth"),
		Parallel: c.Int("parallel"), Queue: c.Int("queue"), Drain: c.Duration("drain"), Log: c.App.ErrWriter,
	})
	serving, stop := context.WithCancel(signalled)
	var failure error
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		failure = s.Serve(serving, listener)
	}()
	defer launcherClient().Linger(c.Context)()
	_, err = withModel(c, comm, func(m *engine.Model, description string) error {
		template, err := openTemplate(c, m, source)
		if err != nil && source != "" {
			return err
		}
		stillLoading()
		s.Offer(m, template)
		fmt.Fprintln(c.App.ErrWriter, description)
		if err != nil {
			fmt.Fprintf(c.App.ErrWriter, "only /v1/completions will work: %v\n", err)
		}
		fmt.Fprintf(c.App.ErrWriter, "listening on http://%s%s\n", listener.Addr(), howToReach(comm, listener.Addr().(*net.TCPAddr)))
		<-stopped
		return failure
	})
	stop()
	<-stopped
	return err
}

// howToReach says whose address it is, if the job has several hosts.
func howToReach(comm *ranks.Comm, addr *net.TCPAddr) string {
	host := comm.Member(0).Host
	switch {
	case !spansHosts(comm):
		return ""
	case addr.IP.IsLoopback():
		return fmt.Sprintf(` of %s; from another machine, use "ssh -L %d:%s %[1]s", or give --listen :%[2]d and --api-key`, host, addr.Port, addr)
	default:
		return " of " + host
	}
}

// modelID is the name that clients see, which tells them nothing of our folders.
func modelID(model string) string {
	if name, ok := strings.CutPrefix(model, "hf:"); ok {
		return name
	}
	path, _ := filepath.Abs(model)
	return strings.TrimSuffix(filepath.Base(cmp.Or(path, model)), ".gguf")
}
