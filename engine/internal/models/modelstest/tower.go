package modelstest

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
)

const towerWidth, patch = 16, 2

// Tower returns an mmproj file for the "qwen35" or the "gemma4" of Configs. With Qwen's, a
// token is 4 pixels square.
func Tower(name string) gguftest.File {
	f := gguftest.File{Metadata: map[string]any{
		"general.architecture": "clip", "clip.vision.embedding_length": uint32(towerWidth), "clip.vision.patch_size": uint32(patch),
		"clip.vision.block_count": uint32(1), "clip.vision.attention.head_count": uint32(1),
	}}
	rng := rand.New(rand.NewPCG(3, 0))
	add := func(names string, shape ...int) {
		slices.Reverse(shape)
		for name := range strings.FieldsSeq(names) {
			n := 1
			for _, size := range shape {
				n *= size
			}
			weights := make([]float32, n)
			for i := range weights {
				weights[i] = float32(rng.NormFloat64() / 3)
			}
			f.Tensors = append(f.Tensors, gguftest.Tensor{Name: strings.Replace(name, "#", "v.blk.0.", 1), Type: dtype.F32, Shape: shape, Data: offheap.As[byte](weights)})
		}
	}
	const w = towerWidth
	add("v.patch_embd.weight", w, 3, patch, patch)
	add("#attn_q.weight #attn_k.weight #attn_v.weight #attn_out.weight #ffn_up.weight #ffn_down.weight", w, w)
	add("#ln1.weight #ln2.weight", w)
	if name == "gemma4" {
		f.Metadata["clip.vision.projector_type"], f.Metadata["clip.vision.projector.scale_factor"] = "gemma4v", uint32(1)
		add("#attn_q_norm.weight #attn_k_norm.weight #attn_post_norm.weight #ffn_post_norm.weight", w)
		add("#ffn_gate.weight", w, w)
		add("v.position_embd.weight", 2, 40, w)
		add("mm.input_projection.weight", width, w)
		return f
	}
	f.Metadata["clip.projector_type"], f.Metadata["clip.vision.image_min_pixels"] = "qwen3vl_merger", uint32(256)
	add("v.patch_embd.weight.1", w, 3, patch, patch)
	add("v.patch_embd.bias #attn_q.bias #attn_k.bias #attn_v.bias #attn_out.bias #ffn_up.bias #ffn_down.bias #ln1.bias #ln2.bias v.post_ln.weight v.post_ln.bias", w)
	add("v.position_embd.weight", 9, w)
	add("mm.0.weight", 4*w, 4*w)
	add("mm.0.bias", 4*w)
	add("mm.2.weight", width, 4*w)
	add("mm.2.bias", width)
	return f
}

// AddTower lets the model in a folder see, and returns the path of its Tower. The tokens
// that mark images take the places of some letters.
func AddTower(t testing.TB, dir, name string) (mmproj string) {
	t.Helper()
	marks := []string{"<|image_pad|>", "<|vision_start|>", "<|vision_end|>"}
	if name == "gemma4" {
		marks = []string{"<|image|>", "<|image>", "<image|>"}
	}
	path := filepath.Join(dir, "tokenizer.json")
	var tokenizer map[string]any
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &tokenizer)
	}
	if err != nil {
		t.Fatal(err)
	}
	ids := tokenizer["model"].(map[string]any)["vocab"].(map[string]any)
	for i, letter := range []string{"j", "q", "z"} {
		added := map[string]any{"id": ids[letter], "content": marks[i], "special": true, "normalized": false}
		tokenizer["added_tokens"], ids[marks[i]] = append(tokenizer["added_tokens"].([]any), added), ids[letter]
		delete(ids, letter)
	}
	if text, err = json.Marshal(tokenizer); err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return gguftest.Write(t, Tower(name))
}

// Picture returns a PNG file of noise.
func Picture(width, height int, seed uint64) []byte {
	picture, rng := image.NewRGBA(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(seed, 0))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(rng.Uint32())
		if i%4 == 3 {
			picture.Pix[i] = 255
		}
	}
	var file bytes.Buffer
	_ = png.Encode(&file, picture) // a buffer takes all
	return file.Bytes()
}
