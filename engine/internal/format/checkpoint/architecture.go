package checkpoint

import "slices"

// An architecture is a decoder of Llama's kind, told by how it differs. Each
// has a file of its own.
type architecture struct {
	name  string // general.architecture in GGUF
	model string // model_type in config.json
	class string // of transformers
	Traits

	// interleaved says that GGUF's converter puts the two halves of each
	// rotated pair side by side.
	interleaved bool
	// fused says that queries, keys and values are one tensor, and gate and up
	// another.
	fused bool
	// partialRope says that RoPE may turn only a part of each head.
	partialRope bool
	// globalEvery is the period of the layers that have no sliding window, or 0
	// if all layers have it.
	globalEvery int
	// localRopeBase, if set, gives the layers with a window their own RoPE.
	localRopeBase float64
	// normBias is what a folder's norm weights lack. GGUF's converter adds it.
	normBias float32
	// experts, if set, names the parts of a mixture in a folder.
	experts *expertNames
	// vision, if set, says that files may hold a vision tower too.
	vision *visionWrapper

	// defaults sets what transformers assumes for keys that config.json leaves
	// out, and adjust mends what it would read differently.
	defaults, adjust func(*config)
	// ggufDefaults gives what published GGUF files leave out, and finish mends
	// what they cannot say, or say wrongly.
	ggufDefaults func(*metadata) ggufDefaults
	finish       func(*metadata, *Params)
}

// ggufDefaults stand in for keys that are absent. Zero means the usual default.
type ggufDefaults struct {
	window                      int
	epsilon, scoreCap, logitCap float64
	ropeBase, ropeFactor        float64
}

// Traits are the optional steps of a forward pass.
type Traits struct {
	Biases         bool // queries, keys and values have them
	HeadNorms      bool // each head's query and key are normalised
	PostNorms      bool // so is what each half of a layer adds
	GELU           bool // in place of SiLU
	ScaleEmbedding bool // by the root of the width
}

var architectures = []*architecture{&llama, &mistral, &mixtral, &qwen2, &qwen3, &qwen3MoE, &gemma2, &gemma3, &phi3}

func findArchitecture(name string, match func(*architecture) bool) (*architecture, error) {
	i := slices.IndexFunc(architectures, match)
	if i < 0 {
		return nil, unsupported("the model has the architecture %.60q", name)
	}
	return architectures[i], nil
}

// slidingLayers says of each layer whether it has the window.
func slidingLayers(p Params, globalEvery int) []bool {
	slides := make([]bool, p.Layers)
	for i := range slides {
		slides[i] = p.SlidingWindow > 0 && (globalEvery <= 0 || (i+1)%globalEvery != 0)
	}
	return slides
}
