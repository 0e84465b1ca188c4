package jinja

import "slices"

// block parses up to the name of one of the tags that end it, or with none, to
// the end of the source.
func (p *parser) block(ends ...string) (b block, end string) {
	defer p.descend()()
	for {
		var inner statement
		t := p.next()
		switch t.kind {
		case endOfSource:
			if len(ends) > 0 {
				fail("%s is missing", ends[len(ends)-1])
			}
			return b, ""
		case data:
			inner = printing(constant(Trusted(t.text)))
		case openPrint:
			inner = printing(p.tuple(p.expression))
			p.closeTag()
		default:
			tag := p.name()
			if slices.Contains(ends, tag) {
				return b, tag
			}
			inner = p.statement(tag)
			p.closeTag()
		}
		b = append(b, func(s *scope) flow {
			s.line = t.line
			return inner(s)
		})
	}
}

// body closes a tag, and parses the block after it.
func (p *parser) body(ends ...string) (b block, end string) {
	p.closeTag()
	return p.block(ends...)
}

func printing(e expr) statement {
	return func(s *scope) flow {
		text := s.str(s.eval(e))
		s.write(s.out, text)
		return flowNext
	}
}

// statement leaves its last tag to be closed.
func (p *parser) statement(tag string) statement {
	switch tag {
	case "if":
		return p.condition()
	case "for":
		return p.loop()
	case "set":
		return p.assignment()
	case "macro":
		return p.macro()
	case "break":
		return func(*scope) flow { return flowBreak }
	case "continue":
		return func(*scope) flow { return flowContinue }
	case "filter":
		var body block
		filtered := p.filters(p.filter(func(s *scope) any { return s.inner().capture(body) }))
		body, _ = p.body("endfilter")
		return printing(filtered)
	case "generation": // marks the assistant's words, for training
		body, _ := p.body("endgeneration")
		return func(s *scope) flow { return s.inner().exec(body) }
	}
	fail("unexpected or unsupported tag %.40q", tag)
	return nil
}

func (p *parser) condition() statement {
	var tests []expr
	var bodies []block
	for tag := "if"; tag != "endif"; {
		test, ends := constant(true), []string{"endif"}
		if tag != "else" {
			test, ends = p.expression(), []string{"elif", "else", "endif"}
		}
		var body block
		body, tag = p.body(ends...)
		tests, bodies = append(tests, test), append(bodies, body)
	}
	return func(s *scope) flow {
		for i, test := range tests {
			if truth(s.eval(test)) {
				return s.exec(bodies[i])
			}
		}
		return flowNext
	}
}

// target parses what a value is assigned to: a name, several, or ns.name.
func (p *parser) target() func(*scope, any) {
	defer p.descend()()
	var targets []func(*scope, any)
	for more := true; more; more = p.accept(",") {
		targets = append(targets, p.oneTarget())
	}
	if len(targets) == 1 {
		return targets[0]
	}
	return func(s *scope, value any) {
		items := s.items(value)
		if len(items) != len(targets) {
			fail("cannot unpack %d values into %d names", len(items), len(targets))
		}
		for i, assign := range targets {
			s.spend(1)
			assign(s, items[i])
		}
	}
}

func (p *parser) oneTarget() func(*scope, any) {
	if p.accept("(") {
		inner := p.target()
		p.expect(")")
		return inner
	}
	name := p.name()
	if !p.accept(".") {
		return func(s *scope, value any) {
			s.scan(len(name))
			s.names[name] = value
		}
	}
	attribute := Trusted(p.name())
	return func(s *scope, value any) {
		ns, ok := s.lookup(name).(namespace)
		if !ok {
			fail("cannot set an attribute of %.40q, which is not a namespace", name)
		}
		s.put(ns.dict, attribute, value)
	}
}

func (p *parser) assignment() statement {
	assign := p.target()
	var value expr
	if p.accept("=") {
		value = p.tuple(p.expression)
	} else {
		var body block
		value = p.filters(func(s *scope) any { return s.inner().capture(body) })
		body, _ = p.body("endset")
	}
	return func(s *scope) flow {
		assign(s, s.eval(value))
		return flowNext
	}
}

func (p *parser) loop() statement {
	assign := p.target()
	p.expect("in")
	source := p.tuple(p.or)
	var keep expr
	if p.accept("if") {
		keep = p.expression()
	}
	var otherwise block
	body, end := p.body("else", "endfor")
	if end == "else" {
		otherwise, _ = p.body("endfor")
	}
	return func(s *scope) flow {
		items, turn := s.items(s.eval(source)), s.inner()
		if keep != nil {
			items = s.keep(items, func(item any) bool {
				assign(turn, item)
				return truth(turn.eval(keep))
			})
		}
		if len(items) == 0 {
			return s.inner().exec(otherwise)
		}
		for i, item := range items {
			s.spend(len(turn.names))
			clear(turn.names)
			turn.names["loop"] = loopState{items, i}
			assign(turn, item)
			if turn.exec(body) == flowBreak {
				break
			}
		}
		return flowNext
	}
}

func (p *parser) macro() statement {
	name := p.name()
	var parameters []string
	var defaults []expr
	p.expect("(")
	p.commas(")", func() {
		parameter := p.name()
		byDefault := constant(undefined(parameter))
		if p.accept("=") {
			byDefault = p.expression()
		}
		parameters, defaults = append(parameters, parameter), append(defaults, byDefault)
	})
	body, _ := p.body("endmacro")
	return func(s *scope) flow {
		s.allocate(4+len(s.names), 64) // the macro keeps its scope alive
		s.names[name] = function(func(c call) any {
			if len(c.args) > len(parameters) {
				fail("macro %.40q takes at most %d arguments", name, len(parameters))
			}
			inner := s.inner()
			for i, parameter := range parameters {
				s.scan(len(parameter))
				value, ok := c.given(i, parameter)
				if !ok {
					value = inner.eval(defaults[i])
				}
				inner.names[parameter] = value
			}
			return inner.capture(body)
		})
		return flowNext
	}
}
