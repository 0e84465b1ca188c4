package agent

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

// lineage is the value of [jobenv.Lineage]: which agent of which host started a process.
type lineage struct {
	id            string
	serial, agent int
}

func (l lineage) String() string { return fmt.Sprint(l.id, " ", l.serial, " ", l.agent) }

// lineageOf returns the zero lineage for a process that has none.
func lineageOf(pid int) (l lineage) {
	for _, variable := range variablesOf(pid) {
		if value, ok := strings.CutPrefix(variable, jobenv.Lineage+"="); ok {
			if _, err := fmt.Sscan(value, &l.id, &l.serial, &l.agent); err == nil {
				return l
			}
		}
	}
	return lineage{}
}

func handOverSocket(id string, serial int) string { return fmt.Sprint(socketPrefix, id, "-", serial) }

// endForerunners kills the agents of this host that the launcher has given up, and
// all that they started. One that is frozen or was cut off may not have done so,
// and its ranks hold the memory, ports and GPUs that the new ones need.
func endForerunners(ctx context.Context, healing *protocol.Healing) {
	givenUp := func(l lineage) bool {
		return l.id == healing.Lineage && l.serial < healing.Serial && !slices.Contains(healing.Keep, l.serial)
	}
	found := false
	sessions := make(map[int]bool)
	waiting, cancel := context.WithTimeout(ctx, healing.Drain)
	defer cancel()
	for _, p := range processes() {
		if l := lineageOf(p.pid); givenUp(l) {
			found = true
			// No other process can have the agent's id while its session lasts.
			if p.session == l.agent && !sessions[p.session] {
				sessions[p.session] = true
				awaitHandOver(waiting, l)
			}
		}
	}
	if found {
		sweep(func(p process) bool { return !p.zombie && (sessions[p.session] || givenUp(lineageOf(p.pid))) }, func() {})
	}
}

// awaitHandOver returns at once unless that agent's ranks are handing over.
func awaitHandOver(ctx context.Context, l lineage) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", handOverSocket(l.id, l.serial))
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, _ = io.Copy(io.Discard, conn)
}
