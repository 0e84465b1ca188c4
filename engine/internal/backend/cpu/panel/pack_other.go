//go:build !amd64 && !arm64

package panel

import "unsafe"

func moveWords(f *Format, dst, src unsafe.Pointer, stride int) { moveWordsGo(f, dst, src, stride) }
