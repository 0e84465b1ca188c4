package object

import "github.com/goclust/goclust/cmd/libmpi/internal/abi"

// IsPlain reports whether View would give count*Size bytes from buf on, in the host's
// memory. Each return of a View costs some nanoseconds, which a caller can so save.
func (t *Datatype) IsPlain(buf abi.Address, count int) bool {
	return t != nil && uint64(count) < uint64(t.denseBelow.Load()) && int(buf) >= firstAddress && OnlyHost()
}
