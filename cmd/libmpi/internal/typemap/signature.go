package typemap

// Signature says what some packed bytes are: one value, or a sequence of terms. Its
// sizes are in bytes.
type Signature struct {
	// Name is the caller's number for a scalar or a pair, and otherwise 0.
	Name uint32

	size, values int
	external     int // the size in external32

	format Format // of one value
	terms  []term
}

// term is a Signature, repeated until it fills size bytes.
type term struct {
	of   *Signature
	size int
}

// Value returns the Signature of one scalar.
func Value(name uint32, format Format, size, externalSize int) *Signature {
	return &Signature{Name: name, size: size, values: 1, external: externalSize, format: format}
}

// Size returns the bytes of s, once over.
func (s *Signature) Size() int { return s.size }

func appendTerm(terms []term, of *Signature, size int) []term {
	if last := len(terms) - 1; last >= 0 && terms[last].of == of {
		terms[last].size += size
		return terms
	}
	return append(terms, term{of, size})
}

// sequence returns a Signature of which terms are a whole number, or nil if there are none.
func sequence(terms []term) *Signature {
	switch len(terms) {
	case 0:
		return nil
	case 1:
		return terms[0].of
	}
	s := &Signature{terms: terms}
	for _, t := range terms {
		times := t.size / t.of.size
		s.size += t.size
		s.values += times * t.of.values
		s.external += times * t.of.external
	}
	return s
}

// Values returns how many scalars fill so many bytes of s, repeated as need be. It reports
// false if those end inside one. s may be nil.
func (s *Signature) Values(bytes int) (values int, whole bool) {
	if s == nil {
		return 0, bytes == 0
	}
	values, bytes = bytes/s.size*s.values, bytes%s.size
	for _, t := range s.terms {
		if bytes < t.size {
			more, whole := t.of.Values(bytes)
			return values + more, whole
		}
		values += t.size / t.of.size * t.of.values
		bytes -= t.size
	}
	return values, bytes == 0
}
