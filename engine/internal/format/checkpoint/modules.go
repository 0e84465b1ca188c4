package checkpoint

import (
	"io"
	"path/filepath"

	"github.com/goclust/goclust/engine/internal/format/safetensors"
)

// Folder returns the one that holds config.json, or "" for a GGUF file.
func (c *Checkpoint) Folder() string {
	switch {
	case c.GGUF != nil:
		return ""
	case c.files == nil:
		return filepath.Dir(c.Path)
	}
	return c.Path
}

// AddModule lists, with a prefix, the tensors of a safetensors file that lies apart from a
// folder's own. It does nothing if only the settings are open.
func (c *Checkpoint) AddModule(name, prefix string) error {
	own, hasWeights := c.files.(*safetensors.File)
	if !hasWeights {
		return nil
	}
	f, err := safetensors.Open(filepath.Join(c.Path, name))
	if err != nil {
		return err
	}
	own.Files = append(own.Files, f.Files...)
	for _, t := range f.Tensors {
		encoding, ok := t.Type()
		if !ok {
			return Damaged("tensor %.80q of %s is stored as %.20s", t.Name, name, t.DType)
		}
		if err := c.offer(prefix+t.Name, stored{encoding, t.Shape, t.Data}); err != nil {
			return err
		}
	}
	return nil
}

// PickRows lists some rows of a matrix, if that is there, as one of their own.
func (c *Checkpoint) PickRows(name, to string, rows ...int) error {
	s, ok := c.unclaimed[name]
	if !ok || s.data == nil {
		return c.CheckType(name)
	}
	for _, row := range rows {
		if len(s.shape) != 2 || row < 0 || row >= s.shape[0] {
			return Damaged("tensor %s has shape %v, and so no row %d", name, s.shape, row)
		}
	}
	picked := pickedRows{s.data, rows, int64(s.encoding.RowBytes(s.shape[1]))}
	return c.offer(to, stored{s.encoding, []int{len(rows), s.shape[1]}, io.NewSectionReader(picked, 0, int64(len(rows))*picked.stride)})
}

type pickedRows struct {
	from   io.ReaderAt
	rows   []int
	stride int64
}

func (r pickedRows) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		row, within := (offset+int64(n))/r.stride, (offset+int64(n))%r.stride
		var read int
		read, err = r.from.ReadAt(p[n:min(len(p), n+int(r.stride-within))], int64(r.rows[row])*r.stride+within)
		n += read
	}
	return n, err
}
