package grammar

import (
	"encoding/binary"
	"fmt"
	"slices"
)

const (
	// maxVisits bounds the work for one byte, which nested choices that begin
	// alike can double at each level.
	maxVisits = 1 << 15
	// maxKept bounds the automaton, in stacks and tables of about 100 bytes.
	// Past half of it, the matcher begins the automaton again.
	maxKept = 1 << 18
	// tokenBudget bounds the work of dependent rules for one token or mask, to a few seconds.
	tokenBudget = 1 << 22
)

// ErrAmbiguous says that a text can be read in too many ways to follow.
var ErrAmbiguous = fmt.Errorf("the answer so far can go on in over %d ways; make the schema's alternatives differ sooner", maxVisits)

// A frame is a place in a rule, and the stack that goes on after the rule.
type frame struct {
	rule  *Rule
	at    int    // parts, repeats or bytes so far, or a graph's state
	state string // of a machine
	then  stack
}

// A stack is an index into Matcher.frames. Equal stacks have one index.
type stack int32

const emptyStack stack = 0

// A state is a set of stacks that wait for a byte.
type state struct {
	stacks   []stack
	finished bool
	next     *[256]*state // nil where not yet known
	allowed  tokenSet     // nil until a mask has found it
}

// A Matcher follows one text through a grammar. It is not safe for concurrent use.
type Matcher struct {
	grammar *Grammar
	now     *state
	text    []byte
	err     error

	deadEnds map[*Rule]bool // among the rules that dependent ones have made
	budget   int
	sawText  bool // a step has depended on the text, and not only on its state
	made     int  // the size of those, which frames keep alive

	frames []frame
	stacks map[frame]stack
	states map[string]*state
	dead   *state
	kept   int
}

// Start returns a matcher that has read nothing.
func (g *Grammar) Start() *Matcher {
	m := &Matcher{grammar: g}
	m.forget()
	m.now = m.settle([]stack{m.push(frame{rule: g.root})})
	return m
}

func (m *Matcher) forget() {
	m.frames, m.stacks, m.states, m.kept = []frame{{}}, map[frame]stack{}, map[string]*state{}, 0
	m.deadEnds, m.made = map[*Rule]bool{}, 0
	m.dead = m.settle(nil)
}

// compact keeps only what the present state needs, once the automaton is large.
func (m *Matcher) compact() {
	if m.kept+m.made <= maxKept/2 {
		return
	}
	old, moved := m.frames, map[stack]stack{emptyStack: emptyStack}
	m.forget()
	var move func(stack) stack
	move = func(s stack) stack {
		if _, ok := moved[s]; !ok {
			f := old[s]
			f.then = move(f.then)
			moved[s] = m.push(f)
		}
		return moved[s]
	}
	now := &state{finished: m.now.finished}
	for _, s := range m.now.stacks {
		now.stacks = append(now.stacks, move(s))
	}
	inUse := Choice()
	for _, f := range m.frames[1:] {
		inUse.Add(f.rule)
	}
	m.findDeadEnds(inUse)
	m.now, m.made = now, 0
}

func (m *Matcher) push(f frame) stack {
	s, ok := m.stacks[f]
	if !ok {
		s = stack(len(m.frames))
		m.frames, m.stacks[f] = append(m.frames, f), s
		m.kept++
	}
	return s
}

// settle expands stacks until each waits for a byte, and returns their state.
func (m *Matcher) settle(todo []stack) *state {
	var found state
	seen := map[stack]bool{}
	enter := func(r *Rule, then stack) {
		if live, known := m.grammar.live[r]; live || !known && !m.deadEnds[r] {
			todo = append(todo, m.push(frame{rule: r, then: then}))
		}
	}
	for len(todo) > 0 {
		s := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[s] {
			continue
		}
		seen[s] = true
		if len(seen) > maxVisits || m.kept > maxKept {
			m.err = ErrAmbiguous
			return m.dead
		}
		switch f, r := m.frames[s], m.frames[s].rule; {
		case s == emptyStack:
			found.finished = true
		case r.kind == choiceKind:
			for _, part := range r.parts {
				enter(part, f.then)
			}
		case r.kind == sequenceKind && f.at == len(r.parts), r.kind == literalKind && f.at == len(r.text):
			todo = append(todo, f.then)
		case r.kind == sequenceKind && f.at == len(r.parts)-1:
			enter(r.parts[f.at], f.then)
		case r.kind == sequenceKind:
			enter(r.parts[f.at], m.push(frame{rule: r, at: f.at + 1, then: f.then}))
		case r.kind == repeatKind:
			if f.at >= r.min {
				todo = append(todo, f.then)
			}
			if f.at >= r.min && r.max == Unbounded {
				enter(r.parts[0], s) // the count no longer matters
			} else if f.at != r.max {
				enter(r.parts[0], m.push(frame{rule: r, at: f.at + 1, then: f.then}))
			}
		case r.kind == graphKind:
			if r.graph.Finished(f.at) {
				todo = append(todo, f.then)
			}
			for edge, to := range r.graph.Edges(f.at) {
				enter(edge, m.push(frame{rule: r, at: to, then: f.then}))
			}
		default:
			found.stacks = append(found.stacks, s)
			if r.kind == machineKind && r.machine.Finished(f.state) {
				todo = append(todo, f.then)
			}
		}
	}
	return m.intern(&found)
}

