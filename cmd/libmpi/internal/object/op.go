package object

import "github.com/goclust/goclust/cmd/libmpi/internal/abi"

// Op says how a reduction combines values.
type Op struct {
	Handle abi.Handle
}
