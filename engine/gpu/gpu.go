// Package gpu lets package engine compute on NVIDIA GPUs. Import it for its effect:
//
//	import _ "github.com/goclust/goclust/engine/gpu"
//
// and see Device in engine.Options. It imports package cuda, so the binary needs
// glibc, and at run time only the driver.
package gpu

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/cuda/kernel"
	"github.com/goclust/goclust/ranks"
)

//go:generate -command ptxgen go run ../../internal/cuda/ptxgen
//go:generate ptxgen compute_50 kernels/sm50.ptx kernels/common.cu kernels/rows.cu kernels/weights.cu kernels/pack.cu kernels/product.cu kernels/attention.cu
//go:generate ptxgen compute_61 kernels/sm61.ptx kernels/common.cu kernels/rows.cu kernels/weights.cu kernels/pack.cu kernels/product.cu kernels/attention.cu
var (
	//go:embed kernels/sm50.ptx
	withoutDP4A []byte
	//go:embed kernels/sm61.ptx
	withDP4A []byte
)

func init() { accelerator.Backends = append(accelerator.Backends, backEnd{}) }

type backEnd struct{}

func (backEnd) Name() string { return "cuda" }

// largestHead is LargestHead in attention.cu.
const largestHead = 256

func (backEnd) Lacks(needs backend.Needs) error {
	var lacking []string
	for _, op := range needs.Ops {
		lacking = append(lacking, string(op))
	}
	for _, t := range needs.Types {
		if _, ok := layouts[t]; !ok {
			lacking = append(lacking, "weights of "+t.String())
		}
	}
	if needs.LargestHead > largestHead {
		lacking = append(lacking, fmt.Sprintf("heads of %d dimensions", needs.LargestHead))
	}
	if lacking == nil {
		return nil
	}
	return fmt.Errorf("the GPU has no kernels for this model's %s; use the device cpu", strings.Join(lacking, ", "))
}

func (backEnd) Find() (installed bool, err error) {
	_, err = cuda.Devices()
	return !errors.Is(err, driver.ErrAbsent), err
}

func (backEnd) Open(ctx context.Context, c *ranks.Comm) (accelerator.Accelerator, error) {
	d, err := cuda.ForRank(ctx, c)
	if err != nil {
		return nil, err
	}
	g, err := newCard(d)
	if err != nil {
		_ = d.Close() // the first failure says more
		return nil, err
	}
	if err := g.check(ctx); err != nil {
		_ = g.Close()
		return nil, err
	}
	return g, nil
}

// A card is an open GPU with the engine's kernels.
type card struct {
	*cuda.Device
	runner   *kernel.Runner
	kernels  map[string]*kernel.Function
	slabSize func(n, given int) int
}

func newCard(d *cuda.Device) (*card, error) {
	const firstWithDP4A = 61
	code := withDP4A
	if d.Info().Capability < firstWithDP4A {
		code = withoutDP4A
	}
	runner, err := kernel.Load(d.Context(), code)
	if err != nil {
		return nil, fmt.Errorf("cannot load the kernels on %v: %w", d.Info(), err)
	}
	g := &card{Device: d, runner: runner, slabSize: slabSize, kernels: make(map[string]*kernel.Function)}
	for _, name := range []string{
		"each", "normalise", "quantise_rows", "pack", "multiply_vectors", "multiply_tiles", "multiply_split_tiles", "multiply_float_tiles",
		"store", "attend_F32", "attend_F16", "attend_Q8_0", "merge_shares",
	} {
		if g.kernels[name], err = runner.Find(name); err != nil {
			_ = runner.Close() // the first failure says more
			return nil, err
		}
	}
	return g, nil
}

func (g *card) Close() error { return cmp.Or(g.runner.Close(), g.Device.Close()) }

func (g *card) Facts() (accelerator.Facts, error) {
	info := g.Info()
	free, err := g.runner.FreeMemory()
	return accelerator.Facts{Name: info.Name, UUID: info.UUID, Free: free, Integrated: info.Integrated}, err
}

func (g *card) NewDevice() accelerator.Device { return g.newProcessor() }
