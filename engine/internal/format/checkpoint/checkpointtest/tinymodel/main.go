// Tinymodel writes a tiny Llama with random weights, for tests that cannot
// import the engine's internal packages.
//
//	tinymodel [flags] PATH
//
// A PATH that ends in .gguf gets a GGUF file, and any other a Hugging Face folder.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

func main() {
	var spec checkpointtest.Spec
	flag.IntVar(&spec.Layers, "layers", 0, "number of layers")
	flag.IntVar(&spec.Width, "width", 0, "width of the embedding")
	flag.IntVar(&spec.FeedForward, "feed-forward", 0, "width of the feed-forward layers")
	flag.IntVar(&spec.Heads, "heads", 0, "number of attention heads")
	flag.IntVar(&spec.KVHeads, "kv-heads", 0, "number of key-value heads")
	flag.IntVar(&spec.HeadDim, "head-dim", 0, "size of a head")
	flag.IntVar(&spec.Context, "context", 0, "context length")
	flag.BoolVar(&spec.Tied, "tied", false, "use the embedding as the output matrix")
	flag.Uint64Var(&spec.Seed, "seed", 0, "seed of the weights")
	flag.Func("type", "type of the matrices (default F32)", func(name string) error {
		for _, spec.Type = range dtype.All() {
			if strings.EqualFold(spec.Type.String(), name) {
				return nil
			}
		}
		return fmt.Errorf("choose one of %v", dtype.All())
	})
	family := flag.String("family", "", "write a folder of one of modelstest.Configs, in place of a Llama")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: tinymodel [flags] FILE.gguf|FOLDER")
		os.Exit(2)
	}

	path, save := flag.Arg(0), checkpointtest.SaveFolder
	if strings.HasSuffix(path, ".gguf") {
		save = checkpointtest.SaveGGUF
	}
	if *family != "" {
		save = func(path string, spec checkpointtest.Spec) error {
			return modelstest.SaveFolder(path, modelstest.Configs[*family], spec.Seed)
		}
	}
	if err := save(path, spec); err != nil {
		fmt.Fprintln(os.Stderr, "tinymodel:", err)
		os.Exit(1)
	}
}
