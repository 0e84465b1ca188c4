package launch

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/sys/cure"
)

// exitTime is how long a child has to clean up after we hang up on it.
const exitTime = 4 * time.Second

// child is the process through which a host is reached: ssh, or a local agent.
type child struct {
	conn   protocol.Pipes
	said   tail // its stderr
	banner tail // its stdout before the session

	cmd    *exec.Cmd
	exited chan struct{}
}

func startChild(argv, env []string, isAgent bool) (*child, error) {
	theirIn, out, errIn := os.Pipe()
	in, theirOut, errOut := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()
	c := &child{conn: protocol.Pipes{In: in, Out: out}, cmd: exec.Command(argv[0], argv[1:]...), exited: make(chan struct{})}
	c.cmd.Env = env
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = theirIn, theirOut, &c.said
	c.cmd.WaitDelay = 200 * time.Millisecond // a ControlPersist master may keep stderr open
	// With no terminal the child cannot prompt, even for a jump host, and Ctrl-C
	// reaches only us.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if !isAgent {
		dieWithParent(c.cmd.SysProcAttr)
	}

	err := cmp.Or(errIn, errOut)
	if err == nil {
		started := make(chan error)
		go c.startAndWait(started)
		err = <-started
	}
	if err != nil {
		c.conn.Close()
		if errors.Is(err, exec.ErrNotFound) {
			return nil, cure.Add(errors.New("ssh is not on PATH"), "install an OpenSSH client")
		}
		return nil, err
	}
	return c, nil
}

func (c *child) startAndWait(started chan<- error) {
	// To dieWithParent, the parent is this thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := c.cmd.Start()
	started <- err
	if err == nil {
		_ = c.cmd.Wait() // lastWords reads the status
		close(c.exited)
	}
}

// stop hangs up and sees the child gone. If patient, it lets it exit by itself.
func (c *child) stop(patient bool) {
	c.conn.Close()
	var patience time.Duration
	if patient {
		patience = exitTime
	}
	select {
	case <-c.exited:
	case <-time.After(patience):
		// Its group holds ssh's proxy commands, but not an agent's guard.
		_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL)
		<-c.exited
	}
}

// lastWords says why a child that has been stopped had ended.
func (c *child) lastWords() string {
	if said := cmp.Or(c.said.LastLines(), c.banner.LastLines()); said != "" {
		return said
	}
	return c.cmd.ProcessState.String()
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 8 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-keep):]
	return len(p), nil
}

func (t *tail) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}

// LastLines returns the last two lines as one that is short and safe to print.
// Two, since ssh often gives the cause and then its consequence.
func (t *tail) LastLines() string {
	const longest = 200
	var lines []string
	for line := range strings.Lines(t.String()) {
		words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
		if line = strings.TrimSuffix(strings.Join(words, " "), "."); line != "" {
			lines = append(lines, strings.ToValidUTF8(line[max(0, len(line)-longest):], ""))
		}
	}
	return strings.Join(lines[max(0, len(lines)-2):], "; ")
}
