package launch

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
)

// sshCommand uses the system's ssh, so that the user's keys, jump hosts and
// checks of host keys all apply.
func sshCommand(h hostfile.Host, connectTimeout time.Duration, command string, options ...string) []string {
	argv := []string{
		"ssh", "-T", // a terminal would alter the bytes
		"-o", "BatchMode=yes",
		"-o", fmt.Sprintf("ConnectTimeout=%.0f", math.Ceil(connectTimeout.Seconds())),
		// These undo settings meant for the user's own logins.
		"-o", "ClearAllForwardings=yes",
		"-o", "RemoteCommand=none",
	}
	return slices.Concat(argv, options, destination(h), []string{command})
}

// destination relies on package hostfile, which admits no name that ssh could
// take for an option.
func destination(h hostfile.Host) []string {
	var args []string
	if h.Port != 0 {
		args = append(args, "-p", strconv.Itoa(h.Port))
	}
	if h.User != "" {
		return append(args, h.User+"@"+h.Name)
	}
	return append(args, h.Name)
}

// loginCommand is what the user would type to reach h.
func loginCommand(h hostfile.Host) string {
	return "ssh " + strings.Join(destination(h), " ")
}

// sshdWasBusy reports whether ssh says that a server hung up unasked, as one does
// that has reached its MaxStartups. ssh says the same of a proxy that failed, but
// then the proxy has spoken first.
func sshdWasBusy(said string) bool {
	first, _, _ := strings.Cut(said, "\n")
	return strings.Contains(first, "_exchange_identification: ") ||
		strings.HasPrefix(first, "Connection closed by ") || strings.HasPrefix(first, "Connection reset by ")
}

// loginWasRefused reports whether ssh says that it reached a server, and that one
// of them would not have the other. Waiting does not mend that.
func loginWasRefused(said string) bool {
	return slices.ContainsFunc([]string{"Permission denied (", "Host key verification failed", "Too many authentication failures", "Unable to negotiate"},
		func(phrase string) bool { return strings.Contains(said, phrase) })
}

// sshCure says what to do about a login that failed with this message.
func sshCure(h hostfile.Host, said string) string {
	login := loginCommand(h)
	switch {
	case strings.Contains(said, "IDENTIFICATION HAS CHANGED"):
		return fmt.Sprintf(`its key has changed: find out why, and "%s" will say how to replace it`, login)
	case strings.Contains(said, "Host key verification failed"):
		return fmt.Sprintf(`run "%s" once to check and trust its key`, login)
	case strings.Contains(said, "Permission denied ("):
		return fmt.Sprintf(`goclust cannot ask for passwords, so run "ssh-copy-id %s", or ssh-add`, strings.Join(destination(h), " "))
	case sshdWasBusy(said):
		return fmt.Sprintf(`check that "%s true" works, and if so raise MaxStartups on the host or its jump host`, login)
	case strings.Contains(said, "Could not resolve"):
		return "check the name, or use the host's address"
	}
	return fmt.Sprintf(`check that the host is up and that "%s true" works`, login)
}
