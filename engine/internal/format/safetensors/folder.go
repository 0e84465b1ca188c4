package safetensors

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// A folder holds its weights in one file, or in shards that an index lists.
const (
	SingleName = "model.safetensors"
	IndexName  = "model.safetensors.index.json"
)

const (
	maxIndexBytes = 64 << 20
	maxIndexed    = 1 << 20 // tensors; in NVFP4, the experts of Kimi K2.5 alone have 276,480
	maxShards     = 999
	maxShardName  = 255
)

// Index says which shard holds each tensor.
type Index struct {
	ShardOf map[string]string `json:"weight_map"`
}

// ReadIndex reads an index, and makes sure that it points only inside its folder.
func ReadIndex(path string) (Index, error) { return readIndex(path, maxIndexed) }

func readIndex(path string, mostTensors int) (Index, error) {
	var index Index
	if err := modelfile.ReadJSON(path, maxIndexBytes, &index); err != nil {
		return Index{}, err
	}
	if len(index.ShardOf) > mostTensors {
		return Index{}, fmt.Errorf("%s: it lists more than %d tensors; download it again", path, mostTensors)
	}
	shards := index.Shards()
	if len(shards) == 0 || len(shards) > maxShards {
		return Index{}, fmt.Errorf("%s: its weight_map lists %d shards, not 1 to %d; download it again", path, len(shards), maxShards)
	}
	for _, shard := range shards {
		if len(shard) > maxShardName || !filepath.IsLocal(shard) || strings.ContainsFunc(shard, unicode.IsControl) {
			return Index{}, fmt.Errorf("%s: the shard %.80q is not a file in the model's folder; download it again", path, shard)
		}
	}
	return index, nil
}

// Shards returns the names of the files, sorted.
func (x Index) Shards() []string { return slices.Compact(slices.Sorted(maps.Values(x.ShardOf))) }

// OpenFolder opens the weights of a Hugging Face folder. Like transformers, it
// prefers a single file to an index.
func OpenFolder(dir string) (*File, error) {
	single, err := Open(filepath.Join(dir, SingleName))
	if !errors.Is(err, fs.ErrNotExist) {
		return single, err
	}
	index, err := ReadIndex(filepath.Join(dir, IndexName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noWeights(dir)
	}
	if err != nil {
		return nil, err
	}
	whole := &File{}
	if err := whole.gather(dir, index); err != nil {
		return nil, errors.Join(err, whole.Close())
	}
	return whole, nil
}

func noWeights(dir string) error {
	entries, _ := os.ReadDir(dir) // only to improve the message
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "pytorch_model") {
			return fmt.Errorf("%s: the weights are PyTorch .bin files; convert them to safetensors or GGUF", dir)
		}
	}
	return fmt.Errorf("%s: there is no %s or %s; download the model's weights into this folder", dir, SingleName, IndexName)
}

func (f *File) gather(dir string, index Index) error {
	unseen := maps.Clone(index.ShardOf)
	for _, name := range index.Shards() {
		path := filepath.Join(dir, name)
		shard, err := Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: this shard is missing; download it into the model's folder", path)
		}
		if err != nil {
			return err
		}
		f.Files = append(f.Files, shard.Files...)
		for _, t := range shard.Tensors {
			if unseen[t.Name] != name {
				return fmt.Errorf("%s: it holds tensor %.80q, which %s does not put there; download the model again", path, t.Name, IndexName)
			}
			delete(unseen, t.Name)
		}
		f.Tensors = append(f.Tensors, shard.Tensors...)
	}
	if len(unseen) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(unseen)))
		return fmt.Errorf("%s: it lacks tensor %.80q, which %s puts there; download it again", filepath.Join(dir, unseen[name]), name, IndexName)
	}
	return nil
}
