// Package bootstrap gets an agent running on a host that has only sshd and a
// POSIX shell. It learns the host's platform, and copies a binary that suits it
// unless the host has cached one with the same contents.
package bootstrap

import (
	"bytes"
	"cmp"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/sys/cure"
)

// CacheFolder holds a folder for each hash, inside goclust's cache on a host.
// Raise its number when that layout changes.
const CacheFolder = "bin-v1"

//go:embed install.sh
var installScript string

// Dialogue is one start of an agent.
type Dialogue struct {
	conn     protocol.Pipes
	patience time.Duration
	nonce    string
	noise    io.Writer
	unread   []byte
}

// Nonce returns a marker that no banner holds.
func Nonce() string {
	return rand.Text()
}

// Command is what ssh runs. The login shell may be csh or fish, so it is one line
// with no ! and no backslash, and holds no text of the user's.
func Command(nonce string) string {
	return `exec /bin/sh -c 'PATH=${PATH:+$PATH:}/usr/bin:/bin; nonce=` + nonce +
		`; reply() { echo "$nonce:" "$@"; }; reply "$(uname -sm)"; read -r script && eval "$script"'`
}

// NewDialogue talks over conn to the other end of [Command], or to a local agent.
// Any one step may take as long as patience. What login scripts print goes to noise.
func NewDialogue(conn protocol.Pipes, nonce string, patience time.Duration, noise io.Writer) *Dialogue {
	return &Dialogue{conn: conn, nonce: nonce, patience: patience, noise: noise}
}

// Platform waits for the login, and returns what the host is.
func (d *Dialogue) Platform() (Platform, error) {
	uname, err := d.await(d.nonce + ": ")
	if err != nil {
		return "", err
	}
	return platformOf(uname), nil
}

// Install makes the host run b as its agent. If b must be copied there, it calls
// copying first.
func (d *Dialogue) Install(b *Binary, copying func()) error {
	if err := d.send(strings.NewReader(scriptFor(b))); err != nil {
		return err
	}
	for {
		reply, err := d.await(d.nonce + ": ")
		if err != nil {
			return err
		}
		switch word, detail, _ := strings.Cut(reply, " "); word {
		case "start":
			return nil
		case "send":
			copying()
			if err := d.send(b.Contents()); err != nil {
				return err
			}
		case "no-loader":
			return LoaderError(b.Path, b.Loader)
		case "no-cache":
			return cure.Add(fmt.Errorf("cannot keep a program in %s", detail), "set XDG_CACHE_HOME there to a folder of yours that allows programs")
		default:
			return cure.Add(fmt.Errorf("its shell answered %q", reply), "/bin/sh there must be a POSIX shell")
		}
	}
}

// Agent waits for the agent's greeting. The connection then belongs to the session.
func (d *Dialogue) Agent() error {
	version, err := d.await(protocol.Greeting + " ")
	if err != nil {
		return err
	}
	if version != protocol.Version {
		return cure.Add(fmt.Errorf("its goclust speaks protocol %s and this one %s", version, protocol.Version), "build both from the same source")
	}
	return cmp.Or(d.conn.In.SetReadDeadline(time.Time{}), d.conn.Out.SetWriteDeadline(time.Time{}))
}

func scriptFor(b *Binary) string {
	var script strings.Builder
	fmt.Fprintf(&script, "folder=%s; hash=%s; size=%d; loader=%s; arg=%s;",
		CacheFolder, b.Hash, b.Size, quote(b.Loader), protocol.AgentArg)
	for line := range strings.Lines(installScript) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			script.WriteString(" " + line)
		}
	}
	return script.String() + "\n"
}

// quote makes s one word of a one-line script.
func quote(s string) string {
	return "'" + strings.NewReplacer("'", `'\''`, "\n", " ").Replace(s) + "'"
}

// send gives each piece its own deadline, so a slow link is not taken for a dead one.
func (d *Dialogue) send(r io.Reader) error {
	buf := make([]byte, 32<<10)
	for {
		n, err := io.ReadAtLeast(r, buf, 1)
		if n == 0 {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		_ = d.conn.Out.SetWriteDeadline(time.Now().Add(d.patience))
		if _, err := d.conn.Write(buf[:n]); err != nil {
			return hangUp(err)
		}
	}
}

// await skips to marker, wherever in a line it is, and returns the rest of that line.
func (d *Dialogue) await(marker string) (string, error) {
	const longestReply = 16 << 10
	_ = d.conn.In.SetReadDeadline(time.Now().Add(d.patience))
	buf := make([]byte, longestReply)
	for {
		before, after, _ := bytes.Cut(d.unread, []byte(marker))
		if reply, rest, ok := bytes.Cut(after, []byte("\n")); ok {
			_, _ = d.noise.Write(before)
			d.unread = rest
			return string(reply), nil
		}
		if excess := len(d.unread) - longestReply; excess > 0 {
			_, _ = d.noise.Write(d.unread[:excess])
			d.unread = d.unread[excess:]
		}
		n, err := d.conn.Read(buf)
		if err != nil {
			_, _ = d.noise.Write(d.unread)
			return "", hangUp(err)
		}
		d.unread = append(d.unread, buf[:n]...)
	}
}

// The ways in which the other end fails without saying why.
var (
	ErrHungUp = errors.New("the connection closed")
	ErrSilent = errors.New("no answer")
)

func hangUp(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ErrSilent
	}
	return ErrHungUp
}
