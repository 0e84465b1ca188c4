package jinja

type parser struct {
	tokens     []token
	line, nest int
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.tokens[0]
	p.line = t.line
	if t.kind != endOfSource {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees reports whether the next tokens are these words and symbols.
func (p *parser) sees(texts ...string) bool {
	for i, text := range texts {
		if t := p.tokens[i]; t.text != text || t.kind != word && t.kind != symbol {
			return false
		}
	}
	return true
}

func (p *parser) accept(texts ...string) bool {
	if !p.sees(texts...) {
		return false
	}
	for range texts {
		p.next()
	}
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		fail("expected %q, not %.40q", text, p.next().text)
	}
}

func (p *parser) name() string {
	t := p.next()
	if t.kind != word {
		fail("expected a name, not %.40q", t.text)
	}
	return t.text
}

func (p *parser) closeTag() {
	if t := p.next(); t.kind != closeTag {
		fail("expected the end of the tag, not %.40q", t.text)
	}
}

func (p *parser) descend() (ascend func()) {
	p.nest++
	if p.nest > maxNest {
		fail("the source nests over %d deep", maxNest)
	}
	return func() { p.nest-- }
}
