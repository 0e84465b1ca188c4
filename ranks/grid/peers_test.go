//go:build peers

package grid_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/ranks/rankstest"
)

// Six ranks make grids of 3 by 2 and 3 by 2 by 1, which have every kind of neighbour.
func TestMatchesMPICH(t *testing.T) {
	const size = 6
	dir := runCart(t, size)
	rankstest.Run(t, size, nil, func(ctx context.Context, c *ranks.Comm) error {
		var got []string
		if c.Rank() == 0 {
			got = describeDims(t)
		}
		for n := 2; n <= 3; n++ {
			for wraps := range 1 << n {
				line, err := describeGrid(ctx, c, n, wraps)
				if err != nil {
					return err
				}
				got = append(got, line)
			}
		}
		text, err := os.ReadFile(filepath.Join(dir, fmt.Sprint("rank", c.Rank())))
		want := strings.Split(strings.TrimSpace(string(text)), "\n")
		if err != nil || len(got) != len(want) {
			return errors.Join(err, fmt.Errorf("got %d lines, and MPICH %d", len(got), len(want)))
		}
		for i := range got {
			if got[i] != want[i] {
				t.Errorf("rank %d, line %d:\n  got %s\nMPICH %s", c.Rank(), i+1, got[i], want[i])
			}
		}
		return nil
	})
}

// runCart returns the folder in which each rank of testdata/cart.c has left a file.
func runCart(t *testing.T, size int) string {
	home, dir := os.Getenv("MPICH_HOME"), t.TempDir()
	if home == "" {
		need.Skip(t, "needs $MPICH_HOME")
	}
	for _, args := range [][]string{
		{"mpicc", "-Wl,-rpath," + filepath.Join(home, "lib"), "-o", "cart", filepath.Join(need.Root(t), "ranks/grid/testdata/cart.c")},
		{"mpiexec", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1", "-launcher", "fork", "-n", fmt.Sprint(size), "./cart"},
	} {
		cmd := exec.CommandContext(t.Context(), need.Program(t, filepath.Join(home, "bin", args[0])), args[1:]...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "MPICH_CC=cc", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=shm", "MPIR_CVAR_ENABLE_GPU=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", cmd, err, out)
		}
	}
	return dir
}

func describeDims(t *testing.T) (lines []string) {
	for size := 1; size <= 5000; size++ {
		for n := 1; n <= 5; n++ {
			dims := make([]int, n)
			if n == 5 {
				dims[1] = []int{3, 1, 1}[size%3]
			}
			dims, err := grid.Dims(size, dims)
			if err != nil {
				t.Error(err)
			}
			lines = append(lines, fmt.Sprint("dims ", dims))
		}
	}
	return lines
}

func describeGrid(ctx context.Context, c *ranks.Comm, n, wraps int) (string, error) {
	g, err := grid.New(ctx, c, make([]int, n), periodicBy(wraps, n))
	if err != nil {
		return "", err
	}
	beyond := g.Coords(c.Rank())
	for dim := range n {
		beyond[dim] -= 5 * (wraps >> dim & 1)
	}
	line := fmt.Sprint("grid ", g.Rank(beyond...), " ", g.Coords(c.Rank()))
	for dim := range n {
		for steps := -4; steps <= 4; steps++ {
			from, to := g.Shift(dim, steps)
			line += fmt.Sprintf(" %d>%d", max(from, -1), max(to, -1))
		}
	}
	got := make([]int, 2*n)
	var dst, src [][]int
	for side := range got {
		got[side] = -1
		dst, src = append(dst, got[side:side+1]), append(src, []int{10*c.Rank() + side})
	}
	if err := grid.Exchange(ctx, g, dst, src); err != nil {
		return "", err
	}
	sub, err := g.Sub(ctx, []int{0, 2}[:n-1]...)
	if err != nil {
		return "", err
	}
	members := make([]int, sub.Comm().Size())
	err = errors.Join(collectives.AllGather(ctx, sub.Comm(), members, []int{c.Rank()}), sub.Comm().Close(ctx))
	return fmt.Sprint(line, " ", got, members), err
}
