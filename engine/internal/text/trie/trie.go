// Package trie lays out a vocabulary so that one pass over memory visits each
// beginning that its tokens share once, and can skip all that follow from one.
package trie

import (
	"bytes"
	"slices"
)

// A Node is one byte of the tokens that begin alike.
type Node struct {
	Byte  byte
	Depth uint16 // how many bytes come before it
	After int32  // the index of the next node that does not follow from it
	first int32  // of the tokens that end here, in Trie.ids
}

// maxDepth is far beyond any real token. A longer one is left out.
const maxDepth = 1 << 16

// A Trie has its nodes in the order of a depth-first walk. It does not change.
type Trie struct {
	Nodes   []Node
	Longest int     // token, in bytes
	Ends    []int32 // the tokens that end a text, which have no nodes
	ids     []int32
}

// New arranges the tokens below size that have symbols.
func New(size int, symbols func(id int32) []byte, isEnd func(id int32) bool) *Trie {
	type token struct {
		symbols []byte
		id      int32
	}
	t, tokens := new(Trie), make([]token, 0, size)
	for id := range int32(size) {
		if s := symbols(id); isEnd(id) {
			t.Ends = append(t.Ends, id)
		} else if len(s) > 0 && len(s) <= maxDepth {
			tokens = append(tokens, token{s, id})
		}
	}
	slices.SortFunc(tokens, func(a, b token) int { return bytes.Compare(a.symbols, b.symbols) })
	var path []int // the nodes of the token before
	leave := func(depth int) {
		for _, i := range path[depth:] {
			t.Nodes[i].After = int32(len(t.Nodes))
		}
		path = path[:depth]
	}
	for _, token := range tokens {
		shared := 0
		for shared < min(len(path), len(token.symbols)) && t.Nodes[path[shared]].Byte == token.symbols[shared] {
			shared++
		}
		leave(shared)
		for _, b := range token.symbols[shared:] {
			t.Nodes = append(t.Nodes, Node{Byte: b, Depth: uint16(len(path)), first: int32(len(t.ids))})
			path = append(path, len(t.Nodes)-1)
		}
		t.ids, t.Longest = append(t.ids, token.id), max(t.Longest, len(path))
	}
	leave(0)
	return t
}

// Tokens returns those that end at the nodes from one index up to another.
func (t *Trie) Tokens(from, to int) []int32 { return t.ids[t.firstOf(from):t.firstOf(to)] }

func (t *Trie) firstOf(node int) int32 {
	if node == len(t.Nodes) {
		return int32(len(t.ids))
	}
	return t.Nodes[node].first
}
