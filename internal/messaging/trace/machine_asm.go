//go:build amd64 || arm64

package trace

import (
	"os"
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

// here returns its caller's frame pointer, and a number that no other goroutine has now.
func here() (frame unsafe.Pointer, goroutine uintptr)

func counter() int64

var hasCounter bool

// chooseCounter trusts an x86's counter only where Linux does: elsewhere its rate may
// vary, or its cores disagree. Arm's architecture promises that neither happens.
var chooseCounter = sync.OnceFunc(func() {
	source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	hasCounter = runtime.GOARCH == "arm64" || strings.TrimSpace(string(source)) == "tsc"
})
