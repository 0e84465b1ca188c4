package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"

	"github.com/goclust/goclust/engine/internal/weights/disk"
)

const (
	partialSuffix = ".incomplete"
	chunkBytes    = 256 << 10
)

var errChecksum = errors.New("what arrived does not match the hub's checksum; try again, and check HF_ENDPOINT and your proxy")

// fetch puts a file in its commit's snapshot. If it is there already, nothing
// is written, so a read-only cache serves too.
func (r *resolver) fetch(ctx context.Context, commit string, f file) error {
	if r.outline != nil {
		return r.fetchOutline(ctx, commit, f)
	}
	path := r.cache.snapshot(commit, f.name)
	if present(path, f) {
		return nil
	}
	if err := f.check(); err != nil {
		return err
	}
	lock, err := r.lock(ctx, f)
	if err != nil {
		return err
	}
	defer lock.Close()
	if !present(path, f) && !present(r.cache.blob(f), f) {
		resumed, err := r.download(ctx, commit, f)
		if resumed && errors.Is(err, errChecksum) { // the fault may lie in what an earlier run left
			_, err = r.download(ctx, commit, f)
		}
		if err != nil {
			return fmt.Errorf("downloading %s: %w", f.name, err)
		}
	}
	if err := r.cache.link(commit, f); err != nil {
		return err
	}
	r.progress(f.name, f.size, f.size)
	return nil
}

// report tells of a file under way. The last report waits until it is in place.
func (r *resolver) report(f file, done int64) {
	if done < f.size {
		r.progress(f.name, done, f.size)
	}
}

// partial is a blob on its way. It outlives a failure, for the next run to resume.
type partial struct {
	file
	out  *os.File
	done int64
	sum  hash.Hash // of the first done bytes
}

// download completes a blob, and gives it its name once its checksum is right.
func (r *resolver) download(ctx context.Context, commit string, f file) (resumed bool, err error) {
	blob := r.cache.blob(f)
	p, err := openPartial(blob+partialSuffix, f)
	if err != nil {
		return false, diskError(err)
	}
	defer p.close()
	if err := r.resume(ctx, p); err != nil {
		return false, err
	}
	resumed = p.done > 0
	if err := checkRoom(filepath.Dir(blob), f.size-p.done); err != nil {
		return resumed, err
	}
	if err := r.retry(ctx, func() error { return r.extend(ctx, commit, p) }, &p.done); err != nil {
		return resumed, err
	}
	return resumed, p.finish(blob)
}

func openPartial(path string, f file) (*partial, error) {
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return nil, err
	}
	out, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	p := &partial{file: f, out: out, sum: sha256.New()}
	if len(f.hash) == 2*sha1.Size {
		p.sum = sha1.New()
		fmt.Fprintf(p.sum, "blob %d\x00", f.size)
	}
	return p, nil
}

// resume hashes what an earlier run left.
func (r *resolver) resume(ctx context.Context, p *partial) error {
	for ctx.Err() == nil {
		n, err := io.Copy(p.sum, io.NewSectionReader(p.out, p.done, min(p.size-p.done, 64*chunkBytes)))
		p.done += n
		r.report(p.file, p.done)
		if n == 0 || err != nil {
			return diskError(err)
		}
	}
	return context.Cause(ctx)
}

// extend makes one request for the rest of the file.
func (r *resolver) extend(ctx context.Context, commit string, p *partial) error {
	if p.done == p.size {
		return nil
	}
	reply, err := r.client.get(ctx, r.client.url(r.name.repo, "resolve", commit, p.name), span{start: p.done}, r.stallTimeout)
	if err != nil {
		return err
	}
	defer reply.close()

	// A server that ignores ranges sends again what is here already.
	_, err = io.CopyN(io.Discard, reply, p.done-reply.start)
	chunk := make([]byte, chunkBytes)
	for err == nil && p.done < p.size {
		var n int
		n, err = reply.Read(chunk[:min(chunkBytes, p.size-p.done)])
		if _, err := p.out.WriteAt(chunk[:n], p.done); err != nil {
			return diskError(err)
		}
		p.sum.Write(chunk[:n])
		p.done += int64(n)
		r.report(p.file, p.done)
	}
	switch {
	case p.done == p.size:
		return nil
	case errors.Is(err, io.EOF):
		return &transient{error: fmt.Errorf("%s sent only %d of %d bytes; run again to resume", reply.host, p.done, p.size)}
	}
	return err
}

func (p *partial) finish(blob string) error {
	if hex.EncodeToString(p.sum.Sum(nil)) != p.hash {
		if err := os.Remove(p.out.Name()); err != nil {
			return diskError(err)
		}
		return errChecksum
	}
	if err := p.out.Truncate(p.size); err != nil {
		return diskError(err)
	}
	// Later runs trust the name, so the bytes must outlast a power cut first.
	if err := p.out.Sync(); err != nil {
		return diskError(err)
	}
	// Where locks do not reach across hosts, another may have finished first.
	if present(blob, p.file) {
		return nil
	}
	if err := os.Rename(p.out.Name(), blob); err != nil && !present(blob, p.file) {
		return diskError(err)
	}
	return nil
}

// close leaves no file behind if there is nothing in it to resume.
func (p *partial) close() {
	if p.done == 0 && disk.InPlace(p.out) {
		os.Remove(p.out.Name())
	}
	p.out.Close()
}
