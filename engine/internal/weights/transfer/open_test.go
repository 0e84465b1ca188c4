package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/engine/internal/format/safetensors/safetensorstest"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/ranks"
)

// splitGGUF saves the small model in three files.
func splitGGUF(t *testing.T) (paths []string) {
	whole, err := checkpointtest.GGUF(small)
	must(t, err)
	dir := t.TempDir()
	for i, tensors := range slices.Collect(slices.Chunk(whole.Tensors, (len(whole.Tensors)+2)/3)) {
		part := gguftest.File{Metadata: map[string]any{}, Tensors: tensors}
		if i == 0 {
			part.Metadata = whole.Metadata
		}
		part.Metadata["split.no"], part.Metadata["split.count"], part.Metadata["split.tensors.count"] = uint16(i), uint16(3), int32(len(whole.Tensors))
		paths = append(paths, filepath.Join(dir, fmt.Sprintf("m-%05d-of-00003.gguf", i+1)))
		must(t, os.WriteFile(paths[i], part.Bytes(), 0o600))
	}
	return paths
}

// shardedFolder saves the small model as a folder of three shards.
func shardedFolder(t *testing.T) (paths []string) {
	dir := checkpointtest.WriteFolder(t, small)
	single, err := safetensors.OpenFolder(dir)
	must(t, err)
	defer single.Close()
	var shards [3][]safetensorstest.Tensor
	var index []string
	name := func(i int) string { return fmt.Sprintf("model-%05d-of-00003.safetensors", i+1) }
	for i, tensor := range single.Tensors {
		data := make([]byte, tensor.Data.Size())
		_, err := tensor.Data.ReadAt(data, 0)
		must(t, err)
		shards[i%3] = append(shards[i%3], safetensorstest.Tensor{Name: tensor.Name, DType: tensor.DType, Shape: tensor.Shape, Data: data})
		index = append(index, fmt.Sprintf("%q:%q", tensor.Name, name(i%3)))
	}
	for i, shard := range shards {
		paths = append(paths, filepath.Join(dir, name(i)))
		must(t, os.WriteFile(paths[i], safetensorstest.Bytes(shard...), 0o600))
	}
	must(t, os.WriteFile(filepath.Join(dir, safetensors.IndexName), []byte(`{"weight_map":{`+strings.Join(index, ",")+"}}"), 0o600))
	must(t, os.Remove(filepath.Join(dir, safetensors.SingleName)))
	return paths
}

var severalFiles = map[string]func(*testing.T) []string{"split GGUF": splitGGUF, "sharded safetensors": shardedFolder}

func TestAnyRankMayHaveTheModelUnderAnyOfItsNames(t *testing.T) {
	const text = "Once upon a time</s>"
	for kind, save := range severalFiles {
		t.Run(kind, func(t *testing.T) {
			paths := save(t)
			k := newCluster(t, absent, absent, paths[0])
			vocab, err := k.openTruth().Tokenizer()
			must(t, err)
			want := vocab.Encode(text, tokenizer.Options{BOS: true, Special: true})
			for i, path := range paths {
				k.names[2] = path
				k.mustRun(func(ctx context.Context, c *ranks.Comm, m *Model) error {
					if err := k.load(ctx, c, m); err != nil || c.Rank() != 0 {
						return err
					}
					vocab, err := m.Checkpoint.Tokenizer()
					if err == nil && !slices.Equal(vocab.Encode(text, tokenizer.Options{BOS: true, Special: true}), want) {
						t.Error("rank 0's tokenizer is not the model's")
					}
					return err
				})
				if i == 0 {
					k.wantSent(k.share(0), k.share(1), 0)
				} else {
					k.wantSent(0, 0, 0)
				}
				copies := k.cached(0, "text-*/*")
				if i == 1 {
					flip(t, copies[len(copies)-1], 1)
				}
			}
		})
	}
}

func TestTemplatesInFilesOfTheirOwnReachRankZero(t *testing.T) {
	dir := checkpointtest.WriteFolder(t, small)
	must(t, os.Mkdir(filepath.Join(dir, "additional_chat_templates"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "chat_template.jinja"), []byte("plain"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "additional_chat_templates", "tool_use.jinja"), []byte("tools"), 0o600))
	newCluster(t, absent, dir).mustRun(func(_ context.Context, c *ranks.Comm, m *Model) error {
		vocab, err := m.Checkpoint.Tokenizer()
		if err != nil {
			return err
		}
		if chat := vocab.Chat(); chat.Template != "plain" || chat.ToolTemplate != "tools" || chat.Err != nil {
			t.Errorf("rank %d has %+v", c.Rank(), chat)
		}
		return nil
	})
}

func TestAMissingOrMangledPartIsNamed(t *testing.T) {
	for kind, save := range severalFiles {
		for damage, do := range map[string]func(string) error{
			"missing":   os.Remove,
			"truncated": func(path string) error { return os.Truncate(path, 20_000) },
			"web page":  func(path string) error { return os.WriteFile(path, []byte("<!DOCTYPE html>"), 0o600) },
		} {
			t.Run(kind+"/"+damage, func(t *testing.T) {
				paths := save(t)
				must(t, do(paths[1]))
				k := newCluster(t, absent, paths[2], absent)
				k.fails(k.load, "rank 1 (node1)", paths[1], damage)

				k = newCluster(t, paths[0], save(t)[1])
				k.truth = k.names[1]
				k.start(k.share(0), 0)
				k.wantNotice("using the model on node1", paths[1], damage)
			})
		}
	}
}

func TestAModelThatIsNowhere(t *testing.T) {
	k := newCluster(t, absent, absent)
	k.fails(k.load, absent, "node0, node1", "put the model on one of these hosts")
}

func TestTheIDFollowsTheContent(t *testing.T) {
	id := func(path string) (id string) {
		newCluster(t, path).mustRun(func(_ context.Context, _ *ranks.Comm, m *Model) error {
			id = m.ID
			return nil
		})
		return id
	}
	other := small
	other.Seed++
	plain, split, tuned := id(checkpointtest.WriteGGUF(t, small)), id(splitGGUF(t)[1]), id(checkpointtest.WriteGGUF(t, other))
	if plain != split || plain == tuned {
		t.Errorf("the model is %s, in parts %s, and with other weights %s", plain, split, tuned)
	}
}

func TestOnlyRank0AsksTheHub(t *testing.T) {
	path := checkpointtest.WriteGGUF(t, small)
	content, err := os.ReadFile(path)
	must(t, err)
	var commits, downloads atomic.Int32
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "/resolve/"):
			downloads.Add(1)
			http.ServeFile(w, r, path)
		case strings.Contains(r.URL.Path, "/tree/"):
			fmt.Fprintf(w, `[{"type":"file","path":"m.gguf","lfs":{"size":%d,"oid":"%x"}}]`, len(content), sha256.Sum256(content))
		default:
			commits.Add(1)
			fmt.Fprintf(w, `{"sha":"%040d"}`, 1)
		}
	}))
	defer hub.Close()
	for name, value := range map[string]string{
		"HF_ENDPOINT": hub.URL, "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
	} {
		t.Setenv(name, value)
	}
	// Rank 1 shares rank 0's disk. Rank 2's name stands for a host that does not.
	k := newCluster(t, "hf:some/model", "hf:some/model", "hf:not/cached")
	k.truth = path
	k.start(0, 0, k.share(2))
	k.wantNotice()
	if commits.Load() != 1 || downloads.Load() != 1 {
		t.Errorf("the hub was asked for %d commits and %d files", commits.Load(), downloads.Load())
	}
}
