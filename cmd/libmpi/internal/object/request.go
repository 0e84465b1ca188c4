package object

import "github.com/goclust/goclust/cmd/libmpi/internal/abi"

// Request is an operation that was started.
type Request struct {
	Handle abi.Handle
}
