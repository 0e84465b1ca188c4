package models

import (
	"cmp"
	"math"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/vision"
)

// What a file does not say of its image processor is as in the family's published config.

// readColours reads how pixels are resampled and scaled. Unless the family normalises them,
// they run from 0 to 1.
func (t *tower) readColours(filter vision.Filter, normalises bool) {
	p := t.processor
	t.Filter = vision.Filter(p.size(key{folder: "resample"}, int(filter), int(vision.Lanczos), int(vision.Bicubic)))
	scale := p.number(key{folder: "rescale_factor"}, 1.0/255)
	if !p.flag(key{folder: "do_resize"}, true) || !p.flag(key{folder: "do_rescale"}, true) || math.Abs(255*scale-1) > 1e-6 {
		t.fail(unsupportedTower("has a processor that does not resize and rescale images as usual"))
	}
	t.Mean, t.Deviation = [3]float32{}, [3]float32{1, 1, 1}
	if !p.flag(key{folder: "do_normalize"}, normalises) {
		return
	}
	t.Mean, t.Deviation = t.channels("image_mean", -1), t.channels("image_std", 1e-3)
}

func (t *tower) channels(name string, least float32) (channels [3]float32) {
	list := read(t.processor, key{"vision." + name, name}, (*gguf.File).Floats, []float32{0.5, 0.5, 0.5})
	copy(channels[:], list)
	for _, value := range channels {
		if len(list) != len(channels) || !(value >= least && value <= 1) {
			t.fail(checkpoint.Damaged("%s is not three numbers from %g to 1", name, least))
		}
	}
	return channels
}

// sizeIn reads a field of one of the processor's sizes, which GGUF has as a key.
func (t *tower) sizeIn(k key, field string, fallback, most int) int {
	if t.GGUF != nil {
		return t.size(k, fallback, 1, most)
	}
	var fields map[string]modelfile.Whole
	t.processor.decode(k.folder, &fields)
	return t.bounded(k, cmp.Or(int(fields[field]), fallback), 1, most)
}
