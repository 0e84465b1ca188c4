package object

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Memory returns a View of n values of the program.
func Memory[T any](buf abi.Address, n int) (ranks.View, error) {
	return ranks.ViewOf(abi.Slice[T](buf, n)), nil
}
