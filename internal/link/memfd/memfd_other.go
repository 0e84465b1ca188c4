//go:build !linux

package memfd

// Create fails: only Linux has shared memory that cannot be left behind.
func Create(int) (*Region, error) { return nil, ErrCannotShare }

// Open fails, as Create does.
func Open(Ticket) (*Region, error) { return nil, ErrCannotShare }

// Domain returns "", for a process that can share no memory.
func Domain() string { return "" }
