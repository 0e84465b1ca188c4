package object

import (
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// These are for C, which serves a few calls without entering Go.

// ServerOf returns the number that the entries of a covered call have, once it has been made.
func ServerOf(name string) int { return int(serverByName[name]) }

// AfterMark returns where C finds what OnlyHost reads.
func AfterMark() abi.Address { return abi.Address(unsafe.Pointer(&afterMark)) }
