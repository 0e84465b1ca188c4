package engine

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/schedule"
)

// maxThreads is far above any machine, yet stops a typing slip.
const maxThreads = 1024

// Options are the settings of Load and of a Group. Zero values choose the defaults.
type Options struct {
	// Device is what this rank computes on: "cpu", "cuda", or by default "auto",
	// which takes a GPU if one passes a self-check, and otherwise the CPU. Ranks
	// may differ. GPUs need an import of package engine/gpu.
	Device string
	// Threads is the number that this rank computes with. The default is its
	// physical cores, shared with the other ranks that run on them.
	Threads int
	// Memory is the most bytes that this rank may use. The default is what is
	// free, within the limits of its cgroups and of ulimit.
	Memory int64
	// Context is the most tokens in one sequence; rank 0's value counts. The
	// default is the model's own, or as many as fit. Memory is taken only as a
	// sequence grows. A model that embeds or reranks gets no more than its own.
	Context int
	// Parallel is the most calls of Generate that run at once, up to 256; rank 0's
	// value counts. The plan makes room for their logits, and further calls wait.
	// The default is 16, and as many more as a tenth of the spare memory holds.
	Parallel int
	// Split is how the model is shared out; rank 0's value counts. "tensor" gives
	// each rank a part of every layer, "pipeline" some whole layers, and "expert"
	// some whole experts, all in shares as equal as memory allows. "auto", the
	// default, measures the ranks and takes what should be fastest, which may
	// leave some idle.
	Split string
	// Workload is what the plan should be fast at; rank 0's value counts.
	Workload Workload
	// Reproducible gives the bits of a single rank under any split and number of ranks,
	// and so also after one is lost; rank 0's value counts. Ranks that split a layer then
	// exchange more. All must have the same kind of processor.
	Reproducible bool
	// Quant is "q8_0" or "q4_0" to quantise a 16- or 32-bit model as it loads.
	Quant string
	// KVType is the type of the KV cache: "f32", "f16" or "q8_0"; rank 0's value counts.
	// The default is f16, or f32 for an F32 model.
	KVType string
	// Speculate is the most tokens, up to 15, that are guessed and not yet checked. Within
	// that, a text gets as many as are measured to pay, and is the same as without them. They
	// come from what followed the same words earlier in it, and from a draft. The default is
	// 15 with a draft, and otherwise none.
	Speculate int
	// Draft names a small model with the same vocabulary, which rank 0 runs, or a draft head,
	// or is "none". The default is the model's own head, if it has one.
	Draft string
	// MMProj names llama.cpp's mmproj file with the model's vision tower, or is "none"; rank 0's
	// value counts, and its host needs the file. The default is the tower that the model's
	// folder, Ollama or its repository on the hub has. It is loaded for the first image.
	MMProj string
	// Logger is told on rank 0 of lost ranks, and of copies of the model that are
	// damaged or differ. The default is [slog.Default].
	Logger *slog.Logger
	// Download, if set, is called as the files of an hf: name arrive.
	Download func(file string, done, total int64)
	// Transfer, if set, is called on rank 0 as a host is sent the weights that it
	// lacks, and last with done equal to total.
	Transfer func(host string, done, total int64)
	// MakeRoom, if set, is called by [Group.Load] when the model does not fit beside the
	// others, or only with a context under 8,192 tokens or with experts on disk, and would
	// do better alone. It may Close one of them and return true, and the load is then planned
	// again. After false the load takes what there is, or fails with [ErrNoRoom]. It runs on
	// the goroutine that called Load, and must not wait for another load.
	MakeRoom func() bool

	draftOf *group.Model
	cache   string            // for tests, whose ranks share an environment
	revise  func([]plan.Node) // for tests, whose links are fast

	guessAlways bool // for tests, whose models are too small for it to pay
}

func (o *Options) check() error {
	switch {
	case o.Threads < 0 || o.Threads > maxThreads:
		return fmt.Errorf("threads is %d; give 1 to %d, or 0 for one a core", o.Threads, maxThreads)
	case o.Memory < 0:
		return fmt.Errorf("the memory is %d bytes; give a positive number, or 0 for what is free", o.Memory)
	case o.Speculate < 0 || o.Speculate > schedule.MostGuesses:
		return fmt.Errorf("cannot speculate on %d tokens; give 1 to %d", o.Speculate, schedule.MostGuesses)
	case o.Parallel < 0 || o.Parallel > plan.MaxAnswers:
		return fmt.Errorf("parallel is %d; give 1 to %d", o.Parallel, plan.MaxAnswers)
	case o.Context < 0:
		return fmt.Errorf("the context is %d tokens; give a positive number, or 0 for the model's own", o.Context)
	}
	return cmp.Or(
		o.Workload.check(),
		oneOf("device", o.Device, group.Auto, group.CPU, "cuda"),
		oneOf("split", o.Split, plan.Auto, plan.Tensor, plan.Pipeline, plan.Expert),
		oneOf("quantisation", o.Quant, "q8_0", "q4_0"),
		oneOf("KV cache type", o.KVType, "f32", "f16", "q8_0"),
	)
}

func oneOf(setting, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, strings.ToLower(value)) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; use %s", setting, value, strings.Join(choices, " or "))
}

var typeNames = map[string]dtype.Type{"f32": dtype.F32, "f16": dtype.F16, "q8_0": dtype.Q8_0, "q4_0": dtype.Q4_0}
