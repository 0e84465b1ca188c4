package models

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/engine/internal/nn"
)

// A folder of sentence-transformers has these files beside its transformer's.
const (
	modulesName     = "modules.json"
	transformerName = "sentence_bert_config.json"
	promptsName     = "config_sentence_transformers.json"
)

const maxModules, maxModuleBytes = 16, 1 << 20

// EncoderFiles lists the files that say what follows a folder's transformer. Any may be absent.
func EncoderFiles() []string { return []string{modulesName, transformerName, promptsName} }

// ModuleFiles lists, with slashes, the further files that those of a folder call for.
func ModuleFiles(dir string) (settings, weights []string, _ error) {
	modules, err := readModules(dir)
	for _, m := range modules {
		if slices.Contains([]string{"Pooling", "Dense", "LogitScore"}, m.kind()) {
			settings = append(settings, m.config())
		}
		if m.kind() == "Dense" {
			weights = append(weights, m.weights())
		}
	}
	return settings, weights, err
}

// A module is one step of sentence-transformers.
type module struct{ Path, Type string }

func (m module) kind() string    { return lastWord(m.Type) }
func (m module) config() string  { return path.Join(m.Path, "config.json") }
func (m module) weights() string { return path.Join(m.Path, safetensors.SingleName) }

// lastWord returns a Python class without its package.
func lastWord(class string) string { return class[strings.LastIndex(class, ".")+1:] }

// readModules returns those after the transformer.
func readModules(dir string) ([]module, error) {
	var modules []module
	if err := readIfThere(dir, modulesName, &modules); err != nil || len(modules) == 0 {
		return nil, err
	}
	switch first := modules[0]; {
	case len(modules) > maxModules:
		return nil, checkpoint.Damaged("%s lists over %d modules", modulesName, maxModules)
	case first.kind() != "Transformer" || path.Clean(first.Path) != ".":
		return nil, unsupported("the first of the model's %s is a %.40q in %.40q", modulesName, first.kind(), first.Path)
	}
	for _, m := range modules[1:] {
		if !filepath.IsLocal(m.Path) || strings.ContainsFunc(m.Path, unicode.IsControl) {
			return nil, checkpoint.Damaged("%s names %.80q, which is not within the model's folder", modulesName, m.Path)
		}
	}
	return modules[1:], nil
}

func readIfThere(dir, name string, into any) error {
	if err := modelfile.ReadJSON(filepath.Join(dir, name), maxModuleBytes, into); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// modulesOf returns those of one kind. A GGUF file has none.
func (s *settings) modulesOf(kind string) []module {
	if s.GGUF != nil {
		return nil
	}
	modules, err := readModules(s.Folder())
	s.fail(err)
	return slices.DeleteFunc(modules, func(m module) bool { return m.kind() != kind })
}

func (s *settings) hasModule(kind string) bool { return len(s.modulesOf(kind)) > 0 }

func (d *decoder) readModule(m module, into any) {
	err := modelfile.ReadJSON(filepath.Join(d.Folder(), m.config()), maxModuleBytes, into)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s calls for %.80q, which is missing; download it into the model's folder", modulesName, m.config())
	}
	d.fail(err)
}

// addModules follows a folder's modules. Without any, it takes the mean, as sentence-transformers does.
func (d *decoder) addModules() {
	modules, err := readModules(d.Folder())
	d.fail(err)
	if len(modules) == 0 {
		d.pool(nn.PoolMean)
	}
	for i, m := range modules {
		switch kind := m.kind(); {
		case kind == "Pooling" && i == 0:
			d.addPooling(m)
		case kind == "Dense" && i > 0:
			d.addDense(m, fmt.Sprint("dense_", i+1))
		case kind == "Normalize" && i > 0 && i == len(modules)-1:
			d.Encoding.Normalised = true
		default:
			d.fail(unsupported("the model has a %.40q as step %d of its %s", kind, i+1, modulesName))
		}
	}
}

// poolings has both the old keys and the new values.
var poolings = map[string]nn.Pool{
	"mean_tokens": nn.PoolMean, "cls_token": nn.PoolFirst, "lasttoken": nn.PoolLast, "max_tokens": nn.PoolMax,
	"mean": nn.PoolMean, "cls": nn.PoolFirst, "max": nn.PoolMax,
}

func (d *decoder) addPooling(m module) {
	var config map[string]any
	d.readModule(m, &config)
	var modes []string
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if mode, ok := strings.CutPrefix(key, "pooling_mode_"); ok && config[key] == true {
			modes = append(modes, mode)
		}
	}
	if mode := config["pooling_mode"]; mode != nil {
		modes = strings.Fields(strings.Trim(fmt.Sprint(mode), "[]"))
	}
	pool, known := poolings[strings.Join(modes, " and ")]
	switch {
	case !known:
		d.fail(unsupported("the model pools by %.80q", strings.Join(modes, " and ")))
	case config["include_prompt"] == false && pool != nn.PoolLast && len(d.Encoding.Prompts) > 0:
		d.fail(unsupported("the model leaves its prompts out of its pooling"))
	}
	d.pool(pool)
}

func (d *decoder) addDense(m module, name string) {
	config := struct {
		Outputs    modelfile.Whole `json:"out_features"`
		Bias       bool
		Activation string `json:"activation_function"`
		Residual   bool   `json:"use_residual"`
	}{Bias: true, Activation: "Tanh"}
	d.readModule(m, &config)
	if config.Residual {
		d.fail(unsupported("the model's dense layer adds its input to its output"))
	}
	if d.err == nil {
		d.fail(d.AddModule(m.weights(), name+"."))
	}
	d.project(nn.Weight(name, name+".linear"), d.bounded(key{folder: "out_features"}, int(config.Outputs), 1, maxLength), config.Bias)
	switch activation := lastWord(config.Activation); activation {
	case "Tanh":
		d.Encoding.After = append(d.Encoding.After, nn.Tanh{})
	case "Identity":
	default:
		d.fail(unsupported("the model's dense layer has the activation %.40q", activation))
	}
}

// readUsage takes a folder's prompts, and the length at which its makers cut texts.
func (d *decoder) readUsage() {
	var settings struct {
		Length    float64 `json:"max_seq_length"`
		Lowercase bool    `json:"do_lower_case"`
	}
	var usage struct {
		Prompts map[string]string
		Default string `json:"default_prompt_name"`
	}
	var tokenizer struct {
		Length float64 `json:"model_max_length"`
	}
	d.fail(readIfThere(d.Folder(), transformerName, &settings))
	d.fail(readIfThere(d.Folder(), promptsName, &usage))
	if settings.Length == 0 {
		_ = modelfile.ReadJSON(filepath.Join(d.Folder(), "tokenizer_config.json"), 16<<20, &tokenizer) // the tokenizer tells of its faults
		settings.Length = tokenizer.Length
	}
	if settings.Length >= 1 {
		d.Context = int(min(float64(d.Context), settings.Length))
	}
	if _, ok := usage.Prompts[usage.Default]; !ok && usage.Default != "" {
		d.fail(checkpoint.Damaged("%s has no prompt %.40q, its default", promptsName, usage.Default))
	}
	e := d.Encoding
	e.Lowercase, e.Prompts, e.DefaultPrompt = settings.Lowercase, usage.Prompts, usage.Default
}
