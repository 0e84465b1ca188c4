// Package hostfile reads lists of hosts in the forms that other launchers and
// schedulers use, and places ranks on them. It resolves and contacts nothing.
package hostfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/sys/textfile"
)

// Limits keep a slip of the keyboard from becoming a huge allocation.
const (
	maxFileSize = 16 << 20
	maxListSize = 4 << 20 // of a line, or of JSON, whose parts are all held at once
	maxHosts    = 1 << 16
	// MaxRanks is the most ranks that a job, or slots that a list, may have.
	MaxRanks = 1 << 20
)

var errLongList = fmt.Errorf("a line, or a list in JSON, may take at most %d MiB; write one host a line", maxListSize>>20)

// Host is one machine and how to reach it.
type Host struct {
	Name     string // as written, less user, port and an IPv6 address's brackets
	User     string // empty leaves the choice to ssh
	Port     int    // of sshd; 0 leaves the choice to ssh
	Slots    int    // the ranks that it takes without oversubscription
	MaxSlots int    // the ranks that it takes at most; 0 for no limit
}

// List is a set of hosts in the order of their first mention.
type List struct {
	Hosts    []Host
	Excluded []Host   // given slots=0, and so not among Hosts, whatever other lines say
	Warnings []string // about text that is valid but probably not what was meant
}

// Read parses the host file at path.
func Read(path string) (List, error) {
	f, err := os.Open(path)
	if err != nil {
		return parseFile(path, nil, err)
	}
	defer f.Close()
	data, err := readAll(f)
	return parseFile(path, data, err)
}

func readAll(f *os.File) ([]byte, error) {
	data, err := textfile.ReadBytes(f, maxFileSize)
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, fmt.Errorf("larger than %d MiB, so it cannot be a list of hosts", maxFileSize>>20)
	}
	return data, err
}

// parseFile takes the outcome of reading a file, and names it in all that it says.
func parseFile(path string, data []byte, err error) (List, error) {
	var list List
	if err == nil {
		list, err = Parse(data)
	}
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return List{}, fmt.Errorf("host file %s: %w", path, err)
	}
	for i, warning := range list.Warnings {
		list.Warnings[i] = fmt.Sprintf("host file %s: %s", path, warning)
	}
	return list, nil
}

// Parse reads the contents of a host file, or a list from a command line.
func Parse(data []byte) (List, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return List{}, err
	}
	if !json.Valid([]byte(text)) { // whose strings may hold what looks like a comment
		if text, err = stripComments(text); err != nil {
			return List{}, err
		}
	}
	var b builder
	if isJSON(text) {
		err = b.addJSON(text)
	} else {
		err = b.addLines(text)
	}
	if err != nil {
		return List{}, err
	}
	b.Hosts = slices.DeleteFunc(b.Hosts, func(h Host) bool { return b.excluded[h.machine()] })
	if len(b.Hosts) == 0 && len(b.Excluded) > 0 {
		return List{}, errors.New("every host has slots=0; give one of them a slot")
	}
	if len(b.Hosts) == 0 {
		return List{}, errors.New(`no host is named; write one a line, such as "node1 slots=4"`)
	}
	return b.List, nil
}

// builder adds up repeated mentions of a host.
type builder struct {
	List
	index    map[login]int
	excluded map[login]bool // by machine
	slots    int
}

// login tells hosts apart. One name on two ports is two machines behind a gateway.
type login struct {
	name, user string
	port       int
}

// Key is the same for all mentions of a host in a list.
func (h Host) Key() string { return fmt.Sprint(h.User, "@", strings.ToLower(h.Name), " ", h.Port) }

// machine is the same for all users of a host.
func (h Host) machine() login {
	const sshPort = 22
	return login{name: strings.ToLower(h.Name), port: cmp.Or(h.Port, sshPort)}
}

func (b *builder) exclude(h Host) error {
	if len(b.Excluded) == maxHosts {
		return fmt.Errorf("more than %d hosts with slots=0", maxHosts)
	}
	if b.excluded == nil {
		b.excluded = make(map[login]bool)
	}
	b.excluded[h.machine()] = true
	b.Excluded = append(b.Excluded, Host{Name: h.Name, Port: h.Port})
	return nil
}

func (b *builder) add(h Host) error {
	b.slots += h.Slots
	if b.slots > MaxRanks {
		return fmt.Errorf("more than %d slots in all", MaxRanks)
	}
	key := login{strings.ToLower(h.Name), h.User, h.Port}
	i, seen := b.index[key]
	if !seen {
		if len(b.Hosts) == maxHosts {
			return fmt.Errorf("more than %d hosts", maxHosts)
		}
		if b.index == nil {
			b.index = make(map[login]int)
		}
		b.index[key] = len(b.Hosts)
		b.Hosts = append(b.Hosts, h)
		return nil
	}
	known := &b.Hosts[i]
	if known.MaxSlots > 0 || h.MaxSlots > 0 {
		known.MaxSlots = max(known.MaxSlots, known.Slots) + max(h.MaxSlots, h.Slots)
	}
	known.Slots += h.Slots
	return nil
}

// quote shows a piece of the input in a message, on one short line.
func quote(s string) string {
	const limit = 80
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "..."
	}
	return fmt.Sprintf("%q", s)
}
