package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
	"github.com/goclust/goclust/engine/internal/weights/disk"
)

// An Outline stands in for the weights that the cache lacks, with temporary files that
// have their headers, and holes for the rest. They can be planned for, but not run.
type Outline struct {
	mu       sync.Mutex
	dir      string // a cache, made on first use
	cacheDir string // the real one
	missing  int64
}

type outlineKey struct{}

// WithOutline has all that is resolved under a context outlined or, with nil, downloaded.
func WithOutline(ctx context.Context, o *Outline) context.Context {
	return context.WithValue(ctx, outlineKey{}, o)
}

// OutlineOf returns that of a context, or nil.
func OutlineOf(ctx context.Context) *Outline {
	o, _ := ctx.Value(outlineKey{}).(*Outline)
	return o
}

// Missing returns the bytes that a download would take. It is 0 for nil.
func (o *Outline) Missing() int64 {
	if o == nil {
		return 0
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.missing
}

// CheckRoom returns the error that the download would meet on this disk.
func (o *Outline) CheckRoom() error {
	dir := o.cacheDir
	for _, known := disk.Free(dir); !known && dir != filepath.Dir(dir); _, known = disk.Free(dir) {
		dir = filepath.Dir(dir)
	}
	return checkRoom(dir, o.Missing())
}

// Close removes the files.
func (o *Outline) Close() error { return os.RemoveAll(o.dir) }

// outlining returns a resolver like r, whose snapshots lie in the outline.
func (r *resolver) outlining(o *Outline) (_ *resolver, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.dir == "" {
		if o.dir, err = os.MkdirTemp("", "goclust-headers-"); err != nil {
			return nil, outlineError(err)
		}
	}
	o.cacheDir = r.cacheDir
	own := *r
	own.cache, own.outline, own.real = newCache(o.dir, r.name.repo), o, r
	return &own, nil
}

func outlineError(err error) error {
	return fmt.Errorf("%w; set TMPDIR to a writable folder on a disk that can hold files with holes", err)
}

// fetchOutline links to the real file if that is at hand or holds no weights.
func (r *resolver) fetchOutline(ctx context.Context, commit string, f file) error {
	path := r.cache.snapshot(commit, f.name)
	if present(path, f) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return outlineError(err)
	}
	if r.lacksHeader(commit, f) {
		return r.writeOutline(ctx, commit, f, path)
	}
	if err := r.real.fetch(ctx, commit, f); err != nil {
		return err
	}
	target, err := filepath.Abs(r.real.cache.snapshot(commit, f.name))
	if err != nil {
		return err
	}
	return os.Symlink(target, path)
}

// lacksHeader reports whether a file is to be outlined. One that the hub describes wrongly is left to fetch to refuse.
func (r *resolver) lacksHeader(commit string, f file) bool {
	holdsWeights := filepath.Ext(f.name) == ".gguf" || filepath.Ext(f.name) == ".safetensors"
	return r.outline != nil && holdsWeights && f.check() == nil && !present(r.real.cache.snapshot(commit, f.name), f) && !present(r.real.cache.blob(f), f)
}

func (r *resolver) writeOutline(ctx context.Context, commit string, f file, path string) error {
	out, err := os.Create(path)
	if err != nil {
		return outlineError(err)
	}
	defer out.Close()
	if err := fillOutline(&fileStart{ctx: ctx, resolver: r, commit: commit, file: f, out: out}); err != nil {
		return errors.Join(fmt.Errorf("reading the header of %s: %w", f.name, err), os.Remove(path))
	}
	r.outline.mu.Lock()
	defer r.outline.mu.Unlock()
	r.outline.missing += f.size
	return nil
}

// fillOutline gives small tensors ones, since opening a model checks its scales and frequencies.
// One that came only in part with the header is filled too.
func fillOutline(s *fileStart) error {
	const small = 4 << 10
	ones := map[dtype.Type]string{dtype.F32: "\x00\x00\x80\x3f", dtype.F16: "\x00\x3c", dtype.BF16: "\x80\x3f"}
	var err error
	fill := func(t dtype.Type, data *io.SectionReader) {
		if one := ones[t]; err == nil && one != "" && data.Size() <= small {
			if from, offset, size := data.Outer(); from == s && offset+size > s.done {
				_, err = s.out.WriteAt(bytes.Repeat([]byte(one), int(size)/len(one)), offset)
			}
		}
	}
	if filepath.Ext(s.name) == ".gguf" {
		tensors, err := gguf.ReadDirectory(s, s.size)
		if err != nil {
			return err
		}
		for _, t := range tensors {
			fill(t.Type, t.Data)
		}
	} else {
		tensors, err := safetensors.ReadDirectory(s, s.size)
		if err != nil {
			return err
		}
		for _, t := range tensors {
			if encoding, plain := t.Type(); plain {
				fill(encoding, t.Data)
			}
		}
	}
	if err = errors.Join(err, s.out.Truncate(s.size)); err != nil {
		return outlineError(err)
	}
	return nil
}

// A fileStart downloads as much of a file's beginning as is read from it.
type fileStart struct {
	ctx      context.Context
	resolver *resolver
	commit   string
	file
	out  *os.File
	done int64
}

func (s *fileStart) ReadAt(p []byte, offset int64) (int, error) {
	const leastAsked = 128 << 10
	if end := offset + int64(len(p)); end > s.done {
		end = min(s.size, max(end, 2*s.done, leastAsked))
		if err := s.resolver.retry(s.ctx, func() error { return s.extend(end) }, &s.done); err != nil {
			return 0, err
		}
	}
	return s.out.ReadAt(p, offset)
}

func (s *fileStart) extend(end int64) error {
	if s.done == end {
		return nil
	}
	r := s.resolver
	reply, err := r.client.get(s.ctx, r.client.url(r.name.repo, "resolve", s.commit, s.name), span{s.done, end}, r.stallTimeout)
	if err != nil {
		return err
	}
	defer reply.close()
	// A server that ignores ranges sends again what is here already.
	n, err := io.CopyN(io.NewOffsetWriter(s.out, reply.start), reply, end-reply.start)
	s.done = max(s.done, reply.start+n)
	if errors.Is(err, io.EOF) {
		return &transient{error: fmt.Errorf("%s sent only %d of %d bytes; try again", reply.host, s.done, end)}
	}
	return err
}
