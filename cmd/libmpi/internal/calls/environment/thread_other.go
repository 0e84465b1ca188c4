//go:build !linux

package environment

func thisThread() int { return 0 }
