package backend

import "github.com/goclust/goclust/engine/internal/backend/dtype"

// OpLatent names the operations of a [LatentAttender].
const OpLatent Op = "latent attention"

// LatentAttention describes some heads that all attend to one vector for each position: a
// latent, which is also the value, and a key that turns.
type LatentAttention struct {
	Heads, Rank, RopeDim int // the sizes of the latent and of that key
	Window               int // positions that a token sees, or 0 for all
	Scale                float32
	Growth               Growth
	Rotation             *Rotation

	Cache  dtype.Type // F32, F16 or Q8_0
	Offset int        // of the layer's part of a page
}

// A HeadProduct is a matrix for each head. Its sizes are multiples of 16.
type HeadProduct struct {
	Weights                Matrix // the heads', one below the other
	Heads, Inputs, Outputs int    // the last two of each
	Column                 int    // where the first head goes in a row of results
}

// A LatentAttender is a Device with [OpLatent].
type LatentAttender interface {
	// ProjectHeads multiplies each head's part of x by its own matrix.
	ProjectHeads(p *HeadProduct, dst, x Rows)
	// StoreLatent rotates a span's keys and puts them, with its latents, in its pages.
	StoreLatent(a *LatentAttention, s Span, latents, keys Rows)
	// AttendLatent replaces each query for the latents by the mean of those that it sees.
	// The queries for the keys are still to be rotated.
	AttendLatent(a *LatentAttention, s Span, queries, turning Rows)
}

// LatentSizes are the [Sizes] of a [LatentAttender].
type LatentSizes interface {
	// LatentPageBytes is for one layer's part of a page.
	LatentPageBytes(a *LatentAttention) int
}
