package models

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/nn"
)

// A draft head is read by a decoder of its own, from the model's files or from others.
// Whatever is misread of it can only spoil guesses, so its unknown keys and spare tensors
// are not refused.

var (
	errNoHead     = errors.New("it holds no draft head")
	errOtherModel = errors.New("it is the draft head of another model; use the one that was published with this model")
	// ErrOnlyHead is wrapped by the error for a draft head that is opened as a model.
	ErrOnlyHead = errors.New("this is only a draft head; name the model that it belongs to, and give this as the draft")
)

// HeadFilePrefix begins the names of the GGUF files that hold a head beside a model.
const HeadFilePrefix = "mtp-"

// HeadFolder is where some repositories keep those files.
const HeadFolder = "MTP"

// AddHead gives a model from [Open] the draft head at a path. With no path it takes the
// model's own, or else one that lies beside it or among some other files, if there is any.
// After an error the model is as it was.
func AddHead(file *checkpoint.Checkpoint, m *nn.Model, path string, others ...string) error {
	if path != "" {
		return addHeadAt(file, m, path)
	}
	if headFamily(file) == "" {
		return nil
	}
	if err := addHeadOf(file, m, file.Again()); !errors.Is(err, errNoHead) {
		return err
	}
	var first error
	for _, path := range append(headsBeside(file), others...) {
		err := addHeadAt(file, m, path)
		if err == nil {
			return nil
		}
		if !errors.Is(err, errOtherModel) && !errors.Is(err, errNoHead) {
			first = cmp.Or(first, err)
		}
	}
	return first
}

// WantsHead reports whether the model at a path has no head, and is of a family that may.
func WantsHead(path string) bool {
	file, m, err := Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return headFamily(file) != "" && AddHead(file, m, "") == nil && m.Head == nil
}

// headFamily names the one that a model's heads are of, if it can have any.
func headFamily(file *checkpoint.Checkpoint) string {
	f, err := newDecoder(file.Again()).identify()
	switch {
	case err != nil:
		return ""
	case f.head != nil:
		return f.gguf
	}
	return f.headFamily
}

// IsHead reports whether a path holds a draft head and no model.
func IsHead(path string) bool {
	file, _, err := Open(path)
	if err == nil {
		_ = file.Close() // it was only read
	}
	return errors.Is(err, ErrOnlyHead)
}

// headsBeside lists the places where publishers put a model's head, the likeliest first.
func headsBeside(file *checkpoint.Checkpoint) (paths []string) {
	path, err := filepath.Abs(file.Path)
	if err != nil {
		return nil
	}
	if file.GGUF == nil {
		if _, err := os.Stat(path + "-assistant"); err != nil {
			return nil
		}
		return []string{path + "-assistant"}
	}
	dir := filepath.Dir(path)
	dirs := []string{dir}
	// A repository may have a folder for each quantisation.
	if strings.Contains(filepath.Base(path), filepath.Base(dir)) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	for _, dir := range append(dirs, filepath.Join(dirs[len(dirs)-1], HeadFolder)) {
		entries, _ := os.ReadDir(dir) // then there are none
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return HeadFiles(path, paths)
}

// HeadFiles returns those of some paths that are named as heads, with the name most like
// that of a model's file first.
func HeadFiles(model string, paths []string) []string {
	name := func(path string) string { return strings.ToLower(filepath.Base(path)) }
	likeness := func(path string) (n int) {
		a, b := strings.TrimPrefix(name(path), HeadFilePrefix), name(model)
		for n < min(len(a), len(b)) && a[n] == b[n] {
			n++
		}
		return n
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !strings.HasPrefix(name(path), HeadFilePrefix) || !strings.HasSuffix(path, ".gguf")
	})
	// Among equals Q8_0 comes before the 16-bit types, which take longer to read.
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(likeness(b)-likeness(a), strings.Compare(b, a)) })
	return paths
}

