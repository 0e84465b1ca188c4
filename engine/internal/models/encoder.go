package models

import (
	"errors"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/nn"
)

// usualText bounds an encoder's context unless more is asked for. Each copy keeps room for a
// step of that many tokens.
const usualText = 8192

var poolingKey = key{gguf: "pooling_type"}

// The values of that key.
var ggufPoolings = map[int]nn.Pool{1: nn.PoolMean, 2: nn.PoolFirst, 3: nn.PoolLast}

const ggufRanking = 4

// asEncoder returns the family of encoders that claims a file of another family, if one does.
func (s *settings) asEncoder(f *family) *family {
	for _, e := range families {
		if e.within == f && e.claims(s) {
			return e
		}
	}
	return f
}

// beginEncoding comes once the sizes are known.
func (d *decoder) beginEncoding() {
	d.Encoding = &nn.Encoding{Outputs: d.Width}
	if d.GGUF == nil {
		d.readUsage()
	}
	d.ignore(key{gguf: "classifier.output_labels"})
	d.ignore(key{folder: "tie_word_embeddings"})
}

// finishEncoding is finish for an encoder.
func (d *decoder) finishEncoding() {
	d.UsualContext = min(d.Context, usualText)
	d.Skip(d.inFile(nn.OutputName))
}

// addEmbedding ends a model that gives vectors, as its files say.
func (d *decoder) addEmbedding() {
	if d.GGUF == nil {
		d.addModules()
		return
	}
	pool, known := ggufPoolings[d.size(poolingKey, 0, 0, maxLength)]
	if !known {
		d.fail(errors.New("the file does not say how the model pools its tokens; convert it from a folder that has modules.json, or use that folder"))
	}
	d.pool(pool)
	d.Encoding.Normalised = d.flag(key{gguf: "normalize_embeddings"}, true)
}

// pool comes after the layers, and any last norm.
func (d *decoder) pool(p nn.Pool) {
	e := d.Encoding
	e.Splits = p == nn.PoolLast && !d.firstAttention().Bidirectional
	if p != nn.PoolFirst && p != nn.PoolLast {
		e.After = append(e.After, p)
		return
	}
	// No other token matters after the last attention.
	last := &d.Layers[len(d.Layers)-1]
	*last = slices.Insert(*last, 1, nn.Block(p))
}

// project adds a dense layer after the pooling.
func (d *decoder) project(name nn.Name, outputs int, biased bool) {
	e := d.Encoding
	e.After, e.Outputs = append(e.After, nn.Linear{Name: name, Outputs: outputs}), outputs
	if biased {
		e.After = append(e.After, nn.BiasOf(name))
	}
}

// classifies reports whether a folder's model has a head that scores whole texts.
func (s *settings) classifies() bool {
	var classes []string
	s.decode("architectures", &classes)
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasSuffix(class, "ForSequenceClassification") })
}

// checkOneLabel refuses a classifier that is no reranker.
func (d *decoder) checkOneLabel() {
	d.ignore(key{folder: "sbert_ce_default_activation_function"}) // scores are logits, which rank alike
	labels := map[string]any{}
	d.decode("id2label", &labels)
	if len(labels) == 0 {
		labels = map[string]any{"0": nil, "1": nil} // as transformers assumes
	}
	if n := d.size(key{folder: "num_labels"}, len(labels), 1, maxLength); n != 1 {
		d.fail(unsupported("the model sorts texts into %d classes", n))
	}
}

// renameFolder gives a folder's tensors the names that the blocks have for them. It leaves
// out those whose new name is empty.
func (d *decoder) renameFolder(rename func(name string) string) {
	if d.GGUF != nil {
		return
	}
	for _, name := range d.Unclaimed() {
		if to := rename(name); to == "" {
			d.Skip(name)
		} else if to != name {
			d.fail(d.Rename(name, to))
		}
	}
}

// addModelPrefix is for a decoder that was saved without its language head.
func (d *decoder) addModelPrefix() {
	d.renameFolder(func(name string) string {
		if part, _, _ := strings.Cut(name, "."); slices.Contains([]string{"embed_tokens", "layers", "norm"}, part) {
			return "model." + name
		}
		return name
	})
}
