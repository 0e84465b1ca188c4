//go:build peers

package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/schedule"
	"github.com/goclust/goclust/engine/internal/weights/hub"
	"github.com/goclust/goclust/internal/testkit/need"
)

const (
	siglipTower = `"hidden_size": 40, "intermediate_size": 56, "num_hidden_layers": 2, "num_attention_heads": 2`
	qwenTower   = `"vision_config": {"hidden_size": 48, "intermediate_size": 56, "depth": 2, "num_heads": 2, "patch_size": 8,
		"out_hidden_size": 96, "num_position_embeddings": 64}`
	gemma4Tower = `"hidden_size": 48, "intermediate_size": 56, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2,
		"head_dim": 24, "position_embedding_size": 100`
)

// seers has the settings of each model's language model, and then the rest. Gemma's images
// are longer than its windows, but for the unified model, and Gemma 4's than a usual step.
var seers = map[string][2]string{
	"qwen35": {qwen35Dense, `"model_type": "qwen3_5", ` + qwenTower},
	"qwen35-moe": {
		qwen35MoE + `, "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "shared_expert_intermediate_size": 32`,
		`"model_type": "qwen3_5_moe", ` + qwenTower,
	},
	"gemma3": {
		`"model_type": "gemma3_text", "head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": 150, "num_hidden_layers": 7,
			"rope_scaling": {"rope_type": "linear", "factor": 8.0}`,
		`"model_type": "gemma3", "vision_config": {` + siglipTower + `, "image_size": 256, "patch_size": 4}`,
	},
	"gemma4-e2b": {
		gemma4Sharing + `, "hidden_size_per_layer_input": 16, "sliding_window": 150`,
		`"model_type": "gemma4", "vision_config": {` + gemma4Tower + `, "use_clipped_linears": true}`,
	},
	"gemma4-moe": {
		gemma4MoE + `, "num_experts": 4, "top_k_experts": 4, "moe_intermediate_size": 32, "sliding_window": 150, "num_hidden_layers": 7,
			"use_bidirectional_attention": "vision"`,
		`"model_type": "gemma4", "vision_config": {` + gemma4Tower + `, "standardize": true}`,
	},
	"gemma4-unified": {
		gemma4Sizes + `, "model_type": "gemma4_unified_text", "sliding_window": 290, "num_hidden_layers": 7`,
		`"model_type": "gemma4_unified", "vision_config": {"mm_embed_dim": 96, "output_proj_dims": 96, "mm_posemb_size": 40}`,
	},
	"idefics3": {`"model_type": "llama"`, `"model_type": "idefics3", "scale_factor": 2, "vision_config": {` + siglipTower + `, "image_size": 64, "patch_size": 8}`},
	// As in the 2.2B, a tile is not whole patches.
	"smolvlm": {`"model_type": "llama"`, `"model_type": "smolvlm", "scale_factor": 4, "vision_config": {` + siglipTower + `, "image_size": 60, "patch_size": 7}`},
}

