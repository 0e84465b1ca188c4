package nn

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
)

// paging is what a builder knows of the experts that stay on disk.
type paging struct {
	shelf    backend.Shelf // if the builder loads
	inExpert bool          // the matrices being built are those of one
	mixtures []*backend.Mixture
	biases   int64 // the bytes of theirs, which stay in memory
}

// anyPaged reports whether some of a team's shares leave experts on disk.
func anyPaged(team []Share) bool {
	return slices.ContainsFunc(team, func(s Share) bool { return s.ExpertRoom > 0 })
}

// pageable builds a mixture's experts, on disk if the share says so. A head's stay in memory.
func (b *builder) pageable(m *backend.Mixture, build func()) {
	b.paging.inExpert = b.share.ExpertRoom > 0 && b.head == nil
	if b.paging.inExpert || anyPaged(b.team) {
		m.Wave = m.Active // shares that join their units must have the same waves
	}
	build()
	if b.paging.inExpert {
		b.paging.mixtures, b.paging.inExpert = append(b.paging.mixtures, m), false
		for _, e := range m.Experts {
			b.paging.biases += 4 * int64(e.GateBias.Len+e.UpBias.Len+e.DownBias.Len)
		}
	}
}

func (b *builder) loadMatrix(w backend.Weights) (backend.Matrix, error) {
	if b.paging.inExpert {
		return b.device.(backend.Pager).PagedMatrix(w, b.paging.shelf)
	}
	return b.device.LoadMatrix(b.ctx, w)
}

// page gives the experts their room, once all are known.
func (b *builder) page() {
	if p := &b.paging; b.loads() && p.mixtures != nil {
		var bytes int64
		bytes, b.err = b.device.(backend.Pager).Page(b.ctx, p.mixtures, p.shelf, b.share.ExpertRoom-p.biases)
		b.decoder.WeightBytes += bytes
	}
}
