package schema

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// maxDecimals is how many digits may follow the point of a bounded number. More
// could be rounded onto an exclusive bound by whoever reads it as a float.
const maxDecimals = 9

// rational reads a number exactly.
func (c *compiler) rational(n json.Number) *big.Rat {
	_, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e")
	if e, _ := strconv.ParseFloat(exponent, 64); len(n) > 400 || math.Abs(e) > 400 {
		c.refuse("the number %.40s is too large or too small", n)
	}
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

func (c *compiler) number(s object, integer bool) *g.Rule {
	m := multiples{step: big.NewInt(1), decimals: maxDecimals}
	if integer {
		m.decimals = 0
	}
	// in returns a keyword's number in units of the last decimal.
	bounded := false
	in := func(name string) *big.Rat {
		n, ok := keyword[json.Number](c, s, name)
		if !ok {
			return nil
		}
		bounded = true
		r := c.rational(n)
		return r.Mul(r, new(big.Rat).SetInt(powerOfTen(m.decimals)))
	}
	floor := func(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }
	ceiling := func(r *big.Rat) *big.Int { return negated(floor(r.Neg(r))) }
	m.hi = plus(powerOfTen(maxDigits+m.decimals), -1)
	m.lo = negated(m.hi)
	if r := in("minimum"); r != nil {
		m.lo = larger(m.lo, ceiling(r))
	}
	if r := in("exclusiveMinimum"); r != nil {
		m.lo = larger(m.lo, plus(floor(r), 1))
	}
	if r := in("maximum"); r != nil {
		m.hi = smaller(m.hi, floor(r))
	}
	if r := in("exclusiveMaximum"); r != nil {
		m.hi = smaller(m.hi, plus(ceiling(r), -1))
	}
	if r := in("multipleOf"); r != nil {
		// The whole multiples of a fraction in lowest terms are those of its numerator.
		m.step = r.Num()
		if r.Sign() <= 0 {
			c.refuse("multipleOf must be above 0")
		}
	}
	switch {
	case !bounded && integer:
		return anyInteger
	case !bounded:
		return anyNumber
	case !m.anyWithin(m.lo, m.hi):
		return g.Choice()
	}
	return g.Run(m)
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
	decimals     int
}

func (m multiples) anyWithin(lo, hi *big.Int) bool {
	lo, hi = larger(lo, m.lo), smaller(hi, m.hi)
	last := new(big.Int).Sub(hi, new(big.Int).Mod(hi, m.step))
	return last.Cmp(lo) >= 0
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
