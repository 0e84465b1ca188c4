package jinja

import "time"

// A run is the state of one rendering.
type run struct {
	now                  time.Time
	out                  *builder
	growing              [4]*builder // of the last long texts that were extended, the latest first
	line                 int
	steps, memory, depth int
	maxSteps             int
}

func (r *run) spend(steps int) {
	r.steps += steps
	if r.steps > r.maxSteps {
		fail("the template took over %d steps; %w", r.maxSteps, ErrLimit)
	}
}

// scan pays for reading n bytes.
func (r *run) scan(n int) { r.spend(1 + n/16) }

// allocate pays for count things of a size, before they are made.
func (r *run) allocate(count, size int) {
	if size > 0 && count > (maxMemory-r.memory)/size {
		fail("the template took over %d MiB; %w", maxMemory>>20, ErrLimit)
	}
	r.memory += count * size
}

func (r *run) enter() {
	r.spend(1)
	r.depth++
	if r.depth > maxDepth {
		fail("the template nests over %d deep; %w", maxDepth, ErrLimit)
	}
}

func (r *run) leave() { r.depth-- }

// A scope holds the variables of the template, a loop's turn or a macro's call.
type scope struct {
	*run
	outer *scope
	names map[string]any
}

func (s *scope) inner() *scope { return &scope{s.run, s, map[string]any{}} }

func (s *scope) lookup(name string) any {
	for at := s; at != nil; at = at.outer {
		if value, ok := at.names[name]; ok {
			return value
		}
		s.scan(len(name))
	}
	if f, ok := globals[name]; ok {
		return f
	}
	return undefined(name)
}

// Parsing turns the source into closures of these kinds.
type (
	expr      func(*scope) any
	statement func(*scope) flow
	block     []statement
)

// A flow says how a statement ended.
type flow uint8

const (
	flowNext flow = iota
	flowBreak
	flowContinue
)

func (s *scope) eval(e expr) any {
	s.enter()
	defer s.leave()
	return e(s)
}

func (s *scope) exec(b block) flow {
	s.enter()
	defer s.leave()
	for _, statement := range b {
		s.spend(1)
		if f := statement(s); f != flowNext {
			return f
		}
	}
	return flowNext
}

// capture returns what a block prints.
func (s *scope) capture(b block) Text {
	outer := s.out
	defer func() { s.out = outer }()
	s.out = new(builder)
	s.exec(b)
	return s.out.text()
}
