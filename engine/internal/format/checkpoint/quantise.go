package checkpoint

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// Quantise makes the model's float matrices read as Q8_0 or Q4_0. Weights are
// rounded as they are read, so a rank still touches only its share. The
// embedding and the output, which suffer most, get Q8_0 either way. Some small
// ones, and any whose rows are not whole blocks, stay as they are.
func (c *Checkpoint) Quantise(to dtype.Type) error {
	for i, t := range c.tensors {
		if t.Name == TableName {
			continue
		}
		// A head reads one of its matrices in halves.
		if t.InHead() && (t.Type.BlockSize() > 1 || t.Cols%(2*to.BlockSize()) != 0) {
			continue
		}
		if t.Type.BlockSize() > 1 {
			return fmt.Errorf("%s is quantised already, with %v; run it as it is, or start from a 16-bit model", c.Path, t.Type)
		}
		if t.Rows == 1 || staysAsItIs(t.Name) || t.Cols%to.BlockSize() != 0 {
			continue
		}
		q := quantiser{t, to}
		if !strings.HasPrefix(strings.TrimPrefix(t.Name, HeadPrefix), "blk.") {
			q.to = dtype.Q8_0
		}
		t.Type, t.Data = q.to, io.NewSectionReader(q, 0, int64(t.Rows)*int64(q.to.RowBytes(t.Cols)))
		c.tensors[i], c.byName[t.Name] = t, t
	}
	return nil
}

// staysAsItIs is true of routers, tables of positions and types, indexes, convolutions,
// Mamba's norms, hyper-connections and compressors' biases.
func staysAsItIs(name string) bool {
	words := []string{"ffn_gate_inp", "tid2eid", "conv1d", "ssm_norm", "hc_attn_fn", "hc_ffn_fn", "output_hc_fn", "compressor_ape", "position_embd", "token_types", "_inject", "indexer.q_proj", "indexer.k_proj"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// Is16Bit reports whether the model has 16-bit tensors, and no quantised ones.
func (c *Checkpoint) Is16Bit() (is bool) {
	for _, t := range c.tensors {
		if t.Type.BlockSize() > 1 {
			return false
		}
		is = is || t.Type != dtype.F32
	}
	return is
}

type quantiser struct {
	from Tensor
	to   dtype.Type
}

const chunkWeights = 8192

type quantiseBuffers struct {
	stored  [4 * chunkWeights]byte
	weights [chunkWeights]float32
}

var spareBuffers = sync.Pool{New: func() any { return new(quantiseBuffers) }}

func (q quantiser) ReadAt(p []byte, offset int64) (n int, err error) {
	buf := spareBuffers.Get().(*quantiseBuffers)
	defer spareBuffers.Put(buf)
	size, blockBytes := q.to.BlockSize(), q.to.BlockBytes()
	for n < len(p) {
		block, skip := (offset+int64(n))/int64(blockBytes), int((offset+int64(n))%int64(blockBytes))
		weights := buf.weights[:min(chunkWeights, (skip+len(p)-n+blockBytes-1)/blockBytes*size)]
		stored := buf.stored[:q.from.Type.RowBytes(len(weights))]
		if _, err := q.from.Data.ReadAt(stored, block*int64(q.from.Type.RowBytes(size))); err != nil {
			return n, err
		}
		dtype.Decode(q.from.Type, weights, stored)
		dtype.Encode(q.to, stored, weights)
		n += copy(p[n:], stored[skip:q.to.RowBytes(len(weights))])
	}
	return n, nil
}
