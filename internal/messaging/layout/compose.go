package layout

// Choose returns where the bytes lie that s chooses among the packed bytes of l,
// which may be nil. s must lie within those.
func (l *Layout) Choose(s Selection) Selection {
	switch {
	case s.Size() == 0:
		return Selection{}
	case l == nil:
		return s
	case s.Layout == nil && s.Size() == l.size:
		return Selection{0, l.extent, l}
	case l.kind == nested:
		return l.inner.Choose(l.outer.Layout.Choose(s).Shifted(l.outer.Start))
	}
	if chosen, ok := l.chooseOnAxes(s); ok {
		return chosen
	}
	both := nest(s, l)
	if chosen, ok := both.asList(alwaysListed + 2*(l.listedRuns()+s.Layout.listedRuns())); ok {
		return chosen
	}
	return Selection{0, l.extent, both}
}

// alwaysListed is how many runs take too little memory to be worth nesting.
const alwaysListed = 256

// nest needs no memory for each run, but seeks in inner for each run of outer.
func nest(outer Selection, inner *Layout) *Layout {
	return &Layout{
		kind: nested, size: outer.Size(), extent: inner.extent, outer: outer, inner: inner,
		runs: outer.Size(), depth: max(outer.Layout.levels(), inner.levels()),
	}
}

func (l *Layout) listedRuns() int {
	if l == nil {
		return 0
	}
	return len(l.offsets) + l.unit.listedRuns() + l.outer.Layout.listedRuns() + l.inner.listedRuns()
}

// asList reports false if l has more runs than most.
func (l *Layout) asList(most int) (Selection, bool) {
	var b list
	for offset, length := range l.Runs(0, l.size) {
		b.add(offset, length)
		if len(b.runs) > most {
			return Selection{}, false
		}
	}
	s, err := b.selection()
	return s, err == nil
}

// axis is one of the loops that visit the bytes of a regular Layout.
type axis struct{ count, stride int }

// usualAxes is how many fit on the stack.
const usualAxes = 8

// axes appends those of s, from the bytes of a run outwards, or reports that it is not regular.
func (s Selection) axes(to []axis) ([]axis, bool) {
	l := s.Layout
	if l == nil {
		return append(to, axis{s.Size(), 1}), true
	}
	if l.kind != repeated || l.stride < 0 {
		return nil, false
	}
	to, ok := Selection{0, l.unitSize, l.unit}.axes(to)
	return append(to, axis{l.count, l.stride}), ok
}

// chooseOnAxes is Choose where both are regular, and so is the result, as with a
// column of a patch. A packed offset of l is a number with a digit for each axis.
// If no step of s ever carries from one digit to the next, each is a step in memory too.
func (l *Layout) chooseOnAxes(s Selection) (Selection, bool) {
	digits, regular := Selection{Layout: l}.axes(make([]axis, 0, usualAxes))
	steps, alsoRegular := s.axes(make([]axis, 0, usualAxes))
	if !regular || !alsoRegular {
		return Selection{}, false
	}
	highest := make([]int, 0, usualAxes) // that each digit becomes
	start, rest := 0, s.Start
	for _, digit := range digits {
		highest = append(highest, rest%digit.count)
		start += rest % digit.count * digit.stride
		rest /= digit.count
	}
	chosen := Selection{Start: start, End: start + 1}
	for _, step := range steps {
		for k := 0; step.count > 1; k++ {
			if k == len(digits) {
				return Selection{}, false
			}
			digit := digits[k]
			if step.stride >= digit.count {
				if step.stride%digit.count != 0 {
					return Selection{}, false
				}
				step.stride /= digit.count
				continue
			}
			count := step.count
			if (count-1)*step.stride >= digit.count { // it may go round this digit a whole number of times
				count = digit.count / step.stride
				if count*step.stride != digit.count || step.count%count != 0 {
					return Selection{}, false
				}
			}
			highest[k] += (count - 1) * step.stride
			if highest[k] >= digit.count {
				return Selection{}, false
			}
			chosen, _ = Repeat(chosen, count, step.stride*digit.stride) // no longer than s, and within l
			step = axis{step.count / count, 1}
		}
	}
	return chosen, true
}
