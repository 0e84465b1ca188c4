package hostfile

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

const (
	maxPort = 65535
	// maxColonSlots is the largest N in host:N that is read as a count.
	maxColonSlots = 1024
)

// optionKeys maps each launcher's spelling of an option to ours.
var optionKeys = map[string]string{
	"slots": "slots", "slot": "slots", "cpu": "slots", "cpus": "slots", "count": "slots", "np": "slots",
	"max_slots": "max_slots", "slots_max": "max_slots", "max_cpu": "max_slots", "cpu_max": "max_slots",
	"max_count": "max_slots", "count_max": "max_slots",
	"user": "user", "username": "user", "user_name": "user",
	"port": "port",
	// Hydra's choices of interface and cores. Ranks find their own.
	"ifhn": "ignored", "binding": "ignored",
}

// options are what follows a host on its line. Zero means not given.
type options struct {
	slots, maxSlots, port int
	user                  string
	noSlots               bool // slots=0 was given
}

func (b *builder) addLines(text string) error {
	number, several := 0, strings.Contains(text, "\n")
	for line := range strings.Lines(text) {
		number++
		if err := b.addLine(line); err != nil {
			if several {
				err = fmt.Errorf("line %d: %w", number, err)
			}
			return err
		}
	}
	return nil
}

// addLine takes groups of hosts, each followed by the options that they share.
func (b *builder) addLine(line string) error {
	if len(line) > maxListSize {
		return errLongList
	}
	words := splitWords(line)
	if isGridEngine(words) {
		words = words[:2]
	}
	for len(words) > 0 {
		hosts := 0
		for ; hosts < len(words) && !isOption(words[hosts].text); hosts++ {
			if hosts > 0 && !words[hosts].afterComma {
				return strayWord(words[hosts-1].text, words[hosts].text)
			}
		}
		if hosts == 0 {
			return fmt.Errorf("%s has no host before it", quote(words[0].text))
		}
		var opts options
		end := hosts
		for ; end < len(words) && isOption(words[end].text); end++ {
			if err := opts.set(words[end].text); err != nil {
				return err
			}
		}
		// Only LSF's "a 2 b 3" goes on to another host without a comma.
		if rest := words[end:]; len(rest) > 0 && !rest[0].afterComma && (len(rest) == 1 || !isOption(rest[1].text)) {
			return strayWord(words[end-1].text, rest[0].text)
		}
		for _, host := range words[:hosts] {
			if err := b.addPattern(host.text, opts); err != nil {
				return err
			}
		}
		words = words[end:]
	}
	return nil
}

// isGridEngine recognises a line of $PE_HOSTFILE: host, slots, queue@host, cores.
func isGridEngine(words []word) bool {
	if len(words) < 3 || !isDigits(words[1].text) {
		return false
	}
	short := func(name string) string {
		name, _, _ = strings.Cut(name, ".")
		return name
	}
	_, queueHost, ok := strings.Cut(words[2].text, "@")
	return ok && strings.EqualFold(short(queueHost), short(words[0].text))
}

func strayWord(before, stray string) error {
	if _, err := netip.ParseAddr(before); err == nil {
		return fmt.Errorf("%s follows the address %s, as in /etc/hosts; keep only one of the two", quote(stray), quote(before))
	}
	return fmt.Errorf(`%s is not expected after %s; write one host a line, such as "node1 slots=4", and start comments with #`,
		quote(stray), quote(before))
}

func isOption(s string) bool {
	return strings.Contains(s, "=") || isDigits(strings.TrimLeft(s, "+-"))
}

func isDigits(s string) bool {
	return s != "" && strings.Trim(s, "0123456789") == ""
}

// set takes key=value, or a bare count of slots.
func (o *options) set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok {
		key, value = "slots", text
	}
	value = strings.Trim(value, `"'`)
	switch key := optionKeys[strings.ReplaceAll(strings.ToLower(key), "-", "_")]; key {
	case "slots":
		return o.setSlots(value)
	case "max_slots":
		return setNumber(&o.maxSlots, key, value, MaxRanks)
	case "port":
		return setNumber(&o.port, key, value, maxPort)
	case "user":
		if o.user != "" {
			return fmt.Errorf("user is given twice, the second time as %s", quote(value))
		}
		o.user = value
		return checkUser(value)
	case "ignored":
		return nil
	}
	return fmt.Errorf("unknown option %s; use slots, max_slots, user or port", quote(key))
}

func (o *options) setSlots(value string) error {
	n, err := strconv.Atoi(value)
	switch {
	case err != nil || n < 0 || n > MaxRanks:
		return fmt.Errorf("slots must be a whole number from 0 to %d, not %s", MaxRanks, quote(value))
	case o.hasSlots() && o.slots != n:
		return fmt.Errorf("slots is given twice, as %d and %d", o.slots, n)
	}
	o.slots, o.noSlots = n, n == 0
	return nil
}

func (o *options) hasSlots() bool { return o.slots != 0 || o.noSlots }

func setNumber(field *int, key, value string, limit int) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > limit {
		return fmt.Errorf("%s must be a whole number from 1 to %d, not %s", key, limit, quote(value))
	}
	if *field != 0 && *field != n {
		return fmt.Errorf("%s is given twice, as %d and %d", key, *field, n)
	}
	*field = n
	return nil
}

// addPattern adds the hosts that one word stands for.
func (b *builder) addPattern(text string, opts options) error {
	addr, err := parseAddress(text)
	if err != nil {
		return err
	}
	if addr.user != "" && opts.user != "" && addr.user != opts.user {
		return fmt.Errorf("%s is also given the user %s; keep one", quote(text), quote(opts.user))
	}
	switch n, _ := strconv.Atoi(addr.number); {
	case !addr.hasNumber:
	case addr.isURL || opts.hasSlots():
		err = setNumber(&opts.port, "port", addr.number, maxPort)
	case n > maxColonSlots:
		err = fmt.Errorf("%s could give a port or a count; write port=%d or slots=%d", quote(text), n, n)
	default:
		if n == 22 && len(b.Warnings) == 0 { // once is enough
			b.Warnings = append(b.Warnings, quote(text)+" means 22 slots; for ssh's port write port=22")
		}
		err = opts.setSlots(addr.number)
	}
	if err != nil {
		return err
	}
	slots := cmp.Or(opts.slots, opts.maxSlots, 1)
	if opts.maxSlots != 0 && slots > opts.maxSlots {
		return fmt.Errorf("slots=%d is above max_slots=%d", slots, opts.maxSlots)
	}
	add := b.add
	if opts.noSlots {
		add = b.exclude
	}
	for _, name := range addr.names {
		host := Host{Name: name, User: cmp.Or(addr.user, opts.user), Port: opts.port, Slots: slots, MaxSlots: opts.maxSlots}
		if err := add(host); err != nil {
			return err
		}
	}
	return nil
}
