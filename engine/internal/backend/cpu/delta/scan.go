package delta

// scanRows divides the rows of a scan's panels. ../gen/delta_scan.go has it too.
const scanRows = 8

// A Scan is the sizes of a Mamba-2 head. Its state is panels, like the delta rule's, and
// all zeros is the empty one. Tokens reach it in two padded arrays: one of keys and
// queries, which heads share, and one of values, results and three factors.
type Scan struct{ KeyDim, ValueDim int }

func (s Scan) rows() int    { return (s.KeyDim + scanRows - 1) / scanRows * scanRows }
func (s Scan) columns() int { return inBlocks(s.ValueDim) }

// StateFloats returns the size of a state.
func (s Scan) StateFloats() int { return s.rows() * s.columns() }

// KeyFloats returns what a token takes in the first array. A line more keeps
// tokens from falling into the same sets of a cache.
func (s Scan) KeyFloats() int { return 2*s.rows() + lineFloats }

// TokenFloats returns what a token takes in the second array.
func (s Scan) TokenFloats() int { return 2*s.columns() + lineFloats }

// SetKey takes a token's key and the query that follows it.
func (s Scan) SetKey(keys []float32, token int, x []float32) {
	rows := s.rows()
	keys = keys[token*s.KeyFloats():]
	copyPadded(keys[:rows], x[:s.KeyDim])
	copyPadded(keys[rows:][:rows], x[s.KeyDim:][:s.KeyDim])
}

// SetToken takes a token's values and factors.
func (s Scan) SetToken(tokens []float32, token int, values []float32, decay, step, skip float32) {
	tokens = tokens[token*s.TokenFloats():]
	copyPadded(tokens[:s.columns()], values[:s.ValueDim])
	*(*[3]float32)(tokens[2*s.columns():]) = [3]float32{decay, step, skip}
}

// Result returns what [Kernels.Scan] has made of a token.
func (s Scan) Result(tokens []float32, token int) []float32 {
	return tokens[token*s.TokenFloats()+s.columns():][:s.ValueDim]
}

// Scan takes a head through n tokens, of which there is at least one:
//
//	S = decay·S + key ⊗ step·values
//	result = skip·values + Sᵀquery
//
// It reads the state from from and leaves it in to, which may be the same slice. Every token
// goes through the same arithmetic, so the bits do not depend on how the tokens are divided
// among calls.
func (k *Kernels) Scan(s Scan, to, from, keys, tokens []float32, n int) {
	rows, columns := s.rows(), s.columns()
	keys, tokens = keys[:n*s.KeyFloats()], tokens[:n*s.TokenFloats()]
	for column := 0; column < columns; column += blockSize {
		at, size := column*rows, blockSize*rows
		k.scan(to[at:][:size], from[at:][:size], keys, tokens[column:], tokens[columns+column:], tokens[2*columns:], rows, s.KeyFloats(), s.TokenFloats(), n)
	}
}
