package checkpoint

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/safetensors"
)

// stored is a tensor as a file holds it.
type stored struct {
	encoding dtype.Type
	shape    []int             // the length of a row comes last
	data     *io.SectionReader // nil if the encoding is not supported
}

// Damaged describes files that contradict themselves.
func Damaged(format string, args ...any) error {
	return fmt.Errorf(format+"; download or convert the model again", args...)
}

func squeezed(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
}

// List makes the file's tensors ready to be claimed, but for some.
func (c *Checkpoint) List(skip func(name string) bool) error {
	c.unclaimed = map[string]stored{}
	if c.GGUF == nil {
		return c.listFolder(skip)
	}
	c.listGGUF(skip)
	return nil
}

// Unclaimed returns the file's names of the tensors that are left, sorted.
func (c *Checkpoint) Unclaimed() []string { return slices.Sorted(maps.Keys(c.unclaimed)) }

// Shape returns that of an unclaimed tensor, and whether there is one.
func (c *Checkpoint) Shape(name string) ([]int, bool) {
	s, ok := c.unclaimed[name]
	return s.shape, ok
}

// Skip leaves out a tensor, if it is there.
func (c *Checkpoint) Skip(name string) { delete(c.unclaimed, name) }

// Rename gives a tensor, if it is there, the name by which it will be claimed.
func (c *Checkpoint) Rename(name, to string) error {
	s, ok := c.unclaimed[name]
	if !ok {
		return nil
	}
	delete(c.unclaimed, name)
	return c.offer(to, s)
}

func (c *Checkpoint) offer(name string, s stored) error {
	if _, taken := c.unclaimed[name]; taken {
		return Damaged("tensor %.80q is there under two names", name)
	}
	c.unclaimed[name] = s
	return nil
}

// CheckType refuses an unclaimed tensor that cannot be read. One that is skipped does no harm.
func (c *Checkpoint) CheckType(name string) error {
	if s, ok := c.unclaimed[name]; ok && s.data == nil {
		return fmt.Errorf("tensor %.80q is stored as %v, which is not supported; use another quantisation, such as Q4_K_M or Q8_0", name, s.encoding)
	}
	return nil
}

// Take removes a tensor and returns it, if it has the shape but for dimensions of 1.
func (c *Checkpoint) Take(name string, shape ...int) (Tensor, error) {
	s, ok := c.unclaimed[name]
	if !ok {
		return Tensor{}, Damaged("tensor %s is missing", name)
	}
	if err := c.CheckType(name); err != nil {
		return Tensor{}, err
	}
	delete(c.unclaimed, name)
	t := Tensor{Name: name, Type: s.encoding, Rows: 1, Cols: shape[len(shape)-1], Data: s.data}
	if !slices.Equal(squeezed(s.shape), squeezed(shape)) || t.Cols%t.Type.BlockSize() != 0 {
		return Tensor{}, Damaged("tensor %s has shape %v, and the model's declared sizes call for %v", name, s.shape, squeezed(shape))
	}
	for _, n := range shape[:len(shape)-1] {
		t.Rows *= n
	}
	return t, nil
}

// A Piece is some consecutive rows of a tensor that holds several.
type Piece struct {
	Name string
	Rows int
}

// Divide replaces a tensor of a shape, if it is there, by its pieces.
func (c *Checkpoint) Divide(name string, shape []int, pieces ...Piece) error {
	if _, ok := c.unclaimed[name]; !ok {
		return nil
	}
	t, err := c.Take(name, shape...)
	var offset int64
	for i := 0; i < len(pieces) && err == nil; i++ {
		size := int64(pieces[i].Rows) * int64(t.Type.RowBytes(t.Cols))
		err = c.offer(pieces[i].Name, stored{encoding: t.Type, shape: []int{pieces[i].Rows, t.Cols}, data: io.NewSectionReader(t.Data, offset, size)})
		offset += size
	}
	return err
}

// Claim makes a tensor one of the model's, by its name in this file's format.
func (c *Checkpoint) Claim(ggufName, folderName string, rows, cols int) error {
	name := folderName
	if c.GGUF != nil {
		name = ggufName
	}
	t, err := c.Take(name, rows, cols)
	if err == nil {
		t.Scale, err = c.takeScale(name)
	}
	if err != nil {
		return err
	}
	if c.byName == nil {
		c.byName = map[string]Tensor{}
	}
	t.Name = ggufName
	c.tensors, c.byName[t.Name] = append(c.tensors, t), t
	return nil
}

// takeScale returns the factor that a file keeps beside a matrix of NVFP4, or 0.
func (c *Checkpoint) takeScale(name string) (float32, error) {
	own := name + safetensors.FactorSuffix
	if c.GGUF != nil {
		own = strings.TrimSuffix(name, ".weight") + ".scale"
	}
	if s, ok := c.unclaimed[own]; !ok || len(squeezed(s.shape)) > 0 {
		return 0, nil
	}
	t, err := c.Take(own, 1)
	if err != nil {
		return 0, err
	}
	scale, err := t.Floats()
	if err != nil {
		return 0, err
	}
	if !(scale[0] > 0 && scale[0] <= math.MaxFloat32) {
		return 0, Damaged("tensor %s is %g", t.Name, scale[0])
	}
	return scale[0], nil
}
