package agent

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link/bind"
)

// listen checks that this host's ranks can listen where the user wants them to.
// On rank 0's host it opens that rank's socket, and returns its addresses.
func (j *job) listen() (addrs string, err error) {
	rule, err := bind.Parse(os.Getenv(jobenv.Interface), os.Getenv(jobenv.Ports))
	if err != nil {
		return "", err
	}
	if _, err := rule.Host(j.plan.OneHost); err != nil {
		return "", err
	}
	needed := j.plan.Count
	if j.plan.First == 0 {
		needed++
	}
	if have := rule.Ports(); have > 0 && have < needed && j.plan.Size > 1 {
		return "", fmt.Errorf("its ranks need %d ports and %s has %d; widen --ports (%s)", needed, os.Getenv(jobenv.Ports), have, jobenv.Ports)
	}
	if j.plan.First != 0 || j.plan.Caller {
		return "", nil
	}
	listener, candidates, err := rule.Advertise(context.Background(), j.plan.OneHost)
	if err != nil {
		return "", fmt.Errorf("cannot listen for the other ranks: %w", err)
	}
	defer listener.Close()
	j.listener, err = listener.(*net.TCPListener).File()
	return strings.Join(candidates, ","), err
}
