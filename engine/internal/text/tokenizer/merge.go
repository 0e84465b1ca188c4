package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// maxWordBytes bounds the memory of merging. A longer word is encoded in parts.
const maxWordBytes = 4 << 20

// An encoder is the state of one call to Encode.
type encoder struct {
	*Tokenizer
	ids     []int32
	symbols []symbol
	queue   pairQueue
	paths   []path
}

// A segmenter appends a word's tokens.
type segmenter interface{ segment(e *encoder, word string) }

// A symbol is a run of a word's bytes. It is stored at the index of its first.
type symbol struct {
	previous int32 // where the symbol before it starts
	end      int32 // 0 once it is merged into that one
	id       int32 // none until it is the result of a merge
}

func (e *encoder) split(text string, splitters []splitter) {
	if len(splitters) > 0 {
		splitters[0](text, func(part string) { e.split(part, splitters[1:]) })
		return
	}
	for text != "" {
		n := min(len(text), maxWordBytes)
		e.word(text[:n])
		text = text[n:]
	}
}

func (e *encoder) word(word string) {
	if e.segmenter != nil {
		e.segmenter.segment(e, word)
		return
	}
	if e.wholeWords {
		if id := e.vocab.find(word); id != none {
			e.ids = append(e.ids, id)
			return
		}
	}
	if e.vocab.byteLevel() && e.unknown == none {
		word = e.withoutMissingBytes(word)
	}
	e.merge(word)
	for start := int32(0); int(start) < len(word); start = e.symbols[start].end {
		if s := e.symbols[start]; s.id != none {
			e.ids = append(e.ids, s.id)
		} else {
			e.unmerged(word[start:s.end], start > 0)
		}
	}
}

// withoutMissingBytes drops the bytes that have no token, such as some control
// characters in SmolLM2. As in training, their neighbours can then merge.
func (e *encoder) withoutMissingBytes(word string) string {
	missing := func(b byte) bool { return e.vocab.ofByte[b] == none }
	for i := range len(word) {
		if missing(word[i]) {
			return string(slices.DeleteFunc([]byte(word), missing))
		}
	}
	return word
}

// unmerged encodes one character: as itself, as bytes, or as the unknown token.
func (e *encoder) unmerged(char string, insideWord bool) {
	if id := e.vocab.find(char); id != none {
		e.ids = append(e.ids, id)
		return
	}
	start := len(e.ids)
	for i := range len(char) {
		e.ids = append(e.ids, e.vocab.ofByte[char[i]])
	}
	if !slices.Contains(e.ids[start:], none) {
		return
	}
	e.ids = e.ids[:start]
	// SentencePiece gives a run of unknown characters a single token.
	inRun := !e.vocab.byteLevel() && insideWord && start > 0 && e.ids[start-1] == e.unknown
	if e.unknown != none && !inRun {
		e.ids = append(e.ids, e.unknown)
	}
}

// merge starts from single bytes or characters and joins the best-ranked
// neighbours, leftmost first, until none can be joined.
func (e *encoder) merge(word string) {
	symbols := slices.Grow(e.symbols[:0], len(word))[:len(word)]
	e.symbols = symbols
	e.queue = slices.Grow(e.queue, len(word))
	size := int32(len(word))
	for previous, start := int32(none), int32(0); start < size; previous, start = start, symbols[start].end {
		width := 1
		if !e.vocab.byteLevel() {
			_, width = utf8.DecodeRuneInString(word[start:])
		}
		symbols[start] = symbol{previous: previous, end: start + int32(width), id: none}
		e.offer(word, previous)
	}
	for len(e.queue) > 0 {
		p := e.queue.pop()
		left := &symbols[p.start]
		if left.end == 0 || left.end >= p.end || symbols[left.end].end != p.end {
			continue // one of the two has merged since the pair was queued
		}
		symbols[left.end].end = 0
		left.end, left.id = p.end, p.id
		e.offer(word, left.previous)
		if p.end < size {
			symbols[p.end].previous = p.start
			e.offer(word, p.start)
		}
	}
}

// offer queues the symbol at start and the next one, if they can be joined.
func (e *encoder) offer(word string, start int32) {
	if start == none {
		return
	}
	middle := e.symbols[start].end
	end := e.symbols[middle].end
	if id := e.vocab.find(word[start:end]); id != none {
		if rank, allowed := e.ranks.rank(id, int(middle-start)); allowed {
			e.queue.push(pair{rank: rank, start: start, end: end, id: id})
		}
	}
}

type pair struct {
	rank           float32
	start, end, id int32
}

func (p pair) before(other pair) bool {
	return p.rank < other.rank || p.rank == other.rank && p.start < other.start
}

// A pairQueue is a binary heap. container/heap would allocate for each pair.
type pairQueue []pair

func (q *pairQueue) push(p pair) {
	*q = append(*q, p)
	heap, i := *q, len(*q)-1
	for ; i > 0 && p.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = p
}

func (q *pairQueue) pop() pair {
	heap, n := *q, len(*q)-1
	best, last, i := heap[0], heap[n], 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(last) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = last
	*q = heap[:n]
	return best
}
