//go:build !linux

package p2p

// tcpStateOf leaves it to TCP's own timeout to find a silent link.
func tcpStateOf(int) tcpState { return tcpState{} }
