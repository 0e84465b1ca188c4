package modelstest

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/engine/internal/models"
)

const bertSizes = `"vocab_size": 331, "hidden_size": 48, "intermediate_size": 80, "num_attention_heads": 4, "num_hidden_layers": 2,
	"max_position_embeddings": 64, "model_type": "bert"`

func pooling(mode string) map[string]string {
	return map[string]string{
		"modules.json":                      `[{"path": "", "type": "Transformer"}, {"path": "1_Pooling", "type": "Pooling"}]`,
		"1_Pooling/config.json":             `{"pooling_mode": "` + mode + `"}`,
		"config_sentence_transformers.json": `{"prompts": {"query": "asked: "}}`,
	}
}

func withConfig(files map[string]string, config string) map[string]string {
	files["config.json"] = config
	return files
}

// Encoders has the settings of tiny ones, by the names of their files.
var Encoders = map[string]map[string]string{
	"bert":   withConfig(pooling("mean"), `{`+bertSizes+`}`),
	"ranker": {"config.json": `{` + bertSizes + `, "architectures": ["BertForSequenceClassification"], "num_labels": 1}`},
	"qwen3":  withConfig(pooling("lasttoken"), `{`+sizes+`, "model_type": "qwen3", "num_hidden_layers": 3, "max_position_embeddings": 200}`),
}

// WriteEncoder is WriteFolder for one of those, with some of its files replaced.
func WriteEncoder(t testing.TB, name string, changed map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	if err := SaveEncoder(dir, name, changed); err != nil {
		t.Fatal(err)
	}
	return dir
}

// SaveEncoder is SaveFolder for one of those.
func SaveEncoder(dir, name string, changed map[string]string) error {
	files := maps.Clone(Encoders[name])
	maps.Copy(files, changed)
	if _, err := saveConfig(dir, files["config.json"]); err != nil {
		return err
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	m, err := models.ReadConfig(dir)
	if err != nil {
		return err
	}
	return saveTensors(dir, randomTensors(m.Tensors(), 1))
}
