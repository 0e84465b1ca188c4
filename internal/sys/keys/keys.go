// Package keys makes a terminal deliver each key as it is pressed.
package keys

import "golang.org/x/sys/unix"

// Grab turns off a terminal's echo, its line editing and the keys that send
// signals. Unlike raw mode it leaves output alone, so that logs still read well.
func Grab(fd int) (release func(), err error) {
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return nil, err
	}
	modes := *before
	modes.Iflag &^= unix.ICRNL | unix.INLCR | unix.IGNCR
	modes.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	return func() {
		_ = unix.IoctlSetTermios(fd, setTermios, before) // fails only if the terminal has gone
	}, unix.IoctlSetTermios(fd, setTermios, &modes)
}
