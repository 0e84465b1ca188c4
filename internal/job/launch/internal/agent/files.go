package agent

import (
	"cmp"
	"io"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// interruptible returns a copy of f whose reads and writes a deadline or Close can end.
func interruptible(f *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), f.Name()), nil
}

// ownStdio returns the agent's connection to the launcher.
func ownStdio() (io.ReadWriteCloser, error) {
	in, errIn := interruptible(os.Stdin)
	out, errOut := interruptible(os.Stdout)
	return protocol.Pipes{In: in, Out: out}, cmp.Or(errIn, errOut)
}

// openTerminal returns a pseudo-terminal that passes bytes unchanged. The user's
// own terminal has already echoed and edited the input, and will translate the output.
func openTerminal() (ours, theirs *os.File, err error) {
	master, theirs, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer master.Close()
	modes, err := unix.IoctlGetTermios(int(theirs.Fd()), getTermios)
	if err == nil {
		modes.Iflag, modes.Oflag = 0, 0
		modes.Lflag = unix.ICANON // only so that Ctrl-D can mean the end of input
		err = unix.IoctlSetTermios(int(theirs.Fd()), setTermios, modes)
	}
	if err == nil {
		ours, err = interruptible(master)
	}
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// resizeTerminal does nothing to a terminal that has been closed.
func resizeTerminal(terminal *os.File, window protocol.Window) {
	if raw, err := terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(window.Rows), Col: uint16(window.Columns)})
		})
	}
}
