package schema

import (
	"cmp"
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// maxDecimals is how many digits may follow the point of a bounded number. More
// could be rounded onto an exclusive bound by whoever reads it as a float.
const maxDecimals = 9

func (c *compiler) number(f conjunction) *g.Rule {
	integer := slices.ContainsFunc(f.terms, func(t *term) bool { return t.integer })
	m := multiples{step: big.NewInt(1), decimals: maxDecimals}
	if integer {
		m.decimals = 0
	}
	m.hi = plus(new(big.Int).Mul(big.NewInt(9), powerOfTen(maxDigits-1+m.decimals)), -1)
	m.lo = negated(m.hi)
	bounded := false
	for _, t := range f.terms {
		if m.narrow(t) {
			bounded = true
			c.spend(16)
		}
		if m.step.BitLen() > 4096 {
			c.refuse("multipleOf is too large")
		}
	}
	for _, n := range excluded[json.Number](c, f) {
		bounded = true
		if r, ok := rational(n); ok && m.scaled(r).IsInt() && m.has(m.scaled(r).Num()) {
			m.except = append(m.except, m.scaled(r).Num())
		}
	}
	slices.SortFunc(m.except, (*big.Int).Cmp)
	m.except = slices.CompactFunc(m.except, func(x, y *big.Int) bool { return x.Cmp(y) == 0 })
	switch {
	case !bounded && integer:
		return anyInteger
	case !bounded:
		return anyNumber
	case !m.anyWithin(m.lo, m.hi):
		return g.Choice()
	}
	c.spend(4)
	return g.Run(m)
}

// scaled returns a number in units of the last decimal.
func (m multiples) scaled(r *big.Rat) *big.Rat {
	return new(big.Rat).Mul(r, new(big.Rat).SetInt(powerOfTen(m.decimals)))
}

// narrow applies a term, and reports whether it says anything of numbers.
func (m *multiples) narrow(t *term) bool {
	// below returns the last whole number that a bound from above allows.
	below := func(r *big.Rat, exclusive bool) *big.Int {
		floor := new(big.Int).Div(r.Num(), r.Denom())
		if exclusive && r.IsInt() {
			return plus(floor, -1)
		}
		return floor
	}
	for _, b := range t.lower {
		m.lo = larger(m.lo, negated(below(new(big.Rat).Neg(m.scaled(b.value)), b.exclusive)))
	}
	for _, b := range t.upper {
		m.hi = smaller(m.hi, below(m.scaled(b.value), b.exclusive))
	}
	// The whole multiples of a fraction in lowest terms are those of its numerator.
	if t.multipleOf != nil {
		m.step = leastCommonMultiple(m.step, m.scaled(t.multipleOf).Num())
	}
	if t.notMultipleOf != nil {
		m.avoid = new(big.Int).GCD(nil, nil, cmp.Or(m.avoid, new(big.Int)), m.scaled(t.notMultipleOf).Num())
	}
	return t.lower != nil || t.upper != nil || t.multipleOf != nil || t.notMultipleOf != nil
}

func leastCommonMultiple(x, y *big.Int) *big.Int {
	product := new(big.Int).Mul(x, y)
	return product.Div(product, new(big.Int).GCD(nil, nil, x, y))
}

func powerOfTen(n int) *big.Int         { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
func plus(x *big.Int, n int64) *big.Int { return new(big.Int).Add(x, big.NewInt(n)) }
func negated(x *big.Int) *big.Int       { return new(big.Int).Neg(x) }

func larger(x, y *big.Int) *big.Int {
	if x.Cmp(y) < 0 {
		return y
	}
	return x
}

func smaller(x, y *big.Int) *big.Int { return negated(larger(negated(x), negated(y))) }

// multiples is a machine that reads the multiples of step from lo to hi, all in
// units of the last decimal, written with no exponent. Its state is the text so far.
type multiples struct {
	lo, hi, step *big.Int
	avoid        *big.Int   // if set, its multiples are left out
	except       []*big.Int // sorted, and otherwise wanted
	decimals     int
}

func (m multiples) has(n *big.Int) bool {
	m.except = nil
	return m.anyWithin(n, n)
}

func (m multiples) anyWithin(lo, hi *big.Int) bool {
	lo, hi = larger(lo, m.lo), smaller(hi, m.hi)
	if lo.Cmp(hi) > 0 {
		return false
	}
	count := func(step *big.Int) *big.Int {
		return new(big.Int).Sub(new(big.Int).Div(hi, step), new(big.Int).Div(plus(lo, -1), step))
	}
	n := count(m.step)
	if m.avoid != nil {
		n.Sub(n, count(leastCommonMultiple(m.step, m.avoid)))
	}
	first, _ := slices.BinarySearchFunc(m.except, lo, (*big.Int).Cmp)
	end, _ := slices.BinarySearchFunc(m.except, plus(hi, 1), (*big.Int).Cmp)
	return n.Cmp(big.NewInt(int64(end-first))) > 0
}

// anyAfter reports whether a wanted number has this sign and these digits,
// followed by as many more as free, and then by as many zeros.
func (m multiples) anyAfter(negative bool, digits string, free, zeros int) bool {
	lo, _ := new(big.Int).SetString(digits+strings.Repeat("0", free+zeros), 10)
	hi, _ := new(big.Int).SetString(digits+strings.Repeat("9", free)+strings.Repeat("0", zeros), 10)
	if negative { // and not -0
		return m.anyWithin(negated(hi), smaller(negated(lo), big.NewInt(-1)))
	}
	return m.anyWithin(lo, hi)
}

func (m multiples) Read(state string, b byte) (string, bool) {
	if (b < '0' || b > '9') && b != '.' && b != '-' {
		return "", false
	}
	state += string(rune(b))
	unsigned, negative := strings.CutPrefix(state, "-")
	whole, fraction, point := strings.Cut(unsigned, ".")
	switch {
	case unsigned == "":
		return state, m.anyWithin(m.lo, big.NewInt(-1))
	case b == '-', whole == "", len(whole) > 1 && whole[0] == '0', strings.Contains(fraction, "."),
		point && max(1, len(fraction)) > m.decimals:
		return "", false
	case point || whole == "0":
		return state, m.anyAfter(negative, whole+fraction, m.decimals-len(fraction), 0)
	}
	for more := range maxDigits - len(whole) + 1 {
		if m.anyAfter(negative, whole, more+m.decimals, 0) {
			return state, true
		}
	}
	return "", false
}

func (m multiples) Finished(state string) bool {
	unsigned, negative := strings.CutPrefix(state, "-")
	whole, fraction, point := strings.Cut(unsigned, ".")
	return whole != "" && (!point || fraction != "") && m.anyAfter(negative, whole+fraction, 0, m.decimals-len(fraction))
}
