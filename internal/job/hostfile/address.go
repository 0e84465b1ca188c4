package hostfile

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// address is [ssh://][user@]names[:number], with its ranges expanded.
type address struct {
	isURL     bool
	user      string
	names     []string
	number    string // a port or a count, which only the rest of the line decides
	hasNumber bool
}

func parseAddress(text string) (address, error) {
	var a address
	rest := text
	if scheme, after, ok := strings.Cut(rest, "://"); ok {
		if !strings.EqualFold(scheme, "ssh") {
			return a, fmt.Errorf("%s is not a host name or an ssh:// address", quote(text))
		}
		a.isURL, rest = true, strings.TrimSuffix(after, "/")
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		a.user, rest = rest[:at], rest[at+1:]
		if err := checkUser(a.user); err != nil {
			return a, err
		}
	}
	if isIPv6(rest) {
		a.names = []string{rest}
		return a, nil
	}
	if colon := strings.LastIndexByte(rest, ':'); colon > strings.LastIndexByte(rest, ']') {
		rest, a.number, a.hasNumber = rest[:colon], rest[colon+1:], true
	}
	if ip := strings.Trim(rest, "[]"); rest == "["+ip+"]" && isIPv6(ip) {
		a.names = []string{ip}
		return a, nil
	}
	var err error
	if a.names, err = expand(rest); err != nil {
		return a, fmt.Errorf("%s: %w", quote(text), err)
	}
	// Names from one pattern differ only in their digits.
	name := a.names[0]
	if !isPlain(name, "._-") || isDigits(name) || strings.EqualFold(name, "slots") {
		return a, fmt.Errorf(`%s is not a host name; write one host a line, such as "node1 slots=4"`, quote(text))
	}
	return a, nil
}

func isIPv6(s string) bool {
	ip, err := netip.ParseAddr(s)
	return err == nil && ip.Is6() && (ip.Zone() == "" || isPlain(ip.Zone(), "._-"))
}

func checkUser(user string) error {
	if !isPlain(user, "._-@") {
		return fmt.Errorf("%s is not a user name; an unusual one can go in ~/.ssh/config", quote(user))
	}
	return nil
}

// isPlain reports whether s is safe to hand to ssh, which reads a leading dash
// as an option and puts names into the shell commands of ProxyCommand.
func isPlain(s, punctuation string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return s != "" && s[0] != '-' && strings.Trim(s, alphanumeric+punctuation) == ""
}

// maxNameLength is DNS's limit.
const maxNameLength = 253

// expand writes out Slurm's ranges: n[01-02,7] is n01, n02 and n7.
func expand(pattern string) ([]string, error) {
	names := []string{""}
	for {
		literal, rest, opened := strings.Cut(pattern, "[")
		ranges, rest, closed := strings.Cut(rest, "]")
		if opened != closed || strings.Contains(literal, "]") {
			return nil, errBracket
		}
		endings := []string{""}
		if opened {
			var err error
			if endings, err = expandRanges(ranges, maxHosts/len(names)); err != nil {
				return nil, err
			}
		}
		if len(names[0])+len(literal)+len(endings[0]) > maxNameLength {
			return nil, fmt.Errorf("a host name has at most %d characters", maxNameLength)
		}
		longer := make([]string, 0, len(names)*len(endings))
		for _, name := range names {
			for _, ending := range endings {
				longer = append(longer, name+literal+ending)
			}
		}
		names, pattern = longer, rest
		if pattern == "" {
			return names, nil
		}
	}
}

var errBracket = errors.New("a bracket has no partner; write a range as node[01-04]")

// expandRanges writes out "01-02,7", up to limit numbers.
func expandRanges(ranges string, limit int) ([]string, error) {
	var numbers []string
	for part := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		from, to = strings.TrimSpace(from), strings.TrimSpace(to)
		first, errFirst := strconv.ParseUint(from, 10, 63)
		last, errLast := strconv.ParseUint(to, 10, 63)
		if errFirst != nil || errLast != nil || first > last || len(from) > maxNameLength {
			return nil, fmt.Errorf("%s is not a rising range such as 01-04", quote(part))
		}
		if last-first >= uint64(limit-len(numbers)) {
			return nil, fmt.Errorf("the range gives more than %d hosts", maxHosts)
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}