func addHeadAt(file *checkpoint.Checkpoint, m *nn.Model, path string) error {
	own, err := checkpoint.Open(path)
	if err != nil {
		return err
	}
	if err := addHeadOf(file, m, own); err != nil {
		return errors.Join(err, own.Close())
	}
	return nil
}

func addHeadOf(file *checkpoint.Checkpoint, m *nn.Model, own *checkpoint.Checkpoint) error {
	headed := *m
	var err error
	if headed.Head, err = describeHead(own, m, headFamily(file)); err == nil {
		err = bindHead(own, &headed)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", own.Path, err)
	}
	file.AddHead(own)
	m.Head = headed.Head
	return nil
}

func describeHead(file *checkpoint.Checkpoint, of *nn.Model, family string) (*nn.Head, error) {
	d := newDecoder(file)
	f, err := d.identify()
	switch {
	case err != nil && file.GGUF == nil:
		return nil, err
	case err != nil || f.head == nil: // files of any architecture may lie beside a model
		return nil, errNoHead
	case f.gguf != family: // whose sizes may happen to fit
		return nil, errOtherModel
	}
	h := f.head(d, of)
	h.Width, h.Layers = d.Width, d.Layers
	return &h, d.err
}

func bindHead(file *checkpoint.Checkpoint, m *nn.Model) error {
	for t := range m.Tensors() {
		name, inHead := strings.CutPrefix(t.GGUF, checkpoint.HeadPrefix)
		if !inHead {
			continue
		}
		if err := file.Claim(name, strings.TrimPrefix(t.Folder, checkpoint.HeadPrefix), t.Rows, t.Cols); err != nil {
			return err
		}
	}
	if m.Head.JoinHidden != (nn.Name{}) {
		return nil
	}
	join, err := file.Tensor(m.Head.Join.GGUF, m.Head.Width, 2*m.Width)
	if err == nil && m.Width%join.Type.BlockSize() != 0 {
		return fmt.Errorf("a block of tensor %s, which is %v, spans both of its halves; use another quantisation", join.Name, join.Type)
	}
	return err
}

var nextLayersKey = key{gguf: "nextn_predict_layers"}

// holdsOnlyNextLayers reports whether a GGUF file has been cut down to its head.
func (d *decoder) holdsOnlyNextLayers() bool {
	inFirstLayer := func(t gguf.Tensor) bool { return strings.HasPrefix(t.Name, "blk.0.") }
	return d.size(nextLayersKey, 0, 0, maxLayers) > 0 && !slices.ContainsFunc(d.GGUF.Tensors, inFirstLayer)
}

// beginNextLayer begins a head of the usual kind: one more layer of the model, whose tensors
// it lists as those of layer 0. A folder has them in a module.
func (d *decoder) beginNextLayer(of *nn.Model, module string) nn.Head {
	layer := d.layerCount() - d.size(nextLayersKey, 0, 0, maxLayers)
	prefix := d.inFile(nn.Name{GGUF: "blk." + strconv.Itoa(layer) + ".", Folder: module + "."})
	d.fail(d.List(func(name string) bool { return !strings.HasPrefix(strings.TrimPrefix(name, "model."), prefix) }))
	if len(d.Unclaimed()) == 0 {
		d.fail(errNoHead)
	}
	for _, name := range d.Unclaimed() {
		_, rest, _ := strings.Cut(name, prefix)
		switch {
		case d.GGUF != nil && !strings.HasPrefix(rest, "nextn."):
			rest = "blk.0." + rest
		case strings.HasPrefix(rest, "layers."):
			rest = "model." + rest
		}
		d.fail(d.Rename(name, rest))
	}
	d.readSizes()
	if d.Width != of.Width {
		d.fail(errOtherModel)
	}
	return nn.Head{
		EmbeddingNorm: new(d.norm("nextn.enorm", "pre_fc_norm_embedding")), HiddenNorm: new(d.norm("nextn.hnorm", "pre_fc_norm_hidden")),
		Join: nn.Weight("nextn.eh_proj", "fc"), Norm: d.norm("nextn.shared_head_norm", "norm"),
	}
}
