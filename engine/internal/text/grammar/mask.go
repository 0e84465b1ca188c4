package grammar

import (
	"math"
	"math/bits"

	"github.com/goclust/goclust/engine/internal/text/trie"
)

// A Vocabulary is the part of a tokenizer that masking needs.
type Vocabulary interface {
	Trie() *trie.Trie
	Symbols(id int32) []byte
	IsEnd(id int32) bool
}

// Take reads a token if the grammar allows it next. A token that ends the text
// is allowed where the text may end, and one with no symbols nowhere.
func (m *Matcher) Take(v Vocabulary, id int32) bool {
	if v.IsEnd(id) {
		return m.Finished()
	}
	return len(v.Symbols(id)) > 0 && m.Read(v.Symbols(id))
}

// A tokenSet has a bit for each id.
type tokenSet []uint64

func (s tokenSet) add(ids []int32) {
	for _, id := range ids {
		if word := int(id >> 6); word < len(s) {
			s[word] |= 1 << (id & 63)
		}
	}
}

// Mask sets to -Inf the logit of each token that Take would refuse. A matcher is
// for one vocabulary, since it remembers what its states allow.
func (m *Matcher) Mask(v Vocabulary, logits []float32) {
	defer m.compact()
	words := (len(logits) + 63) / 64
	allowed := m.now.allowed
	if len(allowed) != words {
		allowed = make(tokenSet, words)
		m.sawText = false
		m.findAllowed(v.Trie(), allowed)
		if !m.sawText && m.err == nil {
			m.now.allowed = allowed
			m.kept += 1 + 8*words/100
		}
	}
	for word, set := range allowed {
		part := logits[64*word : min(64*word+64, len(logits))]
		if set == 0 {
			copy(part, refused[:])
			continue
		}
		for out := ^set & (1<<len(part) - 1); out != 0; out &= out - 1 {
			part[bits.TrailingZeros64(out)] = refused[0]
		}
	}
}

var refused = func() (logits [64]float32) {
	for i := range logits {
		logits[i] = float32(math.Inf(-1))
	}
	return logits
}()

func (m *Matcher) findAllowed(tokens *trie.Trie, allowed tokenSet) {
	m.budget = tokenBudget
	if m.Finished() {
		allowed.add(tokens.Ends)
	}
	// path[i] is the state after i bytes of ahead.
	path, ahead := make([]*state, tokens.Longest+1), make([]byte, tokens.Longest)
	path[0] = m.now
	nodes, dead, run := tokens.Nodes, m.dead, 0 // no node is refused from run on
	for i := 0; i < len(nodes); {
		node := &nodes[i]
		depth := int(node.Depth)
		ahead[depth] = node.Byte
		from := path[depth]
		var to *state
		if from.next != nil { // as step would, which is too large to inline
			to = from.next[node.Byte]
		}
		if to == nil {
			to = m.step(from, ahead[:depth+1])
		}
		if to == dead {
			allowed.add(tokens.Tokens(run, i))
			i = int(node.After)
			run = i
			continue
		}
		path[depth+1] = to
		i++
	}
	allowed.add(tokens.Tokens(run, len(nodes)))
}
