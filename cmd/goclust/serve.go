package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/server"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

const maxParallel, maxQueue = 256, 4096

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "offer models through the APIs of OpenAI, Anthropic and Ollama, and a page",
		Flags: ofEachModel(groupFlags(defaultSamplingFlags(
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
			truncateFlag("cut a text that is too long to embed or rerank, unless its request says not to"),
			mmprojFlag(),
			&cli.IntFlag{Name: "parallel", EnvVars: []string{"GOCLUST_PARALLEL"}, Base: 10, Value: 16, Usage: "generate up to `N` answers at once"},
			&cli.IntFlag{Name: "queue", EnvVars: []string{"GOCLUST_QUEUE"}, Base: 10, Value: 64, Usage: "let `N` more wait, and refuse the rest with 429"},
			drainFlag("on a signal, give open requests this `DURATION` to finish, or a rank to hand over"),
		)...)),
		Action: func(c *cli.Context) error {
			if err := checkServeFlags(c); err != nil {
				return err
			}
			offers, err := readOffers(c)
			if err != nil {
				return err
			}
			return onGroup(c, func(signalled context.Context, comm *ranks.Comm, giveUp func()) error {
				return serve(signalled, c, comm, offers, giveUp)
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

// serverConfig is for flags that have been checked.
func serverConfig(c *cli.Context, models *shelf, offers []offer) (server.Config, error) {
	origins, _ := allowedOrigins(c)
	secure, err := readTLS(c)
	if err != nil {
		return server.Config{}, whereMissing(models.comm, err)
	}
	config := server.Config{
		Keys: apiKeys(c), Open: c.Bool("no-auth"), Origins: origins, TLS: secure, Sampling: func(r *engine.Request) { setDefaultSampling(c, r) },
		Parallel: c.Int("parallel"), Queue: c.Int("queue"), Drain: c.Duration("drain"), Log: c.App.ErrWriter, Truncate: c.Bool("truncate"),
		Cluster: models.cluster, Arrived: func() time.Time { return models.tracker.View().Arrived },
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
	l, stopLeading := newLead(c, comm)
	defer stopLeading()
	models := &shelf{lead: l, several: len(offers) > 1}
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
		defer stop()
		failure = s.Serve(serving, listener)
	}()
	defer launcherClient().Linger(c.Context)()
	defer context.AfterFunc(signalled, func() { notifySupervisor("STOPPING=1") })()
	err = l.run(signalled, func() error {
		if err := l.load(c.Context, "; until then "+url+" answers 503", s.Preload); err != nil {
			return err
		}
		stillLoading()
		l.ready("listening on " + url)
		fmt.Fprintf(c.App.ErrWriter, "listening on %s%s\n", url, howToReach(l, listener.Addr().(*net.TCPAddr)))
		hopeless := l.guard(serving, s.Failures)
		stop()
		<-stopped
		return cmp.Or(hopeless, failure)
	})
	stop()
	<-stopped
	return err
}

// howToReach says whose address it is, if the job has several hosts.
func howToReach(l *lead, addr *net.TCPAddr) string {
	host := l.comm.Member(0).Host
	switch {
	case len(l.cluster().Hosts) < 2:
		return ""
	case addr.IP.IsLoopback():
		return fmt.Sprintf(` of %s; from another machine, use "ssh -L %d:%s %[1]s", or give --listen :%[2]d and --api-key`, host, addr.Port, addr)
	default:
		return " of " + host
	}
}
