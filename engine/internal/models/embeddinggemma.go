package models

import (
	"errors"
	"slices"

	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/nn"
)

// EmbeddingGemma is Gemma 3 looking both ways, with dense layers after its pooling.
var _ = register(family{
	gguf: "gemma-embedding", classes: []string{"Gemma3TextModel", "Gemma3ForCausalLM"}, encodes: true, defaults: gemma3.defaults,
	within: gemma3, claims: func(s *settings) bool {
		if s.GGUF != nil { // Ollama's
			return slices.ContainsFunc(s.GGUF.Tensors, func(t gguf.Tensor) bool { return t.Name == "dense.0.weight" })
		}
		var bidirectional any
		s.decode("use_bidirectional_attention", &bidirectional)
		return bidirectional == true
	},
	describe: func(d *decoder) {
		d.assume(epsilonName, 1e-6)
		d.assume("rope.freq_base", 1e6)
		d.ignore(key{gguf: "attention.causal"})
		d.addModelPrefix()
		d.centreNorms()
		layers := beginGemma(d)
		d.beginEncoding()
		d.checkActivation()
		global := d.withHeadNorms(d.attention(ropeForm{local: true}))
		global.Bidirectional = true
		localRope, network := d.localRope(global.HeadDim), d.feedForward()
		for _, window := range d.windows(layers, 6) {
			attention := global
			if window > 0 { // the files give the width of both sides together
				attention.Window, attention.Rope = window/2+1, localRope
			}
			d.add(sandwiches(d, attention, gemmaNetwork(d, network))...)
		}
		d.Encoding.After = nn.Chain{d.norm("output_norm", "model.norm")}
		d.addEmbedding()
		if d.GGUF != nil {
			addGemmaDense(d)
		}
	},
})

func addGemmaDense(d *decoder) {
	for ollama, usual := range map[string]string{"dense.0": "dense_2", "dense.1": "dense_3", "norm": "output_norm"} {
		d.fail(d.Rename(ollama+".weight", usual+".weight"))
	}
	for _, dense := range []string{"dense_2", "dense_3"} {
		name := nn.Weight(dense, "")
		if !d.hasTensor(name) {
			d.fail(errors.New("the file lacks the model's dense layers, and would give other vectors than the model; use one that was converted with --sentence-transformers-dense-modules, or the model's folder"))
		}
		d.ignore(key{gguf: dense + "_feat_in " + dense + "_feat_out"}) // the tensors say the same
		d.project(name, d.rowsOf(name, key{}, 1), false)
	}
}
