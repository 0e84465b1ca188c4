// Standin plays a rank of a healing job towards the launcher, and meets no other
// rank, so that a test decides all that the launcher hears. Files in the folder that
// its argument names tell it what to do.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/job/scheduler"
)

func file(name string) string { return filepath.Join(os.Args[1], name) }

func exists(name string) bool {
	_, err := os.Stat(file(name))
	return err == nil
}

func main() {
	ctx := context.Background()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	place, _ := scheduler.Detect(os.Getenv)
	client, host, rank := launchrpc.Inherited(place), os.Getenv(jobenv.Host), place.Rank
	if exists(fmt.Sprint("fail-", host, "-", place.LocalRank)) {
		os.Exit(3)
	}
	if place.Newcomer && !exists("shy") {
		for rank = 100; os.Mkdir(file(strconv.Itoa(rank)), 0o700) != nil; {
			rank++
		}
		client.Seat(ctx, rank)
	}
	if rank == 0 {
		lead(ctx, client, place.Size)
	}
	fmt.Println("up", host, place.LocalRank, rank, os.Getpid(), os.Getenv(jobenv.Addr), listen(rank), "-"+os.Getenv("NOTIFY_SOCKET"))
	<-signals
	for exists("hold") {
		fmt.Fprint(os.Stdout, "handing over ", host, "\n")
		time.Sleep(20 * time.Millisecond)
	}
	if len(signals) == 0 {
		_ = os.WriteFile(file(fmt.Sprint("handed-", rank)), nil, 0o600)
	}
}

// listen returns a port that tells callers the rank.
func listen(rank int) int {
	l, err := net.Listen("tcp", ":0")
	if err != nil {
		panic(err)
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			fmt.Fprint(conn, rank)
			conn.Close()
		}
	}()
	return l.Addr().(*net.TCPAddr).Port
}

func lead(ctx context.Context, client *launchrpc.Client, size int) {
	go client.Pulse(ctx)
	if exists(fmt.Sprint("never-meet-", size)) {
		fmt.Println(client.AwaitEnd(ctx).Text)
		os.Exit(1)
	}
	go client.WatchHosts(ctx, func(picture launchrpc.Hosts) {
		var states []string
		for _, h := range picture.Hosts {
			states = append(states, fmt.Sprintf("%s=%s/%d", h.Name, h.State, len(h.Ranks)))
			if !h.RetryAt.IsZero() {
				states[len(states)-1] += "/out"
			}
		}
		fmt.Println("hosts", strings.Join(states, " "))
	})
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Println("read", lines.Text())
		}
	}()
	go func() {
		for ; ; time.Sleep(10 * time.Millisecond) {
			if order, err := os.ReadFile(file("order")); err == nil {
				os.Remove(file("order"))
				obey(ctx, client, string(order))
			}
		}
	}()
}

func obey(ctx context.Context, client *launchrpc.Client, order string) {
	var verb, addr string
	var n int
	_, _ = fmt.Sscan(order, &verb, &n, &addr)
	switch verb {
	case "exit":
		os.Exit(n)
	case "shrink":
		client.Hold(ctx)([]int{n})
	case "secret":
		fmt.Println("secret", client.Secret)
	case "dial":
		conn, err := client.Dial(ctx, n, addr)
		if err != nil {
			panic(err)
		}
		defer conn.Close()
		answer, _ := io.ReadAll(conn)
		fmt.Printf("reached %s\n", answer)
	}
}
