// Package hub turns a name such as hf:OWNER/NAME:Q4_K_M into a path on disk. It
// downloads from the Hugging Face hub into the cache that huggingface_hub keeps,
// with the same layout, locks and variables, so that the two share their files.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/engine/internal/models"
)

// Resolve returns the path of the named model's GGUF file or folder, after
// downloading what the cache lacks. If the hub cannot be asked, a cached copy
// serves. Any number of processes may resolve one name at once, and each file is
// downloaded by one of them.
//
// Progress may be nil. It is called from the calling goroutine as a file
// arrives, whoever downloads it, and last with done equal to total.
func Resolve(ctx context.Context, name string, progress func(file string, done, total int64)) (path string, err error) {
	return resolve(ctx, name, true, progress)
}

// ResolveTokenizer is [Resolve] for a caller that needs only the tokenizer. It
// leaves out a folder's weights, and takes any architecture.
func ResolveTokenizer(ctx context.Context, name string, progress func(file string, done, total int64)) (path string, err error) {
	return resolve(ctx, name, false, progress)
}

// Cached is [Resolve] from the cache alone. It contacts nothing.
func Cached(name string) (path string, err error) {
	s, err := readSettings(os.Getenv)
	if err != nil {
		return "", err
	}
	if _, err := parseName(name); err != nil {
		return "", err
	}
	s.offline = true
	if path, err = s.resolve(context.Background(), name, true, nil); err != nil {
		return "", fmt.Errorf("%s: %w in %s; load it once to download it", name, fs.ErrNotExist, s.cacheDir)
	}
	return path, nil
}

func resolve(ctx context.Context, name string, weights bool, progress func(file string, done, total int64)) (string, error) {
	s, err := readSettings(os.Getenv)
	if err != nil {
		return "", err
	}
	return s.resolve(ctx, name, weights, progress)
}

// resolver is the state of one call.
type resolver struct {
	settings
	name     modelName
	weights  bool // wanted, and not only the tokenizer
	cache    cache
	client   *client
	progress func(file string, done, total int64)

	outline *Outline  // or nil
	real    *resolver // with an outline, of the cache that lasts
}

func (s settings) newResolver(ctx context.Context, text string, weights bool, progress func(file string, done, total int64)) (*resolver, error) {
	name, err := parseName(text)
	if err != nil {
		return nil, err
	}
	if progress == nil {
		progress = func(string, int64, int64) {}
	}
	r := &resolver{settings: s, name: name, weights: weights, cache: newCache(s.cacheDir, name.repo), client: newClient(s), progress: progress}
	if o := OutlineOf(ctx); o != nil {
		return r.outlining(o)
	}
	return r, nil
}

func (s settings) resolve(ctx context.Context, text string, weights bool, progress func(file string, done, total int64)) (string, error) {
	r, err := s.newResolver(ctx, text, weights, progress)
	if err != nil {
		return "", err
	}
	defer r.client.close()
	path, err := r.run(ctx)
	if err != nil {
		return "", fmt.Errorf("%s: %w", text, err)
	}
	return path, nil
}

func (r *resolver) run(ctx context.Context) (string, error) {
	cached, notCached := cmp.Or(r.real, r).fromCache()
	if r.offline {
		if notCached != nil {
			return "", fmt.Errorf("HF_HUB_OFFLINE is set and the model is not all in %s; unset it to download", r.cacheDir)
		}
		return cached, nil
	}

	var latest revision
	list := func() (err error) {
		latest, err = r.client.latest(ctx, r.name.repo)
		return err
	}
	if notCached == nil {
		// With a copy at hand, an absent network is not worth a second try.
		if err := list(); err != nil && ctx.Err() == nil {
			return cached, nil
		} else if err != nil {
			return "", err
		}
	} else if err := r.retry(ctx, list, nil); err != nil {
		return "", err
	}

	path, err := r.assemble(latest, func(files []file) error { return r.fetchAll(ctx, latest.commit, files) })
	if err != nil {
		return "", err
	}
	return path, r.cache.setMain(latest.commit)
}

// fetchAll takes headers several at a time, since each is mostly waiting, and whole files in turn.
func (r *resolver) fetchAll(ctx context.Context, commit string, files []file) error {
	const headersAtOnce = 8
	headers, within := errgroup.WithContext(ctx)
	headers.SetLimit(headersAtOnce)
	for _, f := range files {
		if r.lacksHeader(commit, f) {
			headers.Go(func() error { return r.fetch(within, commit, f) })
		} else if err := r.fetch(ctx, commit, f); err != nil {
			return cmp.Or(headers.Wait(), err)
		}
	}
	return headers.Wait()
}

// fromCache resolves the name against the files of the last revision seen.
func (r *resolver) fromCache() (string, error) {
	last, err := r.cache.main()
	if err != nil {
		return "", err
	}
	return r.assemble(last, func([]file) error { return nil })
}

// assemble chooses the files that the name calls for, has obtain put them in
// the revision's snapshot, and returns the path to open.
func (r *resolver) assemble(rev revision, obtain func([]file) error) (string, error) {
	get := func(names []string) error {
		var files []file
		for _, name := range names {
			f, ok := rev.files[name]
			if !ok {
				return fmt.Errorf("the repository lacks %.200q; choose another copy of the model", name)
			}
			files = append(files, f)
		}
		return obtain(files)
	}
	if !wantsFolder(rev, r.name.selector, r.weights) {
		parts, err := chooseGGUF(rev, r.name.selector)
		if err != nil {
			return "", err
		}
		return r.cache.snapshot(rev.commit, parts[0]), get(parts)
	}

	dir := r.cache.snapshot(rev.commit, "")
	if err := get(smallFiles(rev)); err != nil || !r.weights {
		return dir, err
	}
	moduleWeights, err := getModules(rev, dir, get)
	if err != nil {
		return "", err
	}
	if _, err := models.ReadConfig(dir); err != nil && !errors.Is(err, models.ErrOnlyHead) {
		return "", err
	}
	if err := get(moduleWeights); err != nil {
		return "", err
	}
	if rev.has(safetensors.SingleName) {
		return dir, get([]string{safetensors.SingleName})
	}
	if err := get([]string{safetensors.IndexName}); err != nil {
		return "", err
	}
	index, err := safetensors.ReadIndex(r.cache.snapshot(rev.commit, safetensors.IndexName))
	if err != nil {
		return "", err
	}
	return dir, get(index.Shards())
}