// runSeeing returns the folder that testdata/seeing.py has written to.
func runSeeing(t *testing.T, command, argument string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if *keptModels != "" {
		dir = filepath.Join(*keptModels, t.Name())
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	t.Setenv("PYTHONPATH", os.Getenv("TORCHVISION_PATH"))
	python := need.Python(t, "torch", "torchvision", "PIL", "transformers", "gguf")
	if out, err := exec.CommandContext(t.Context(), python, "testdata/seeing.py", command, dir, argument).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

// A sighting is a prompt with images, and what transformers has made of it.
type sighting struct {
	Prompt   string
	Pictures []string
	Tokens   []int32

	images []Image
	logits [][]float64
}

func readSighting(t *testing.T, base string) (s sighting) {
	t.Helper()
	const rows = 6
	if err := json.Unmarshal(mustRead(t, base+".json"), &s); err != nil {
		t.Fatal(err)
	}
	for _, path := range s.Pictures {
		s.images = append(s.images, Image{Data: mustRead(t, path)})
	}
	s.logits = logitRows(mustRead(t, base+".logits"), rows)
	return s
}

// lastLogits returns those after each of a request's last n tokens, as if it had generated them.
func lastLogits(ctx context.Context, m *Model, r Request, n int) (rows [][]float64, _ error) {
	images, see, err := m.showImages(ctx, &r, r.Tokens)
	if err != nil {
		return nil, err
	}
	p := m.scheduler.NewPredictor(ctx, 0, r.CacheSalt, schedule.Speculation{})
	defer p.End()
	p.Show(images, see)
	for end := len(r.Tokens) - n + 1; end <= len(r.Tokens); end++ {
		row, err := p.After(r.Tokens[:end])
		if err != nil {
			return nil, err
		}
		rows = append(rows, widened(row))
	}
	return rows, nil
}

func compareRows(got, want [][]float64, tolerance float64) error {
	for i, row := range got {
		if off := distance(row, want[i]); !(off <= tolerance) {
			return fmt.Errorf("row %d of the logits is off by %.2g of their spread, over %g", i, off, tolerance)
		}
	}
	return nil
}

// check holds a model to the sighting's tokens and logits, and returns its own logits.
func (s sighting) check(ctx context.Context, m *Model, tolerance float64) ([][]float64, error) {
	tokens, err := spellImages(m, s.Prompt, s.images)
	if err != nil {
		return nil, err
	}
	if m.seer.Marks.Token != m.seer.Marks.Spare && !slices.Equal(tokens, s.Tokens) {
		return nil, fmt.Errorf("the tokens are\n%v\nand in transformers\n%v", tokens, s.Tokens)
	}
	got, err := lastLogits(ctx, m, Request{Tokens: tokens, Images: s.images}, len(s.logits))
	return got, errors.Join(err, compareRows(got, s.logits, tolerance))
}

func TestImagesMatchPeers(t *testing.T) {
	var configs []string
	for name, settings := range seers {
		configs = append(configs, fmt.Sprintf(`%q: {%s, "text_config": {"vocab_size": %d, "max_position_embeddings": 1024, "pad_token_id": 0,
			"bos_token_id": 1, "eos_token_id": 2, "hidden_size": 96, "intermediate_size": 64, "num_hidden_layers": 5,
			"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.1, %s}}`, name, settings[1], checkpointtest.Vocab, settings[0]))
	}
	dir := runSeeing(t, "random", "{"+strings.Join(configs, ",")+"}")
	for name := range seers {
		t.Run(name, func(t *testing.T) { checkSeer(t, filepath.Join(dir, name)) })
	}
	// This llama.cpp has another activation in Gemma 4's tower, and other ways to resample
	// SmolVLM's tiles and to stretch Qwen's positions.
	t.Run("qwen35 in llama.cpp", func(t *testing.T) { checkAgainstMTMD(t, filepath.Join(dir, "qwen35"), 64, 64) })
	t.Run("gemma3 in llama.cpp", func(t *testing.T) { checkAgainstMTMD(t, filepath.Join(dir, "gemma3"), 256, 256) })
}

func checkSeer(t *testing.T, base string) {
	const tolerance = 10 * float32Error
	s := readSighting(t, base)
	check := func(n int, layout string, opts Options, change func(*plan.Plan), s sighting, tolerance float64) (got [][]float64) {
		t.Run(fmt.Sprintf("%s on %d by %s", layout, n, opts.Split), func(t *testing.T) {
			onPlanWith(t, n, base+layout, opts, change, func(ctx context.Context, m *Model) (err error) {
				got, err = s.check(ctx, m, tolerance)
				return err
			})
		})
		return got
	}
	asIs, alone := func(*plan.Plan) {}, s
	if alone.logits = check(1, "", Options{}, asIs, s, tolerance); t.Failed() {
		return
	}
	check(3, "", Options{Split: "pipeline"}, asIs, alone, exactly)
	check(3, "-renamed", Options{Split: "tensor", Reproducible: true}, asIs, alone, exactly)
	if hasExperts(t, base) {
		check(3, "", Options{Split: "expert"}, asIs, s, tolerance)
	}
	check(3, ".gguf", Options{Split: "tensor", MMProj: base + "-mmproj.gguf"}, inTwoLanes, s, tolerance)
	if _, err := os.Stat(base + "-ollama.gguf"); err == nil {
		check(1, "-ollama.gguf", Options{}, asIs, s, tolerance)
	}
}

func inTwoLanes(p *plan.Plan) {
	for i := range p.Shares {
		p.Shares[i].Overlap = true
	}
}

func TestSmolVLMMatchesTransformers(t *testing.T) {
	published, err := hub.Resolve(t.Context(), "hf:HuggingFaceTB/SmolVLM-256M-Instruct", nil)
	if err != nil {
		need.Skip(t, "needs the model: %v", err)
	}
	// As published it would make nine tiles of the picture. This makes three.
	dir := t.TempDir()
	files, _ := filepath.Glob(filepath.Join(published, "*"))
	for _, file := range files {
		to := filepath.Join(dir, filepath.Base(file))
		if filepath.Base(file) == "preprocessor_config.json" {
			err = errors.Join(err, os.WriteFile(to, []byte(strings.Replace(string(mustRead(t, file)), "2048", "1024", 1)), 0o600))
		} else {
			err = errors.Join(err, os.Symlink(file, to))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	s := readSighting(t, filepath.Join(runSeeing(t, "trained", dir), "trained"))
	onRanks(t, 1, dir, Options{KVType: "f32"}, func(ctx context.Context, m *Model) error {
		_, err := s.check(ctx, m, 10*float32Error)
		return err
	})
}
