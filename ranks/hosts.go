package ranks

import (
	"context"
	"fmt"
	"os"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch"
	"github.com/goclust/goclust/internal/job/scheduler"
)

// For Config.Hosts, a copy of the user's program is each host's agent. It must
// take that part before main can act, or reject the agent's argument. A library
// cannot: its program's main runs beside it.
func init() {
	if len(os.Args) > 1 && !isLibrary() {
		launch.ServeIfAgent()
	}
}

// lead starts the other ranks on cfg.Hosts, and joins them as rank 0.
func lead(ctx context.Context, cfg Config, alone origin) (*Comm, error) {
	if isLibrary() {
		return nil, fmt.Errorf(`a library cannot start its program on other hosts; unset %s, and use "goclust launch --hosts"`, jobenv.Hosts)
	}
	list, err := hostfile.Read(cfg.Hosts)
	if err != nil {
		return nil, err
	}
	for _, warning := range list.Warnings {
		cfg.Logger.WarnContext(ctx, warning)
	}
	shares, err := launch.CallerShares(list)
	if err != nil {
		return nil, err
	}
	if len(shares) == 1 && shares[0].Count == 1 {
		return join(ctx, cfg, alone)
	}
	caller, err := launch.Lead(ctx, shares, cfg.settings())
	if err != nil {
		return nil, err
	}
	cfg.Size, cfg.Addr, cfg.Secret = caller.Size, caller.Addr, caller.Launcher.Secret
	place := scheduler.Place{Launcher: scheduler.Goclust, Size: caller.Size}
	c, err := join(ctx, cfg, origin{place: place, host: caller.Host, launcher: &caller.Launcher, caller: caller})
	if err != nil {
		caller.Listener.Close()
		ended, end := context.WithCancel(ctx)
		end()
		_ = caller.Finish(ended, true) // it can only say that it was cancelled
	}
	return c, err
}
