package object

import "github.com/goclust/goclust/cmd/libmpi/internal/abi"

// Errhandler says what happens when a call fails.
type Errhandler struct {
	Handle abi.Handle
}
