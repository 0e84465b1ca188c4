package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
)

// job is the processes of one run, and what their ranks have printed.
type job struct {
	port     int // of the meeting
	commands []*exec.Cmd
	alone    map[int]*os.Process // of the ranks that have one to themselves
	output   *os.File
	lines    *bufio.Scanner
	counts   map[string]int
	last     map[string]time.Time
}

// start gives rank 0 and the victims a process each, so that they can be measured and struck.
func start(ctx context.Context, size int, victims ...int) (_ *job, err error) {
	l, err := handshake.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := l.Addr().(*net.TCPAddr)
	defer l.Close()
	socket, err := l.(*net.TCPListener).File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	j := &job{
		port: addr.Port, alone: make(map[int]*os.Process), output: output, lines: bufio.NewScanner(output),
		counts: make(map[string]int), last: make(map[string]time.Time),
	}
	env := append(os.Environ(), "GOCLUST_SECRET="+rand.Text(), "GOCLUST_ADDR="+addr.String(), fmt.Sprint("SCALE_SIZE=", size))
	for first, count := 0, 0; first < size; first += count {
		count = *perHost - first%*perHost
		if *processes || first == 0 || slices.Contains(victims, first) {
			count = 1
		}
		cmd := exec.CommandContext(ctx, *program, strconv.Itoa(first), strconv.Itoa(count))
		for _, victim := range victims {
			cmd.Args = append(cmd.Args, strconv.Itoa(victim))
		}
		cmd.Env = append(slices.Clip(env), fmt.Sprint("GOCLUST_HOST=node", first / *perHost))
		cmd.Stdout, cmd.Stderr = input, os.Stderr
		if first == 0 {
			cmd.ExtraFiles, cmd.Env = []*os.File{socket}, append(cmd.Env, "GOCLUST_LISTEN_FD=3")
		}
		if err := cmd.Start(); err != nil {
			j.stop()
			return nil, err
		}
		j.commands = append(j.commands, cmd)
		if count == 1 {
			j.alone[first] = cmd.Process
		}
	}
	return j, nil
}

// await returns once so many ranks have printed event.
func (j *job) await(ctx context.Context, event string, count int) error {
	for j.counts[event] < count {
		if !j.lines.Scan() {
			return errors.Join(fmt.Errorf("the job ended with %d of %d ranks at %q", j.counts[event], count, event), ctx.Err())
		}
		line := j.lines.Text()
		if strings.HasPrefix(line, "failed") {
			return errors.New(line)
		}
		j.counts[line]++
		j.last[line] = time.Now()
	}
	return nil
}

func (j *job) stop() {
	for _, cmd := range j.commands {
		_ = cmd.Process.Kill() // most have ended
	}
	for _, cmd := range j.commands {
		_ = cmd.Wait()
	}
	j.output.Close()
}
