package object

import "github.com/goclust/goclust/cmd/libmpi/internal/abi"

// Group is some processes, in an order.
type Group struct {
	Handle abi.Handle
	Members []int // by their ranks in the job
}
