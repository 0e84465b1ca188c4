package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/plural"
	"github.com/goclust/goclust/ranks"
)

func modelFlag() cli.Flag {
	return &cli.StringFlag{Name: "model", Aliases: []string{"m"}, Usage: "the `MODEL`: a GGUF file, a Hugging Face folder, hf:OWNER/NAME[:FILE-OR-QUANT], or its name in Ollama"}
}

func mmprojFlag() cli.Flag {
	return &cli.StringFlag{Name: "mmproj", EnvVars: []string{"GOCLUST_MMPROJ"}, DefaultText: "the model's own, if it has one",
		Usage: "see images with the vision tower in llama.cpp's `FILE`, on rank 0's host; none for no images"}
}

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print the result as JSON"} }

// modelFlags returns a command's own flags and those of all that run a model.
func modelFlags(context cli.Flag, own ...cli.Flag) []cli.Flag {
	return slices.Concat([]cli.Flag{modelFlag()}, own, resourceFlags(), []cli.Flag{
		&cli.StringFlag{Name: "split", EnvVars: []string{"GOCLUST_SPLIT"}, Value: "auto", Usage: "share out the model by `WAY`: auto, tensor, pipeline or expert"},
		workloadFlag(),
		&cli.BoolFlag{Name: "reproducible", EnvVars: []string{"GOCLUST_REPRODUCIBLE"}, Usage: "compute the same bits under any split and number of ranks"},
		&cli.StringFlag{Name: "quant", EnvVars: []string{"GOCLUST_QUANT"}, Usage: "quantise a 16-bit model to `TYPE` as it loads: q8_0 or q4_0"},
		&cli.StringFlag{Name: "kv-type", EnvVars: []string{"GOCLUST_KV_TYPE"}, DefaultText: "f16", Usage: "keep the KV cache in `TYPE`: f32, f16 or q8_0"},
		context,
	}, jobFlags())
}

// resourceFlags say what one rank may use.
func resourceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.IntFlag{Name: "threads", Aliases: []string{"t"}, Base: 10, EnvVars: []string{"GOCLUST_THREADS"},
			DefaultText: "its share of the cores", Usage: "compute with `T` threads on each rank"},
		&cli.StringFlag{Name: "device", EnvVars: []string{"GOCLUST_DEVICE"}, Value: "auto", Usage: "compute on `DEVICE`: auto, cpu, or cuda, which with --hosts starts a rank for each GPU"},
		&cli.GenericFlag{Name: "memory", EnvVars: []string{"GOCLUST_MEMORY"}, Value: new(byteSize), DefaultText: "what is free",
			Usage: "use at most `SIZE` on each rank, such as 1.5GiB"},
	}
}

// checkResources tries those flags on a group of this process alone, so that a mistake troubles no server.
func checkResources(c *cli.Context) error {
	comm, err := ranks.Join(c.Context, &ranks.Config{Size: 1})
	if err != nil {
		return err
	}
	return closeJob(c.Context, comm, inGroup(c.Context, c, comm, func(*engine.Group) error { return nil }))
}

func contextFlag(byDefault string) cli.Flag {
	return &cli.IntFlag{Name: "ctx", Base: 10, EnvVars: []string{"GOCLUST_CTX"}, DefaultText: byDefault, Usage: "allow `N` tokens in a sequence"}
}

// generatingFlags is modelFlags for the commands that write text.
func generatingFlags(own ...cli.Flag) []cli.Flag {
	return modelFlags(contextFlag("as many as fit"), append(own,
		&cli.IntFlag{Name: "speculate", Base: 10, EnvVars: []string{"GOCLUST_SPECULATE"}, DefaultText: "none, or 15 with a draft",
			Usage: "guess up to `N` tokens ahead, as many as pay, from the text so far and any draft"},
		&cli.StringFlag{Name: "draft", EnvVars: []string{"GOCLUST_DRAFT"}, DefaultText: "the model's own draft head, if it has one",
			Usage: "guess with the small `MODEL` or draft head; none for neither"},
	)...)
}

// A byteSize is a flag such as 900MB or 1.5GiB.
type byteSize int64

func (b *byteSize) Set(text string) error {
	text = strings.TrimSpace(text)
	n, err := humanize.ParseBytes(text)
	// The parser drops commas, and so would read 1,5GiB as 15GiB.
	if err != nil || strings.Contains(text, ",") || n > math.MaxInt64 || n < 1<<20 && text != "0" {
		return errors.New("give a size with its unit and no comma, such as 1.5GiB")
	}
	*b = byteSize(n)
	return nil
}

func (b *byteSize) String() string { return fmt.Sprint(int64(*b)) }

func checkModelNamed(c *cli.Context) error {
	if c.String("model") == "" {
		return usageErrorf(c, "name a model with -m")
	}
	return nil
}

