//go:build !amd64 && !arm64

package trace

import (
	"fmt"
	"runtime"
	"unsafe"
)

// here has no frame pointer to give, and takes the goroutine's number from its traceback.
func here() (frame unsafe.Pointer, goroutine uintptr) {
	head := make([]byte, 32)
	_, _ = fmt.Sscanf(string(head[:runtime.Stack(head, false)]), "goroutine %d", &goroutine)
	return nil, goroutine
}

const hasCounter = false

func counter() int64 { return Now() }

func chooseCounter() {}
