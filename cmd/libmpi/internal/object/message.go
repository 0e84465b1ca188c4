package object

import "github.com/goclust/goclust/cmd/libmpi/internal/abi"

// Message is one that a probe has matched.
type Message struct {
	Handle abi.Handle
}