// A leader is rank 0's work. It logs the description of the job once it has
// accepted its input, so that a refusal is the only line.
type leader func(m *engine.Model, description string) error

// onModel loads the model on every rank and runs lead on rank 0. That rank reads
// its input first, so that a wrong file is told before a long load.
func onModel(c *cli.Context, read func(*cli.Context) (string, error), lead func(c *cli.Context, m *engine.Model, input, description string) error) error {
	if err := checkModelNamed(c); err != nil {
		return err
	}
	return onRanks(c, func(_ context.Context, comm *ranks.Comm) (err error) {
		var input string
		if comm.Rank() == 0 {
			if input, err = read(c); err != nil {
				return whereMissing(comm, err)
			}
		}
		_, err = withModel(c, comm, workloadOf(c, input), func(m *engine.Model, description string) error { return lead(c, m, input, description) })
		return err
	})
}

// modelOptions also returns what ends their progress displays.
func modelOptions(c *cli.Context, comm *ranks.Comm) (_ *engine.Options, finish func()) {
	opts := &engine.Options{
		Device: c.String("device"), Threads: c.Int("threads"), Context: c.Int("ctx"), Split: c.String("split"), Quant: c.String("quant"), KVType: c.String("kv-type"),
		Memory: int64(*c.Generic("memory").(*byteSize)), Speculate: c.Int("speculate"), Draft: draftOf(c, c.String("draft")), Parallel: c.Int("parallel"),
		Workload: workloadOf(c, ""), Reproducible: c.Bool("reproducible"), MMProj: c.String("mmproj"),
	}
	if name := c.Command.Name; name == "generate" || name == "chat" {
		opts.Parallel = 1 // they write one text at a time
	}
	if !hasFlag(c.Command, "mmproj") {
		opts.MMProj = "none" // so that none is downloaded
	}
	downloads := newDownloadDisplay(c.App.ErrWriter)
	if comm.Rank() == 0 {
		opts.Download, opts.Transfer = downloads.update, downloads.transfer
	}
	return opts, downloads.finish
}

// draftOf returns the draft that is named, or else leaves out the model's head where it
// would never guess.
func draftOf(c *cli.Context, named string) string {
	if named == "" && (!hasFlag(c.Command, "draft") || c.IsSet("speculate") && c.Int("speculate") == 0) {
		return "none"
	}
	return named
}

// withModel is one rank's part of onModel.
func withModel(c *cli.Context, comm *ranks.Comm, work engine.Workload, lead leader) (engine.Info, error) {
	opts, finish := modelOptions(c, comm)
	opts.Workload = work
	start := time.Now()
	m, err := engine.Load(c.Context, comm, c.String("model"), opts)
	finish()
	if err != nil {
		return engine.Info{}, err
	}
	if comm.Size() > 1 {
		leaveThreadFree(m.Info().Threads)
	}
	if comm.Rank() == 0 {
		err = lead(m, describe(m.Info(), m.Placement(), time.Since(start)))
	} else {
		err = m.Follow(c.Context)
	}
	err = cmp.Or(err, m.Close(c.Context))
	return m.Info(), err
}

// leaveThreadFree is for sums that overlap with computing, which need one when data comes.
func leaveThreadFree(computing int) { runtime.GOMAXPROCS(max(computing+1, runtime.GOMAXPROCS(0))) }

func describe(info engine.Info, p engine.Placement, took time.Duration) string {
	text := fmt.Sprintf("loaded %s in %.1f s", cmp.Or(strings.Map(printable, info.Name), "the model"), took.Seconds())
	var working []engine.Share
	for _, s := range p.Shares {
		if s.Layers > 0 {
			working = append(working, s)
		}
	}
	last := working[len(working)-1]
	switch {
	case len(working) > 1 && p.Split == "copy":
		text += fmt.Sprintf(", copied to %d ranks by %s", len(working), last.Link)
	case len(working) > 1:
		text += fmt.Sprintf(", in the %s split over %d ranks by %s", p.Split, len(working), last.Link)
	case len(p.Shares) > 1:
		text += fmt.Sprintf(" on %s", last.Member)
	}
	if first := p.Shares[0]; first.Layers > 0 && first.GPU != "" {
		text += fmt.Sprintf("; rank 0 has %.0f MiB of weights on its %s", float64(info.WeightBytes)/(1<<20), first.GPU)
	} else if first.Layers > 0 {
		text += fmt.Sprintf("; rank 0 has %.0f MiB of weights, %s, %s kernels", float64(info.WeightBytes)/(1<<20), plural.Of(info.Threads, "thread"), engine.Kernels())
	}
	return strings.Join(append([]string{text}, p.Notes...), "\n")
}

// printable keeps a name from a model's file from steering the terminal.
func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return -1
}
