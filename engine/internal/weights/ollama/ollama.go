// Package ollama finds the models that Ollama has downloaded. It only reads.
//
// Ollama keeps a manifest for each name in manifests/HOST/NAMESPACE/MODEL/TAG. That lists
// layers, which are files in blobs/ named by their digests.
package ollama

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

const (
	// serviceFolder is where the service that Ollama's installer sets up on Linux has its models.
	serviceFolder    = "/usr/share/ollama/.ollama/models"
	maxManifestBytes = 16 << 20 // one that is not GGUF has a layer for each tensor
	mediaPrefix      = "application/vnd.ollama.image."
)

// A Model is what a manifest leads to.
type Model struct {
	Path      string    // of the GGUF file
	Params    string    // the path of its parameters in JSON, or ""
	Draft     string    // the path of a GGUF file that guesses for it, or ""
	Projector string    // the path of its vision tower's file, or ""
	Modified  time.Time // when it was pulled or created
}

// A NotFoundError is for a name that is neither a file's nor a model's.
type NotFoundError struct{ Problem, Cure string }

func (e *NotFoundError) Error() string { return e.Problem + "; " + e.Cure }

// Unwrap returns [fs.ErrNotExist].
func (e *NotFoundError) Unwrap() error { return fs.ErrNotExist }

// IsName reports whether Ollama would accept the text as a name.
func IsName(text string) bool {
	_, ok := parseName(text)
	return ok
}

// Find looks in each of Ollama's folders for a name that is no file's.
func Find(text string) (Model, error) { return find(text, folders()) }

func folders() (all []string) {
	if dir := strings.Trim(strings.TrimSpace(os.Getenv("OLLAMA_MODELS")), `"'`); dir != "" {
		all = append(all, dir)
	}
	if home, err := os.UserHomeDir(); err == nil {
		all = append(all, filepath.Join(home, ".ollama", "models"))
	}
	return append(all, serviceFolder)
}

func find(text string, folders []string) (Model, error) {
	n, ok := parseName(text)
	if !ok {
		return Model{}, fmt.Errorf("%.200q is not a name of Ollama's; write MODEL, MODEL:TAG or USER/MODEL:TAG", text)
	}
	cure := fmt.Sprintf(`check the path, or run "ollama pull %s"`, text)
	if other, ok := n.onHub(); ok {
		cure = fmt.Sprintf(`name it %s, or run "ollama pull %s"`, other, text)
	}
	for _, dir := range folders {
		path, err := descend(filepath.Join(dir, "manifests"), n[:])
		if err == nil {
			return readManifest(text, dir, path)
		}
		if errors.Is(err, fs.ErrPermission) {
			cure += fmt.Sprintf(", or join the group ollama, since you may not read %s", dir)
		}
	}
	return Model{}, &NotFoundError{text + ": no such file or directory, and no model of that name in Ollama's folders", cure}
}

// descend follows a path whose parts may be in any case, as Ollama does. The exact spelling wins.
func descend(path string, parts []string) (string, error) {
	if len(parts) == 0 {
		_, err := os.Stat(path)
		return path, err
	}
	found, failure := descend(filepath.Join(path, parts[0]), parts[1:])
	if failure == nil {
		return found, nil
	}
	entries, _ := os.ReadDir(path) // the failure above says why there are none
	for _, entry := range entries {
		if entry.Name() == parts[0] || !strings.EqualFold(entry.Name(), parts[0]) {
			continue
		}
		if found, err := descend(filepath.Join(path, entry.Name()), parts[1:]); err == nil {
			return found, nil
		}
	}
	return "", failure
}

var digestPattern = regexp.MustCompile(`^sha256[:-]([[:xdigit:]]{64})$`)

func readManifest(text, dir, path string) (m Model, _ error) {
	var manifest struct {
		Layers []struct{ MediaType, Digest string }
	}
	info, err := os.Stat(path)
	if err == nil {
		err = modelfile.ReadJSON(path, maxManifestBytes, &manifest)
	}
	if err != nil {
		return Model{}, fmt.Errorf("%s: %w", text, err)
	}
	m.Modified = info.ModTime()
	for _, layer := range manifest.Layers {
		var blob string
		if digest := digestPattern.FindStringSubmatch(layer.Digest); digest != nil {
			blob = filepath.Join(dir, "blobs", "sha256-"+digest[1])
		}
		switch layer.MediaType {
		case mediaPrefix + "adapter":
			return Model{}, fmt.Errorf("%s has a LoRA adapter, which is not supported; merge it into its base model first", text)
		case mediaPrefix + "params":
			m.Params = blob
		case mediaPrefix + "projector":
			m.Projector = blob
		case mediaPrefix + "draft":
			m.Draft = blob
		case mediaPrefix + "model":
			if m.Path != "" {
				return Model{}, fmt.Errorf("%s has its weights in several layers, which is not supported; name its GGUF files, or an hf: repository", text)
			}
			if _, err := os.Stat(blob); blob == "" || errors.Is(err, fs.ErrNotExist) {
				return Model{}, fmt.Errorf(`%s: the weights that %s lists are missing; run "ollama pull %s" again`, text, path, text)
			}
			m.Path = blob
		}
	}
	if m.Path == "" {
		return Model{}, fmt.Errorf("%s has no GGUF file, so it runs only in Ollama's cloud or its MLX engine; pull another tag, such as one that ends in q4_K_M", text)
	}
	return m, nil
}