func (m *Matcher) intern(found *state) *state {
	slices.Sort(found.stacks)
	key := make([]byte, 0, 1+4*len(found.stacks))
	for _, s := range found.stacks {
		key = binary.LittleEndian.AppendUint32(key, uint32(s))
	}
	if found.finished {
		key = append(key, 1)
	}
	if known, ok := m.states[string(key)]; ok {
		return known
	}
	m.states[string(key)] = found
	m.kept += 1 + len(key)/50
	return found
}

// step returns the state after the last byte of ahead, which follows the text so far.
func (m *Matcher) step(from *state, ahead []byte) *state {
	b := ahead[len(ahead)-1]
	if from.next != nil && from.next[b] != nil {
		return from.next[b]
	}
	var moved []stack
	dependsOnText := false
	for _, s := range from.stacks {
		switch f, r := m.frames[s], m.frames[s].rule; {
		case r.kind == tableKind:
			if next, ok := r.lookUp(b); next != nil {
				moved = append(moved, m.push(frame{rule: next, then: f.then}))
			} else if ok {
				moved = append(moved, f.then)
			}
		case r.kind == literalKind && r.text[f.at] == b:
			moved = append(moved, m.push(frame{rule: r, at: f.at + 1, then: f.then}))
		case r.kind == machineKind:
			if next, ok := r.machine.Read(f.state, b); ok {
				moved = append(moved, m.push(frame{rule: r, state: next, then: f.then}))
			}
		case r.kind == dependentKind && r.first == b:
			dependsOnText = true
			if rest := m.resolve(r, ahead[:len(ahead)-1]); rest != nil {
				moved = append(moved, m.push(frame{rule: rest, then: f.then}))
			}
		}
	}
	to := m.dead
	if moved != nil {
		to = m.settle(moved)
	}
	if dependsOnText {
		m.sawText = true
		return to
	}
	if from.next == nil {
		from.next = new([256]*state)
		m.kept += 20
	}
	from.next[b] = to
	return to
}

// resolve returns what follows a dependent rule's byte, or nil if nothing can.
func (m *Matcher) resolve(r *Rule, ahead []byte) *Rule {
	rest, err := r.rest(append(m.text, ahead...), &m.budget)
	if err != nil {
		m.err = err
		return nil
	}
	m.findDeadEnds(rest)
	if m.deadEnds[rest] {
		return nil
	}
	return rest
}

func (m *Matcher) findDeadEnds(root *Rule) {
	live := liveness(root, m.grammar.live)
	m.made += len(live)
	for part, isLive := range live {
		if !isLive {
			m.deadEnds[part] = true
		}
	}
}

func (m *Matcher) after(text []byte) *state {
	at := m.now
	m.budget = tokenBudget
	for i := 0; i < len(text) && at != m.dead; i++ {
		at = m.step(at, text[:i+1])
	}
	return at
}

// Read takes text if the grammar allows it next, and otherwise changes nothing.
func (m *Matcher) Read(text []byte) bool {
	at := m.after(text)
	if at == m.dead {
		return false
	}
	m.now, m.text = at, append(m.text, text...)
	m.compact()
	return true
}

// Completes reports whether the text may end after rest, which it does not take.
func (m *Matcher) Completes(rest []byte) bool {
	defer m.compact()
	return m.after(rest).finished
}

// Finished reports whether the text may end here.
func (m *Matcher) Finished() bool { return m.now.finished }

// Exhausted reports whether the text must end here.
func (m *Matcher) Exhausted() bool { return len(m.now.stacks) == 0 }

// Err says why, once the matcher has given up on some way of going on.
func (m *Matcher) Err() error { return m.err }
