package gpu

import (
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/engine/internal/schedule/kvcache"
)

// largestHead is LargestHead in attention.cu.
const largestHead = 256

func (p *processor) NewPool(s kvcache.Shape) (*kvcache.Pool, error) {
	if s.HeadDim > largestHead {
		return nil, fmt.Errorf("the GPU's kernels take heads of up to %d dimensions, and this model's have %d; use the device cpu", largestHead, s.HeadDim)
	}
	return kvcache.NewPoolIn(s, pages{p}), nil
}

// pages is the memory of a KV cache, which goes with its processor.
type pages struct{ *processor }

func (p pages) Alloc(n int) ([]byte, error) {
	if at := p.alloc(n); p.err == nil {
		return sliceAt[byte](at, n), nil
	}
	return nil, p.err
}

// Clear has nothing to do, as the kernels read no position that is not written.
func (pages) Clear([]byte) {}

func (pages) Free() {}

func (p pages) Copy(dst, src []byte) {
	const width = 2 * kvcache.PageTokens / 4 // a page is whole bytes for each key and value
	rows := func(page []byte) device.Rows {
		return device.Rows{Data: sliceAt[float32](addressOf(page), len(page)/4), N: len(page) / 4 / width, Width: width}
	}
	p.processor.Copy(rows(dst), rows(src))
}
