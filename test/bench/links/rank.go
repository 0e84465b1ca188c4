package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/test/bench/internal/figure"
	"github.com/goclust/goclust/transport"
)

// A row is one way to move the data. Its speed is given against the row at base.
type row struct {
	name    string
	base    int
	run     func() error
	seconds []float64
}

func runRank(ctx context.Context, rank int, rate string, rounds int) (err error) {
	var comms []*ranks.Comm
	for i, cfg := range []transport.Config{{}, {Compress: "off"}, {Plaintext: true}} {
		c, err := ranks.Join(ctx, &ranks.Config{Addr: fmt.Sprint(subnet, "1:", 7001+i), Rank: rank, Size: 2, Transport: cfg})
		if err != nil {
			return err
		}
		comms = append(comms, c)
	}
	defer func() {
		for _, c := range comms {
			err = errors.Join(err, c.Close(ctx))
		}
	}()
	usual, uncompressed, plaintext := comms[0], comms[1], comms[2]
	conn, err := plainConn(ctx, usual)
	if err != nil {
		return err
	}
	defer conn.Close()

	size := sizes[rate]
	ours, theirs := generate(rank, size), generate(1-rank, size)
	scratch := make([]byte, size)
	var checks []func() error
	random := func(c *ranks.Comm) func() error {
		return summing(ctx, c, ours.bytes, theirs.bytes, &checks, func(a, b uint8) uint8 { return a + b })
	}
	bf16 := func(c *ranks.Comm) func() error {
		return summing(ctx, c, ours.halves, theirs.halves, &checks,
			func(a, b ranks.BFloat16) ranks.BFloat16 { return ranks.NewBFloat16(a.Float32() + b.Float32()) })
	}
	short := func(c *ranks.Comm) func() error {
		const size, times = 16 << 10, 1000
		once := summing(ctx, c, ours.bytes[:size], theirs.bytes[:size], &checks, func(a, b uint8) uint8 { return a + b })
		return func() (err error) {
			for i := 0; i < times && err == nil; i++ {
				err = once()
			}
			return err
		}
	}
	rows := []row{
		{name: "plain two-way TCP copy", run: func() error { return swap(conn, scratch, ours.bytes) }},
		{name: "random bytes, plaintext", run: random(plaintext)},
		{name: "random bytes", base: 1, run: random(usual)},
		{name: "random bytes, compression off", base: 2, run: random(uncompressed)},
		{name: "bf16, compression off", base: 4, run: bf16(uncompressed)},
		{name: "bf16", base: 4, run: bf16(usual)},
		{name: "bf16, plaintext", base: 5, run: bf16(plaintext)},
		{name: "1,000 times 16 KiB, plaintext", base: 7, run: short(plaintext)},
		{name: "1,000 times 16 KiB", base: 7, run: short(usual)},
	}
	if err := timeRows(ctx, usual, rows, rounds); err != nil {
		return err
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	idle, err := idleShare(ctx, usual)
	if rank == 0 && err == nil {
		report(rate, rows, idle)
	}
	return err
}

// data is the same number of random bytes and of bytes of Gaussian bf16.
type data struct {
	bytes  []uint8
	halves []ranks.BFloat16
}

func generate(rank, size int) data {
	source := rand.NewChaCha8([32]byte{byte(rank)})
	d := data{make([]uint8, size), make([]ranks.BFloat16, size/2)}
	_, _ = source.Read(d.bytes)
	random := rand.New(source)
	for i := range d.halves {
		d.halves[i] = ranks.NewBFloat16(float32(random.NormFloat64()))
	}
	return d
}

// summing returns an allreduce to time, and adds a check of its result to checks.
func summing[T ranks.Element](ctx context.Context, c *ranks.Comm, ours, theirs []T, checks *[]func() error, add func(a, b T) T) func() error {
	sum := make([]T, len(ours))
	*checks = append(*checks, func() error {
		for i := range sum {
			if want := add(ours[i], theirs[i]); sum[i] != want {
				return fmt.Errorf("element %d of a sum is %v, not %v", i, sum[i], want)
			}
		}
		return nil
	})
	return func() error { return collectives.AllReduce(ctx, c, ranks.ViewOf(sum), ranks.ViewOf(ours), ranks.Sum) }
}

func plainConn(ctx context.Context, c *ranks.Comm) (net.Conn, error) {
	const addr = subnet + "1:7000"
	if c.Rank() == 1 {
		if err := collectives.Barrier(ctx, c); err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	if err := collectives.Barrier(ctx, c); err != nil {
		return nil, err
	}
	return l.Accept()
}

func swap(conn net.Conn, dst, src []byte) error {
	written := make(chan error)
	go func() {
		_, err := conn.Write(src)
		written <- err
	}()
	_, err := io.ReadFull(conn, dst)
	return errors.Join(err, <-written)
}

// timeRows takes the slower rank's time, after one round that warms up.
func timeRows(ctx context.Context, c *ranks.Comm, rows []row, rounds int) error {
	for round := range rounds + 1 {
		for i := range rows {
			if err := collectives.Barrier(ctx, c); err != nil {
				return err
			}
			start := time.Now()
			if err := rows[i].run(); err != nil {
				return err
			}
			took := []float64{time.Since(start).Seconds()}
			if err := collectives.AllReduce(ctx, c, took, took, ranks.Max); err != nil {
				return err
			}
			if round > 0 {
				rows[i].seconds = append(rows[i].seconds, took[0])
			}
		}
	}
	return nil
}

// idleShare returns the share of a core that rank 0 uses while it waits.
func idleShare(ctx context.Context, c *ranks.Comm) (float64, error) {
	const wait = 3 * time.Second
	before := processorTime()
	if c.Rank() == 1 {
		time.Sleep(wait)
	}
	err := collectives.Barrier(ctx, c)
	return (processorTime() - before).Seconds() / wait.Seconds(), err
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func report(rate string, rows []row, idle float64) {
	fmt.Printf("| %s, %d MiB | median ms | range | speed | against |\n|---|--:|--:|--:|---|\n", rate, sizes[rate]>>20)
	for _, r := range rows {
		base := rows[r.base]
		fmt.Printf("| %s | %.0f | %.0f to %.0f | %.3f | %s |\n",
			r.name, 1e3*figure.Median(r.seconds), 1e3*slices.Min(r.seconds), 1e3*slices.Max(r.seconds), figure.Median(base.seconds)/figure.Median(r.seconds), base.name)
	}
	fmt.Printf("\nA rank that waits, in three jobs at once, uses %.2f%% of a core.\n\n", 100*idle)
}
