package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/jobsecret"
	"github.com/goclust/goclust/internal/job/scheduler"
	"github.com/goclust/goclust/ranks"
)

const acceptFlag = "accept"

// acceptAddress returns --accept as HOST:PORT, or "" if it is not given. An empty
// HOST, as after a bare port, means every interface.
func acceptAddress(c *cli.Context) (string, error) {
	return parseAccept(c, c.String(acceptFlag))
}

func parseAccept(c *cli.Context, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = "", text
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", usageErrorf(c, "--accept takes HOST:PORT or a port, such as :7070, not %q", text)
	}
	return net.JoinHostPort(host, port), nil
}

// groupConfig opens the job to newcomers, if any can come.
func groupConfig(c *cli.Context) (*ranks.Config, error) {
	config, err := joinConfig(c)
	if err != nil {
		return nil, err
	}
	accept, _ := acceptAddress(c) // it has been checked
	config.Anchored, config.Growable = true, accept != "" || inHealingJob()
	host, _, _ := net.SplitHostPort(accept)
	switch place := ownPlace(); {
	case accept == "" || place.Launcher == scheduler.Goclust || place.Newcomer:
	case place.Launcher == scheduler.None:
		if config.Secret, err = jobsecret.Lasting(config.SecretFile); err != nil {
			return nil, err
		}
		if config.Addr, err = freeAddress(c.Context, accept); err != nil {
			return nil, fmt.Errorf("%w; choose another address with --accept", err)
		}
		return config, c.Set(acceptFlag, config.Addr)
	case namesHost(host):
		config.Addr = accept
	default:
		return nil, usageErrorf(c, "ranks that goclust has not started meet at the address of --accept, so name rank 0's host in it, as in node1%s", accept)
	}
	return config, nil
}

// freeAddress checks that rank 0 can listen there, and turns port 0 into a free one.
func freeAddress(ctx context.Context, addr string) (string, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return "", err
	}
	host, _, _ := net.SplitHostPort(addr)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return net.JoinHostPort(host, port), l.Close()
}

// namesHost is false of what stands for every interface.
func namesHost(host string) bool { return host != "" && !net.ParseIP(host).IsUnspecified() }

// joinCommandLine is empty without --accept.
func joinCommandLine(c *cli.Context, comm *ranks.Comm) string {
	accept, _ := acceptAddress(c) // it has been checked
	if accept == "" {
		return ""
	}
	addr := accept
	switch host, port, _ := net.SplitHostPort(accept); {
	case namesHost(host) && port != "0":
	case launcherClient() != nil:
		addr = os.Getenv(jobenv.Addr)
	default: // this rank's own addresses, with the port that outlasts a restart
		var candidates []string
		for _, own := range jobenv.SplitList(comm.Addr()) {
			host, _, _ = net.SplitHostPort(own)
			candidates = append(candidates, net.JoinHostPort(host, port))
		}
		addr = strings.Join(candidates, ",")
	}
	if strings.Contains(addr, "[") { // which a shell would expand
		addr = "'" + addr + "'"
	}
	return "goclust join " + addr
}
