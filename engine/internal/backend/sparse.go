package backend

// OpSparseAttention is for attention that an [Index] guides.
const OpSparseAttention Op = "sparse attention"

// An Index chooses the positions that a token attends to. It keeps a key for each run of
// positions: the mean of theirs, normalised, and rotated as the first. A run's score is the
// sum of its positive products with the token's queries. The token sees the runs that
// score best, and the unfinished one.
type Index struct {
	Heads, Dim int
	Run        int // positions: 1, 2, 4 or 8
	Chosen     int // runs
	Norm       Vector
	Epsilon    float32
	// These are of the layer's parts of a page, and of a recurrent state.
	Offset, StateOffset int
}

// Sparse is a Device with [OpSparseAttention].
type Sparse interface {
	// StoreIndex takes in a span's keys. state holds the unfinished runs.
	StoreIndex(a *Attention, x *Index, s Span, state Buffer, keys Rows)
	// StoreSparse is Store, in a layout of its own.
	StoreSparse(a *Attention, s Span, k, v Rows)
	// AttendSparsely is Attend for all the tokens of q. It rotates the index's queries in place.
	AttendSparsely(a *Attention, x *Index, s Span, dst, q, indexQueries Rows)
}

// SparseSizes is the Sizes of such a device.
type SparseSizes interface {
	SparsePageBytes(a *Attention) int
	IndexBytes(a *Attention, x *Index) (page, state int)
}
