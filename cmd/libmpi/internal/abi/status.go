package abi

// Status is an MPI_Status.
type Status struct {
	bytesLow           uint32
	bytesHighCancelled uint32 // the lowest bit says that it was cancelled

	Source, Tag, Error int32
}

// Describe sets all but Error, which only calls on several requests may change. It does
// nothing to a nil Status, which is one that the program ignores.
func (s *Status) Describe(source, tag, bytes int) {
	if s != nil {
		s.Source, s.Tag = int32(source), int32(tag)
		s.bytesLow, s.bytesHighCancelled = uint32(bytes), uint32(bytes>>32)<<1
	}
}

// Bytes returns the length of the message.
func (s *Status) Bytes() int { return int(s.bytesHighCancelled>>1)<<32 | int(s.bytesLow) }

// SetBytes sets the length of the message.
func (s *Status) SetBytes(bytes int) {
	s.bytesLow, s.bytesHighCancelled = uint32(bytes), uint32(bytes>>32)<<1|s.bytesHighCancelled&1
}

// Cancelled reports whether the request was cancelled.
func (s *Status) Cancelled() bool { return s.bytesHighCancelled&1 != 0 }

// SetCancelled sets what Cancelled reports.
func (s *Status) SetCancelled(cancelled bool) {
	s.bytesHighCancelled &^= 1
	if cancelled {
		s.bytesHighCancelled |= 1
	}
}
