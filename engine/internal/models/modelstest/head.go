package modelstest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
	"github.com/goclust/goclust/engine/internal/models"
	"github.com/goclust/goclust/engine/internal/nn"
)

// Headed names those of Configs that can have a draft head.
var Headed = []string{"qwen35", "gemma4"}

const width, drafterWidth = 48, 64

const drafterConfig = `{"model_type": "gemma4_assistant", "backbone_hidden_size": 48, "text_config": {"model_type": "gemma4_text",
	"vocab_size": 331, "hidden_size": 64, "intermediate_size": 48, "num_attention_heads": 2, "num_hidden_layers": 2,
	"layer_types": ["sliding_attention", "full_attention"]}}`

// WriteHeaded saves one of Configs or MoreConfigs with a draft head, where its makers would put that.
//
// With skill the head is often right, and no lookup is: the model's next token is mostly
// the one whose id is 7 higher, and the head says so too. Otherwise all is random.
func WriteHeaded(t testing.TB, name string, skill bool) string {
	t.Helper()
	return writeHeaded(t, name, cmp.Or(Configs[name], MoreConfigs[name]), skill)
}

// WritePlainGemma is WriteHeaded for a random Gemma 4 that needs no optional operation. Nor
// does its drafter, unless that scales a layer's result.
func WritePlainGemma(t testing.TB, scales bool) string {
	t.Helper()
	var more []nn.Declared
	if scales {
		more = append(more, nn.Declared{Name: nn.Name{Folder: "model.layers.0.layer_scalar"}, Rows: 1, Cols: 1})
	}
	return writeHeaded(t, "gemma4", strings.Replace(Configs["gemma4"], `_layer_input": 8`, `_layer_input": 0`, 1), false, more...)
}

