// Package modelfile holds what the readers of all model formats share: opening
// a file without blocking on it, and naming what failed downloads leave behind.
package modelfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open opens a regular file and returns its size. It refuses pipes and devices,
// which may block for ever, and files that only stand in for a download.
func Open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s: not a regular file; name a file on disk", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	start := make([]byte, 64)
	n, err := file.ReadAt(start, 0)
	if err == nil || errors.Is(err, io.EOF) {
		err = standIn(start[:n])
	}
	if err != nil {
		return nil, 0, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return file, info.Size(), nil
}

// standIn recognises what people get in place of the file that they wanted.
func standIn(start []byte) error {
	text := bytes.ToLower(bytes.TrimLeft(start, "\ufeff \t\r\n"))
	begins := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
	switch {
	case len(start) == 0:
		return errors.New("the file is empty; download it again")
	case begins("version https://git-lfs"):
		return errors.New(`this is a Git LFS pointer, not the file itself; run "git lfs pull" in its repository`)
	case begins("<!doctype html"), begins("<html"), begins("<?xml"):
		return errors.New("this is a web page (HTML), not a model file; download from the file's /resolve/ link, not its /blob/ page")
	}
	return nil
}

// ReadText reads a file of at most limit bytes. It takes UTF-8 and, after a
// byte order mark, UTF-16, which Windows tools write.
func ReadText(path string, limit int64) ([]byte, error) {
	file, size, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > limit {
		return nil, fmt.Errorf("%s: its %d bytes are over the limit of %d; download it again", path, size, limit)
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, size), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadJSON decodes into v what [ReadText] reads.
func ReadJSON(path string, limit int64, v any) error {
	text, err := ReadText(path, limit)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, v)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return fmt.Errorf("%s:%d: not valid JSON: %w; correct it or download it again", path, line, err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %.80q cannot be a JSON %.40s; correct it or download it again", path, cmp.Or(mismatch.Field, "the content"), mismatch.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Extent is the place of a tensor in its file.
type Extent struct {
	Name         string
	Offset, Size int64
}

// CheckExtents makes sure that tensors lie inside a file of the given size and
// share no bytes, so that loading them takes no more memory than the file has.
// It sorts extents, whose ends must not overflow.
func CheckExtents(extents []Extent, size int64) error {
	slices.SortFunc(extents, func(a, b Extent) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size))
	})
	var last Extent
	for _, e := range extents {
		if e.Offset < last.Offset+last.Size {
			return fmt.Errorf("tensors %.80q and %.80q overlap; the file is damaged, so download it again", last.Name, e.Name)
		}
		last = e
	}
	if end := last.Offset + last.Size; end > size {
		return fmt.Errorf("truncated: it has %d bytes and its tensors need %d; download it again", size, end)
	}
	return nil
}
