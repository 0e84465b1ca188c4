package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/server"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

const (
	maxParallel, maxQueue = 256, 4096
	// closingTime is what the ranks get to end in, once the server has drained.
	closingTime = 5 * time.Second
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "offer models through the APIs of OpenAI, Anthropic and Ollama, and a page",
		Flags: ofEachModel(generatingFlags(defaultSamplingFlags(
			&cli.StringFlag{Name: "alias", EnvVars: []string{"GOCLUST_ALIAS"}, DefaultText: "its file's", Usage: "offer a model under `NAME`, or a list of names"},
			&cli.StringFlag{Name: "listen", EnvVars: []string{"GOCLUST_LISTEN"}, Value: "127.0.0.1:8080", Usage: "listen at `ADDR` on rank 0's host; port 0 picks a free one"},
			&cli.GenericFlag{Name: "api-key", EnvVars: []string{apiKeyVariable}, Value: new(repeated),
				Usage: "answer only clients that send `KEY`; may be repeated. The variable takes one key a line, and keeps them out of ps"},
			&cli.BoolFlag{Name: "no-auth", EnvVars: []string{"GOCLUST_NO_AUTH"}, Usage: "answer anyone who can reach the address, with no key"},
			&cli.GenericFlag{Name: "allow-origin", EnvVars: []string{"GOCLUST_ALLOW_ORIGIN"}, Value: new(repeated),
				Usage: "let the web pages of `ORIGIN` use the server, such as http://localhost:*; may be repeated"},
			&cli.StringFlag{Name: "tls-cert", EnvVars: []string{"GOCLUST_TLS_CERT"}, Usage: "serve HTTPS with the certificate in `FILE`, on rank 0's host"},
			&cli.StringFlag{Name: "tls-key", EnvVars: []string{"GOCLUST_TLS_KEY"}, DefaultText: "the certificate's", Usage: "read its key from `FILE`"},
			templateFlag(),
			&cli.IntFlag{Name: "parallel", EnvVars: []string{"GOCLUST_PARALLEL"}, Base: 10, Value: 16, Usage: "generate up to `N` answers at once"},
			&cli.IntFlag{Name: "queue", EnvVars: []string{"GOCLUST_QUEUE"}, Base: 10, Value: 64, Usage: "let `N` more wait, and refuse the rest with 429"},
			&cli.DurationFlag{Name: "drain", EnvVars: []string{"GOCLUST_DRAIN"}, Value: 30 * time.Second, Usage: "on a signal, give open requests this `DURATION` to finish"},
		)...)),
		Action: func(c *cli.Context) error {
			if err := checkServeFlags(c); err != nil {
				return err
			}
			offers, err := readOffers(c)
			if err != nil {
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
				return serve(signalled, c, comm, offers, func() { cancel(context.Cause(signalled)) })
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
	case c.String("tls-key") != "" && c.String("tls-cert") == "":
		return usageErrorf(c, "--tls-key needs --tls-cert")
	}
	var sampling engine.Request
	setDefaultSampling(c, &sampling)
	if err := sampling.Check(); err != nil {
		return usageErrorf(c, "%v", err)
	}
	if _, err := allowedOrigins(c); err != nil {
		return err
	}
	if ownPlace().Rank == 0 { // no other rank listens, so none is given the keys
		return checkAPIKeys(c, host)
	}
	return nil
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
	return inGroup(c, comm, func(g *engine.Group) error { return g.Follow(c.Context) })
}

func inGroup(c *cli.Context, comm *ranks.Comm, work func(*engine.Group) error) error {
	opts, _ := modelOptions(c, comm)
	if comm.Size() > 1 {
		leaveThreadFree(cmp.Or(opts.Threads, runtime.GOMAXPROCS(0)))
	}
	g, err := engine.NewGroup(c.Context, comm, opts)
	if err != nil {
		return err
	}
	err = work(g)
	return cmp.Or(err, g.Close(c.Context))
}

// serverConfig is for flags that have been checked.
func serverConfig(c *cli.Context, models *shelf, offers []offer) (server.Config, error) {
	origins, _ := allowedOrigins(c)
	secure, err := readTLS(c)
	if err != nil {
		return server.Config{}, whereMissing(models.comm, err)
	}
	config := server.Config{
		Keys: apiKeys(c), Open: c.Bool("no-auth"), Origins: origins, TLS: secure, Sampling: func(r *engine.Request) { setDefaultSampling(c, r) },
		Parallel: c.Int("parallel"), Queue: c.Int("queue"), Drain: c.Duration("drain"), Log: c.App.ErrWriter,
	}
	for _, o := range offers {
		source, err := models.source(o)
		if err != nil {
			return config, err
		}
		config.Models = append(config.Models, source)
	}
	return config, nil
}

// serve is rank 0's part. A signal ends a load at once, but drains a server.
func serve(signalled context.Context, c *cli.Context, comm *ranks.Comm, offers []offer, giveUp func()) error {
	defer context.AfterFunc(signalled, func() { time.AfterFunc(c.Duration("drain")+closingTime, giveUp) })()
	stillLoading := context.AfterFunc(signalled, giveUp)
	defer stillLoading()
	models := &shelf{c: c, comm: comm, several: len(offers) > 1, formed: make(chan struct{})}
	config, err := serverConfig(c, models, offers)
	if err != nil {
		return err
	}
	// Listening comes first, so that a port in use is told before a long load.
	listener, err := new(net.ListenConfig).Listen(c.Context, "tcp", listenAddress(c))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	url := fmt.Sprint("http://", listener.Addr())
	if config.TLS != nil {
		url = fmt.Sprint("https://", listener.Addr())
	}
	s := server.New(c.Context, config)
	defer s.Close()
	serving, stop := context.WithCancel(signalled)
	var failure error
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		failure = s.Serve(serving, listener)
	}()
	defer launcherClient().Linger(c.Context)()
	err = inGroup(c, comm, func(g *engine.Group) error {
		models.group = g
		close(models.formed)
		if err := s.Preload(); err != nil {
			return err
		}
		stillLoading()
		fmt.Fprintf(c.App.ErrWriter, "listening on %s%s\n", url, howToReach(comm, listener.Addr().(*net.TCPAddr)))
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
