package jinja

import (
	"slices"
	"strconv"
	"strings"
)

func constant(value any) expr { return func(*scope) any { return value } }

// commas parses items up to and including a closing bracket.
func (p *parser) commas(closer string, item func()) {
	for !p.accept(closer) {
		item()
		if !p.accept(",") {
			p.expect(closer)
			return
		}
	}
}

func (s *scope) evalAll(exprs []expr) []any {
	values := make([]any, len(exprs))
	for i, e := range exprs {
		values[i] = s.eval(e)
	}
	return values
}

func listing(items []expr, tuple bool) expr {
	return func(s *scope) any {
		s.allocate(1+len(items), slotSize)
		return list{s.evalAll(items), tuple}
	}
}

// tuple parses one item, or with commas, a tuple of them.
func (p *parser) tuple(item func() expr) expr {
	items := []expr{item()}
	if !p.sees(",") {
		return items[0]
	}
	for p.accept(",") && !p.sees(")") && p.peek().kind != closeTag {
		items = append(items, item())
	}
	return listing(items, true)
}

// The methods below go from the loosest operators to the tightest.

func (p *parser) expression() expr {
	defer p.descend()()
	e := p.or()
	for p.accept("if") {
		then, test, otherwise := e, p.or(), constant(undefined("the missing else"))
		if p.accept("else") {
			otherwise = p.expression()
		}
		e = func(s *scope) any {
			if truth(s.eval(test)) {
				return s.eval(then)
			}
			return s.eval(otherwise)
		}
	}
	return e
}

func (p *parser) or() expr  { return p.shortCircuit("or", true, p.and) }
func (p *parser) and() expr { return p.shortCircuit("and", false, p.not) }

func (p *parser) shortCircuit(op string, decisive bool, operand func() expr) expr {
	e := operand()
	for p.accept(op) {
		left, right := e, operand()
		e = func(s *scope) any {
			if value := s.eval(left); truth(value) == decisive {
				return value
			}
			return s.eval(right)
		}
	}
	return e
}

func (p *parser) not() expr {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.descend()()
	operand := p.not()
	return func(s *scope) any { return !truth(s.eval(operand)) }
}

// operator takes the first of ops that comes next.
func (p *parser) operator(ops ...string) string {
	if i := slices.IndexFunc(ops, func(op string) bool { return p.accept(strings.Fields(op)...) }); i >= 0 {
		return ops[i]
	}
	return ""
}

