//go:build libmpi

package main

// #include "mapped.h"
import "C"

import (
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/calls/onesided"
)

func init() { onesided.OpenShortcuts((*onesided.Shortcuts)(unsafe.Pointer(&C.mapped))) }
