package tokenizer

// A ranker orders merges, lowest first. It is asked about making the token id
// from its first left bytes and the rest.
type ranker interface {
	rank(id int32, left int) (rank float32, allowed bool)
}

// scores ranks as SentencePiece does: by the token made, wherever it is joined.
type scores []float32

func (s scores) rank(id int32, _ int) (float32, bool) { return -s[id], true }

// A mergeTable ranks by position in a list of pairs. It files each pair under
// the token that it makes, so loading one takes a single lookup.
type mergeTable struct {
	last   []int32 // by token: its latest merge, or 0
	merges []merge // from index 1; float32 holds every index up to maxMerges exactly
}

type merge struct {
	earlier int32 // another merge that makes the same token, or 0
	left    int32
}

func (t *mergeTable) rank(id int32, left int) (float32, bool) {
	for i := t.last[id]; i != 0; i = t.merges[i].earlier {
		if int(t.merges[i].left) == left {
			return float32(i), true
		}
	}
	return 0, false
}

// A mergeReader fills a mergeTable from spelled pairs, best first.
type mergeReader struct {
	table *mergeTable
	vocab *vocab
	list  tokenList

	count   int
	joined  []byte
	spelled map[string]bool // every spelling; built only if a lookup misses
}

func newMergeReader(v *vocab, list tokenList, expected int) *mergeReader {
	table := &mergeTable{
		last:   make([]int32, len(list.spellings)),
		merges: make([]merge, 1, 1+min(expected, maxMerges)),
	}
	return &mergeReader{table: table, vocab: v, list: list}
}

func (r *mergeReader) add(left, right string) error {
	r.count++
	if r.count > maxMerges {
		return damaged("the merges are over the limit of %d", maxMerges)
	}
	if left == "" || right == "" {
		return damaged("merge %d, %.40q, is not a pair of tokens", r.count, left+right)
	}
	start, leftOK := r.vocab.unspell(r.joined[:0], left)
	joined, rightOK := r.vocab.unspell(start, right)
	r.joined = joined
	id := r.vocab.find(string(joined))
	if id == none || !leftOK || !rightOK {
		return r.skip(left + right)
	}
	t := r.table
	if _, listed := t.rank(id, len(start)); !listed {
		t.merges = append(t.merges, merge{earlier: t.last[id], left: int32(len(start))})
		t.last[id] = int32(len(t.merges) - 1)
	}
	return nil
}

// skip passes over a merge that makes a token which text must not or cannot
// become, such as a control token.
func (r *mergeReader) skip(spelling string) error {
	if r.spelled == nil {
		r.spelled = make(map[string]bool, len(r.list.spellings))
		for _, s := range r.list.spellings {
			r.spelled[s] = true
		}
	}
	if !r.spelled[spelling] {
		return damaged("merge %d makes %.40q, which is not in the vocabulary", r.count, spelling)
	}
	return nil
}
