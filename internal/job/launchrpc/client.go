// Package launchrpc carries a rank's requests to the launcher that started it,
// through a Unix socket of its host's agent. A rank uses it to reach a host that a
// firewall hides, to learn that another will never join, to say where a failure
// began, to say that it means to survive another's loss, to play its part in a
// job that heals, and to send its trace.
package launchrpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/scheduler"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/sys/awake"
)

// Client calls the launcher. A rank that has none holds a nil *Client.
type Client struct {
	Socket string // the agent's
	Secret string // the job's
	Slot   int    // this process's local rank
}

// Inherited returns the Client of a process in that place, or nil unless goclust started it.
func Inherited(place scheduler.Place) *Client {
	if place.Launcher != scheduler.Goclust {
		return nil
	}
	return &Client{Socket: os.Getenv(jobenv.Agent), Secret: os.Getenv(jobenv.Secret), Slot: place.LocalRank}
}

// Dial returns a stream to addr as dialled on the host of peer, a rank of the
// job. ctx bounds only the opening.
func (c *Client) Dial(ctx context.Context, peer int, addr string) (net.Conn, error) {
	return c.open(ctx, Request{Peer: peer, Addr: addr})
}

const (
	// answerTime bounds a wait for the launcher, which may itself be what was lost.
	answerTime = 2 * time.Second
	// Lease is how long a hold lasts unless it is renewed, so that a rank that
	// freezes cannot keep a failed job alive.
	Lease = 3 * time.Second
)

// Hold keeps the launcher from ending the job over a failure, until release is
// called or this process ends or freezes. Pass release the ranks of the job that
// the survivors go on without, or none if they cannot go on. The launcher ends
// those ranks and forgives them. On a nil Client, neither does anything.
func (c *Client) Hold(ctx context.Context) (release func(lost []int)) {
	return c.lease(ctx, Request{Hold: true})
}

// Keys has the launcher pass on each key of its terminal as it is pressed, even
// Ctrl-C. Like the next, it lasts as a Hold does.
func (c *Client) Keys(ctx context.Context) (release func()) {
	end := c.lease(ctx, Request{Keys: true})
	return func() { end(nil) }
}

// Linger keeps the launcher from killing ranks that it has signalled to end.
func (c *Client) Linger(ctx context.Context) (release func()) {
	end := c.lease(ctx, Request{Linger: true})
	return func() { end(nil) }
}

func (c *Client) lease(ctx context.Context, request Request) (release func(lost []int)) {
	if c == nil {
		return func([]int) {}
	}
	ctx, cancel := awake.WithTimeout(ctx, answerTime)
	defer cancel()
	conn, err := c.open(ctx, request)
	if err != nil {
		return func([]int) {} // a launcher that is gone has no grace to hold off
	}
	released := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-time.After(Lease / 8):
				_ = Write(conn, request) // a failure ends the hold, as it should
			case <-released:
				return
			}
		}
	})
	return func(lost []int) {
		defer conn.Close()
		defer awake.AfterFunc(answerTime, func() { conn.Close() })()
		close(released)
		renewing.Wait()
		// The answer shows that the launcher knew before this rank could exit.
		_ = ask(conn, Request{Lost: lost})
	}
}

// AwaitEnd returns the first rank of the job to end, which may have done so
// already. It returns nil if ctx ends first, or if there is no launcher to ask.
//
// The question is put even if ctx has ended, since it also tells the launcher
// that these ranks have heartbeats of their own.
func (c *Client) AwaitEnd(ctx context.Context) *End {
	opening, cancel := awake.WithTimeout(context.WithoutCancel(ctx), answerTime)
	defer cancel()
	conn, err := c.open(opening, Request{Watch: true})
	if err != nil {
		return nil
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	end := &End{Text: "the launcher or its agent ended"}
	if Read(conn, end) != nil && ctx.Err() != nil {
		return nil
	}
	return end
}

// Suspect tells the launcher that a failure began with rank. Those that follow
// it often exit sooner, and would otherwise decide the job's status.
func (c *Client) Suspect(ctx context.Context, rank int) {
	if conn, err := c.open(ctx, Request{Suspect: &rank}); err == nil {
		conn.Close()
	}
}

// open waits as long as ctx allows, up to a day: the answer crosses the network, and may
// have to outlast any outage that the launcher and its agent do.
func (c *Client) open(ctx context.Context, request Request) (net.Conn, error) {
	request.Slot = c.Slot
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket)
	if err == nil {
		err = handshake.GuardFor(ctx, conn, 24*time.Hour, func() error {
			if err := identity(c.Secret).Client(conn, 0); err != nil {
				return err
			}
			return ask(conn, request)
		})
	}
	if err != nil {
		return nil, fmt.Errorf("through the launcher: %w", err)
	}
	return conn, nil
}

func ask(conn net.Conn, request Request) error {
	var reply Reply
	if err := Write(conn, request); err != nil {
		return err
	}
	if err := Read(conn, &reply); err != nil {
		return err
	}
	if reply.Failure != "" {
		return errors.New(reply.Failure)
	}
	return nil
}

// Admit is the agent's half of the greeting. It closes conn if that fails.
func Admit(ctx context.Context, conn net.Conn, secret string) error {
	return handshake.Guard(ctx, conn, func() error {
		_, err := identity(secret).Server(conn)
		return err
	})
}

// identity has a secret of its own, so that no greeting here serves at a rank.
// The prefix is part of the protocol.
func identity(secret string) handshake.Identity {
	return handshake.Identity{Secret: "tether " + secret}
}
