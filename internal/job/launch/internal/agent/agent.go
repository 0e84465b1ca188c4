// Package agent is the launcher's deputy on one host. It starts that host's
// ranks, carries their stdio and signals, and sees that none of their processes
// outlives the job. It owns the process that it runs in.
package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// Main runs the agent with the arguments that follow [protocol.AgentArg].
func Main(args []string) error {
	if len(args) == 2 && args[0] == sweepArg {
		sweepAfterAgent(args[1])
		return nil
	}
	// Linux kills a rank when the thread that started it ends, so pin this one.
	runtime.LockOSThread()
	if err := leadSession(); err != nil {
		return err
	}
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, shutdown := newShutdown(signalled)
	defer shutdown.now()
	// Writing to a dead launcher must fail, not kill us before we clean up.
	// Catching the signal, unlike ignoring it, is not inherited by ranks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	fmt.Printf("\n%s %s\n", protocol.Greeting, protocol.Version)
	conn, err := ownStdio()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	session, plan, err := awaitPlan(conn)
	if err != nil {
		return fmt.Errorf("the launcher sent no plan: %w", err)
	}
	err = serve(ctx, session, plan, shutdown)
	if signalled.Err() != nil {
		return fmt.Errorf("the agent was stopped: %w", context.Cause(signalled))
	}
	return err
}

// leadSession puts the agent in a session of its own, which then holds the job's
// processes and no others.
func leadSession() error {
	if sid, err := unix.Getsid(0); err == nil && sid == os.Getpid() {
		return nil
	}
	if _, err := unix.Setsid(); err != nil {
		return fmt.Errorf("the agent cannot start a session: %w", err)
	}
	return nil
}

// awaitPlan has a fixed limit, since only the plan says how long to bear silence.
func awaitPlan(conn io.ReadWriteCloser) (*protocol.Session, *protocol.Plan, error) {
	defer time.AfterFunc(time.Minute, func() { conn.Close() }).Stop()
	session, err := protocol.Accept(conn)
	var order protocol.Order
	for err == nil && order.Plan == nil {
		err = session.Receive(&order)
	}
	return session, order.Plan, err
}

// serve runs one job, and returns when the launcher hangs up or is lost.
func serve(ctx context.Context, session *protocol.Session, plan *protocol.Plan, shutdown *shutdown) error {
	session.ExpectSilence(plan.Local)
	silent := make(chan bool, 1)
	watch := protocol.NewWatch(plan.LostAfter)
	watch.CannotAsk() // the launcher's machine need not listen anywhere
	go func() { silent <- session.Watch(ctx, watch, protocol.Report{}, nil) }()

	orders := make(chan protocol.Order)
	go receiveOrders(session, plan.Local, orders)
	job := &job{plan: plan, session: session, shutdown: shutdown}
	job.run(ctx, orders)
	shutdown.resume()
	session.Stdout.Close()
	session.Stderr.Close()
	session.Send(protocol.Report{Done: true})
	for range orders { //nolint:revive // The launcher hangs up once it has read everything.
	}
	session.Close()
	if <-silent {
		return fmt.Errorf("the launcher was silent for %v, so the agent ended the ranks", watch.Silent().Round(time.Second))
	}
	return nil
}

// receiveOrders passes on all but heartbeats, and closes orders when the session ends.
func receiveOrders(session *protocol.Session, local bool, orders chan<- protocol.Order) {
	defer close(orders)
	for {
		var order protocol.Order
		if session.Receive(&order) != nil {
			return
		}
		switch unix.SignalNum(order.Signal) {
		case syscall.SIGSTOP:
			session.ExpectSilence(true)
		case syscall.SIGCONT:
			session.ExpectSilence(local)
		}
		if order != (protocol.Order{}) {
			orders <- order
		}
	}
}