func writeHeaded(t testing.TB, name, config string, skill bool, more ...nn.Declared) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "tiny")
	m, err := saveConfig(dir, config)
	if err != nil {
		t.Fatal(err)
	}
	own, head := randomTensors(m.Tensors(), 0), randomTensors(slices.Values(append(headTensors(name, m), more...)), 1)
	if skill {
		scale := m.EmbeddingScale
		if m.Streams > 0 {
			scale *= 5 // or the model would never stray
		}
		teach(slices.Concat(own, head), scale)
	}
	if name != "gemma4" {
		own = append(own, head...)
	} else if _, err = saveConfig(dir+"-assistant", drafterConfig); errors.Is(err, models.ErrOnlyHead) {
		err = saveTensors(dir+"-assistant", head)
	}
	if err := errors.Join(err, saveTensors(dir, own)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func headTensors(name string, m *nn.Model) (all []nn.Declared) {
	add := func(name string, rows, cols int) {
		all = append(all, nn.Declared{Name: nn.Name{Folder: name + ".weight"}, Rows: rows, Cols: cols})
	}
	if name == "deepseek4" {
		return deepSeekV4Head(m)
	}
	if name == "qwen35" {
		for t := range m.Tensors() {
			if rest, ok := strings.CutPrefix(t.Folder, "model.layers.2."); ok {
				add("mtp.layers.0."+strings.TrimSuffix(rest, ".weight"), t.Rows, t.Cols)
			}
		}
		for _, norm := range []string{"norm", "pre_fc_norm_embedding", "pre_fc_norm_hidden"} {
			add("mtp."+norm, 1, width)
		}
		add("mtp.fc", width, 2*width)
		return all
	}
	for i, headDim := range []int{16, 32} {
		layer := fmt.Sprintf("model.layers.%d.", i)
		for _, norm := range []string{"input", "post_attention", "pre_feedforward", "post_feedforward"} {
			add(layer+norm+"_layernorm", 1, drafterWidth)
		}
		add(layer+"self_attn.q_proj", 2*headDim, drafterWidth)
		add(layer+"self_attn.q_norm", 1, headDim)
		add(layer+"self_attn.o_proj", drafterWidth, 2*headDim)
		add(layer+"mlp.gate_proj", 48, drafterWidth)
		add(layer+"mlp.up_proj", 48, drafterWidth)
		add(layer+"mlp.down_proj", drafterWidth, 48)
	}
	add("model.norm", 1, drafterWidth)
	add("model.embed_tokens", checkpointtest.Vocab, drafterWidth)
	add("pre_projection", drafterWidth, 2*width)
	add("post_projection", width, drafterWidth)
	return all
}

// deepSeekV4Head is the model's last layer, less its compressors, and what goes around that.
func deepSeekV4Head(m *nn.Model) (all []nn.Declared) {
	add := func(name string, rows, cols int) {
		all = append(all, nn.Declared{Name: nn.Name{Folder: "mtp.0." + name}, Rows: rows, Cols: cols})
	}
	for t := range m.Tensors() {
		name := strings.TrimPrefix(strings.TrimPrefix(t.Folder, "model."), "layers.2.")
		if slices.ContainsFunc([]string{"attn", "ffn", "hc_", "norm"}, func(start string) bool { return strings.HasPrefix(name, start) }) &&
			!strings.Contains(name, "compressor") && !strings.Contains(name, "indexer") {
			add(name, t.Rows, t.Cols)
		}
	}
	for _, input := range []string{"e", "h"} {
		add(input+"norm.weight", 1, width)
		add(input+"_proj.weight", width, width)
	}
	return all
}

// teach has a token's embedding stand out of the residual stream, though not always, and
// reads it back as the logit of another token.
func teach(tensors []safetensorstest.Tensor, embeddingScale float32) {
	const stride, inModel, inHead = 7, 14, 24
	row := func(t safetensorstest.Tensor, i int) []float32 {
		return offheap.As[float32](t.Data)[i*t.Shape[1]:][:t.Shape[1]]
	}
	embedding := tensors[0]
	for _, t := range tensors[1:] {
		switch t.Name {
		case "lm_head.weight", embedding.Name:
			clear(t.Data)
			for token := range checkpointtest.Vocab {
				copy(row(t, (token+stride)%checkpointtest.Vocab), row(embedding, token))
			}
		case "mtp.fc.weight", "mtp.0.e_proj.weight", "pre_projection.weight":
			for i := range width {
				row(t, i)[i] += inHead
			}
		}
	}
	for i := range offheap.As[float32](embedding.Data) {
		offheap.As[float32](embedding.Data)[i] *= inModel / embeddingScale
	}
}

const qwenWithHead = `{"model_type": "qwen3_5_text", "vocab_size": 331, "max_position_embeddings": 512, "hidden_size": 256, "intermediate_size": 512,
	"num_hidden_layers": 3, "full_attention_interval": 1, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 64,
	"linear_num_key_heads": 2, "linear_num_value_heads": 2, "linear_key_head_dim": 64, "linear_value_head_dim": 64, "linear_conv_kernel_dim": 4}`

// QwenGGUFs returns a Qwen3.5 of two layers as converters write it: with a random head,
// without, and the head alone.
func QwenGGUFs(t testing.TB, model, head dtype.Type) (whole, plain, apart gguftest.File) {
	t.Helper()
	rng := rand.New(rand.NewPCG(0, 0))
	plain, err := ggufOf(t.TempDir(), qwenWithHead, []dtype.Type{model}, rng)
	if err != nil {
		t.Fatal(err)
	}
	if apart, err = ggufOf(t.TempDir(), qwenWithHead, []dtype.Type{head}, rng); err != nil {
		t.Fatal(err)
	}
	inHead := func(t gguftest.Tensor) bool { return strings.HasPrefix(t.Name, "blk.2.") }
	plain.Tensors = slices.DeleteFunc(plain.Tensors, inHead)
	apart.Tensors = slices.DeleteFunc(apart.Tensors, func(t gguftest.Tensor) bool { return !inHead(t) })
	for _, d := range []nn.Declared{
		{Name: nn.Weight("enorm", ""), Rows: 1, Cols: 256}, {Name: nn.Weight("hnorm", ""), Rows: 1, Cols: 256},
		{Name: nn.Weight("shared_head_norm", ""), Rows: 1, Cols: 256}, {Name: nn.Weight("eh_proj", ""), Rows: 256, Cols: 512},
	} {
		d.GGUF = "blk.2.nextn." + d.GGUF
		apart.Tensors = append(apart.Tensors, randomTensor(d, []dtype.Type{head}, rng))
	}
	plain.Metadata["qwen35.block_count"], apart.Metadata["qwen35.nextn_predict_layers"] = uint32(2), uint32(1)
	whole = gguftest.File{Metadata: apart.Metadata, Tensors: slices.Concat(plain.Tensors, apart.Tensors)}
	apart.Tensors = append(apart.Tensors, plain.Tensors[0]) // the embedding
	return whole, plain, apart
}
