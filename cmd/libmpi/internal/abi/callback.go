package abi

// Callback is a function of the program, with the function of its front that can call it.
type Callback struct{ Function, Via Address }

// Words are the arguments of a Callback, and some of its results. front/mpich_via.h shows
// those of each kind.
type Words [6]int

// CallC is set by the one package that has cgo.
var CallC func(Callback, *Words) int

// Call calls the function, on any goroutine, and returns its error code.
func (c Callback) Call(words *Words) int { return CallC(c, words) }
