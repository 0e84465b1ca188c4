package template

import (
	"cmp"
	"errors"
	"slices"

	"github.com/goclust/goclust/engine/internal/text/reply"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
)

// A shape is a set of reshapings, a bit for each.
type shape uint16

// The reshapings, from the least intrusive to the most.
const (
	spliceText shape = 1 << iota
	joinSystems
	wrapBrokenArguments
	dropEmptyAnswers
	joinRepeats
	splitParallelCalls
	foldLateSystems
	fillGaps
	quoteStrayResults
	foldFirstSystem
	listTools
	quoteCalls
	quoteResults
	pastLastShape
)

// reshapings are in the order in which they apply. Each reports whether it changed the draft.
var reshapings = []struct {
	shape shape
	apply func(*draft) bool
}{
	{wrapBrokenArguments, (*draft).wrapBrokenArguments},
	{listTools, (*draft).listTools},
	{quoteCalls, (*draft).quoteCalls},
	{quoteResults, (*draft).quoteResults},
	{quoteStrayResults, (*draft).quoteStrayResults},
	{splitParallelCalls, (*draft).splitParallelCalls},
	{dropEmptyAnswers, (*draft).dropEmptyAnswers},
	{joinSystems, (*draft).joinSystems},
	{foldLateSystems, (*draft).foldLateSystems},
	{foldFirstSystem, (*draft).foldFirstSystem},
	{joinRepeats, (*draft).joinRepeats},
	{fillGaps, (*draft).fillGaps},
	{spliceText, (*draft).spliceText},
}

// reshaped also returns those of the reshapings that made a difference.
func (d draft) reshaped(wanted shape) (_ *draft, effective shape) {
	for _, r := range reshapings {
		if wanted&r.shape != 0 && r.apply(&d) {
			effective |= r.shape
		}
	}
	return &d, effective
}

// needed returns what the template leaves to be done for any chat with tools.
func (s *toolSupport) needed() (needed shape) {
	if s == nil {
		return 0
	}
	if !s.listsTools {
		needed |= listTools
	}
	if !s.writesCalls {
		needed |= quoteCalls
	}
	if s.format == reply.GenericCalls {
		needed |= quoteResults
	}
	return needed
}

// A fitting is a search for the shape in which a template shows all of a draft.
type fitting struct {
	template  *Template
	draft     *draft
	tried     map[shape]*Prompt // nil for those that failed
	tolerable *draft            // the first that was
	err       error             // of the draft as it came
	hopeless  bool
}

// fit adds reshapings until one works, and then leaves out those that were not needed.
func (t *Template) fit(d *draft) (*Prompt, error) {
	f := &fitting{template: t, draft: d, tried: map[shape]*Prompt{}}
	needed := d.support.needed()
	wanted, best := needed, f.try(needed)
	for next := shape(1); best == nil && !f.hopeless && next < pastLastShape; next <<= 1 {
		wanted |= next
		best = f.try(wanted)
	}
	if best == nil && f.tolerable != nil {
		return t.finish(f.tolerable)
	} else if best == nil {
		return nil, f.err
	}
	for extra := pastLastShape; extra > 0; extra >>= 1 {
		if wanted&^needed&extra == 0 {
			continue
		}
		if p := f.try(wanted &^ extra); p != nil {
			wanted, best = wanted&^extra, p
		}
	}
	return best, nil
}

func (f *fitting) try(wanted shape) *Prompt {
	d, effective := f.draft.reshaped(wanted)
	if p, known := f.tried[effective]; known {
		return p
	}
	var p *Prompt
	v, err := f.template.verify(d)
	switch {
	case err != nil:
	case v.omission == nil && v.inOrder:
		p, err = f.template.finish(d)
	case v.tolerable:
		f.tolerable = cmp.Or(f.tolerable, d)
	default:
		err = omissionError(v.omission)
	}
	f.tried[effective], f.err = p, cmp.Or(f.err, err)
	if errors.Is(err, jinja.ErrLimit) { // another shape would only take as long
		f.err, f.hopeless = err, true
	}
	return p
}

// finish renders a draft that fits.
func (t *Template) finish(d *draft) (*Prompt, error) {
	p := &Prompt{template: t, tools: d.support}
	if !d.continued {
		var err error
		p.text, err = t.render(d)
		if err != nil {
			return nil, err
		}
		return p, nil
	}
	// The template would trim the last text, and end the turn after it.
	cut, last := *d, d.turns[len(d.turns)-1]
	cut.turns = slices.Clone(d.turns)
	cut.turns[len(d.turns)-1].content = jinja.Trusted(placeholder(0))
	text, err := t.render(&cut)
	if err != nil {
		return nil, err
	}
	for at := range placeholders(text.String()) {
		p.text, p.Opening = jinja.Concat(text.Slice(0, at), last.content), reply.AmidText
		return p, nil
	}
	return nil, omissionError(&last)
}