func (p *parser) comparison() expr {
	first := p.binary(0)
	var ops []string
	var operands []expr
	for {
		op := p.operator("==", "!=", "<", "<=", ">", ">=", "in", "not in")
		if op == "" {
			break
		}
		ops, operands = append(ops, op), append(operands, p.binary(0))
	}
	if ops == nil {
		return first
	}
	return func(s *scope) any {
		left := s.eval(first)
		for i, op := range ops {
			right := s.eval(operands[i])
			if !s.holds(op, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}

var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) binary(level int) expr {
	if level == len(precedence) {
		return p.filters(p.unary())
	}
	e := p.binary(level + 1)
	for {
		op := p.operator(precedence[level]...)
		if op == "" {
			return e
		}
		left, right := e, p.binary(level+1)
		e = func(s *scope) any { return s.operate(op, s.eval(left), s.eval(right)) }
	}
}

func (p *parser) filters(e expr) expr {
	for {
		switch {
		case p.accept("|"):
			e = p.filter(e)
		case p.accept("is"):
			e = p.test(e)
		default:
			return e
		}
	}
}

func (p *parser) filter(subject expr) expr {
	name, args := p.name(), arguments{}
	if p.accept("(") {
		args = p.arguments()
	}
	return func(s *scope) any { return applyFilter(name, s.eval(subject), args.eval(s)) }
}

func (p *parser) test(subject expr) expr {
	negated := p.accept("not")
	name, args := p.name(), arguments{}
	switch t := p.peek(); {
	case p.accept("("):
		args = p.arguments()
	case p.sees("else"), p.sees("or"), p.sees("and"), p.sees("if"):
	case t.kind == word, t.kind == quoted, t.kind == numeral, p.sees("["), p.sees("{"):
		args.positional = []expr{p.postfix(p.primary())}
	}
	return func(s *scope) any { return applyTest(name, s.eval(subject), args.eval(s)) != negated }
}

func (p *parser) unary() expr {
	op := p.operator("-", "+")
	if op == "" {
		return p.postfix(p.primary())
	}
	defer p.descend()()
	operand := p.unary()
	return func(s *scope) any { return s.operate(op, 0, s.eval(operand)) }
}

func (p *parser) postfix(e expr) expr {
	for {
		subject := e
		switch {
		case p.accept("["):
			e = p.subscript(subject)
		case p.accept("("):
			args := p.arguments()
			e = func(s *scope) any { return as[function](s.eval(subject))(args.eval(s)) }
		case !p.accept("."):
			return e
		case p.peek().kind == numeral:
			index := p.primary()
			e = func(s *scope) any { return s.item(s.eval(subject), s.eval(index)) }
		default:
			name := p.name()
			e = func(s *scope) any { return s.attribute(s.eval(subject), name) }
		}
	}
}

func (p *parser) subscript(subject expr) expr {
	bounds := []expr{constant(nil), constant(nil), constant(nil)}
	if !p.sees(":") {
		bounds[0] = p.expression()
		if p.accept("]") {
			return func(s *scope) any { return s.item(s.eval(subject), s.eval(bounds[0])) }
		}
	}
	for i := 1; i < len(bounds) && p.accept(":"); i++ {
		if !p.sees(":") && !p.sees("]") {
			bounds[i] = p.expression()
		}
	}
	p.expect("]")
	return func(s *scope) any { return s.slice(s.eval(subject), s.evalAll(bounds)) }
}

type arguments struct {
	positional, named []expr
	names             []string
}

func (p *parser) arguments() (a arguments) {
	p.commas(")", func() {
		if t := p.peek(); t.kind == word && p.accept(t.text, "=") {
			a.names, a.named = append(a.names, t.text), append(a.named, p.expression())
		} else {
			a.positional = append(a.positional, p.expression())
		}
	})
	return a
}

func (a arguments) eval(s *scope) call {
	return call{s.run, s.evalAll(a.positional), a.names, s.evalAll(a.named)}
}

var constants = map[string]any{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func (p *parser) primary() expr {
	var items []expr
	switch {
	case p.accept("(", ")"):
		return listing(nil, true)
	case p.accept("("):
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.accept("["):
		p.commas("]", func() { items = append(items, p.expression()) })
		return listing(items, false)
	case p.accept("{"):
		p.commas("}", func() {
			key := p.expression()
			p.expect(":")
			items = append(items, key, p.expression())
		})
		return func(s *scope) any {
			d := s.newDict()
			for pair := range slices.Chunk(s.evalAll(items), 2) {
				s.put(d, pair[0], pair[1])
			}
			return d
		}
	}
	switch t := p.next(); t.kind {
	case word:
		if value, ok := constants[t.text]; ok {
			return constant(value)
		}
		return func(s *scope) any { return s.lookup(t.text) }
	case quoted:
		parts := []string{t.text}
		for p.peek().kind == quoted {
			parts = append(parts, p.next().text)
		}
		return constant(Trusted(strings.Join(parts, "")))
	case numeral:
		return constant(parseNumber(strings.ReplaceAll(t.text, "_", "")))
	default:
		fail("expected a value, not %.40q", t.text)
		return nil
	}
}

// parseNumber returns an int or a float64, or nil.
func parseNumber(s string) any {
	if n, err := strconv.Atoi(s); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		return f
	}
	return nil
}
