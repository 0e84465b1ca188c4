package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/internal/link/bind"
	"github.com/goclust/goclust/internal/link/handshake"
)

// serveRequests passes the requests of this host's ranks to the launcher, and serves
// those that come from it. Its goroutines end with the agent.
func serveRequests(session *protocol.Session, secret string) (net.Listener, error) {
	listener, err := net.Listen("unix", socketPrefix+rand.Text())
	if err != nil {
		return nil, fmt.Errorf("cannot open a socket for its ranks: %w", err)
	}
	go handshake.Serve(listener, func(conn net.Conn) {
		defer conn.Close()
		if launchrpc.Admit(context.Background(), conn, secret) != nil {
			return
		}
		if stream, err := session.Open(); err == nil {
			protocol.Splice(conn.(*net.UnixConn), stream)
		}
	})
	go session.Serve(func(stream protocol.Stream) {
		var request launchrpc.Request
		switch {
		case launchrpc.Read(stream, &request) != nil:
		case request.Status:
			_ = launchrpc.Write(stream, statusOf(listener.Addr().String()))
		default:
			dialFor(stream, request.Addr)
		}
	})
	return listener, nil
}

// statusOf returns the zero Job unless one of this agent's ranks answers. They have its
// socket, whereas other jobs may have the same secret.
func statusOf(socket string) status.Job {
	jobs, _ := status.FindHere(context.Background())
	for _, job := range jobs {
		if hasVariables(job.PID, []string{jobenv.Agent + "=" + socket}) {
			return job
		}
	}
	return status.Job{}
}

// dialFor connects a rank of another host to a listener on this one.
func dialFor(stream protocol.Stream, addr string) {
	conn, err := dialOwn(addr)
	if err != nil {
		_ = launchrpc.Write(stream, launchrpc.Reply{Failure: err.Error()})
		return
	}
	defer conn.Close()
	if launchrpc.Write(stream, launchrpc.Reply{}) == nil {
		protocol.Splice(conn.(*net.TCPConn), stream)
	}
}

// dialOwn refuses other hosts' addresses, so that the relay is no way into the network behind it.
func dialOwn(addr string) (net.Conn, error) {
	if target, err := netip.ParseAddrPort(addr); err != nil || !slices.Contains(bind.OwnAddrs(), target.Addr()) {
		return nil, fmt.Errorf("%s is not an address of that rank's host", addr)
	}
	return handshake.Dial(context.Background(), addr)
}
