package ranks

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/ranks/internal/control"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// joinLate is Join for a newcomer.
func joinLate(ctx context.Context, cfg Config, from origin) (*Comm, error) {
	endpoint, err := link.NewEndpoint(cfg.Transport)
	if err != nil {
		return nil, err
	}
	overrides := override.From(ctx)
	if overrides.Host != nil {
		from.host = overrides.Host(cfg.Rank)
	}
	j := &job{endpoint: endpoint, origin: from, stopPulse: func() {}}
	grow, err := j.knock(ctx, &cfg)
	if err != nil {
		endpoint.Close()
		return nil, err
	}
	j.rank, cfg.LostAfter = j.control.Rank(), j.control.LostAfter()
	from.launcher.Seat(ctx, j.rank)
	c, err := j.start(cfg, j.control.Roster, grownID(grow), overrides)
	if err != nil {
		return nil, err
	}
	c.newcomer = true
	if err := c.awaitArrivals(ctx, grow); err != nil {
		j.stop(control.ErrOrderly) // to the others it is a newcomer that was lost
		return nil, fmt.Errorf("it was interrupted just as the job let it in: %w", err)
	}
	return c, nil
}

// knock waits to be let in, and returns the name of the Grow that did so. It fills
// in cfg's Secret.
func (j *job) knock(ctx context.Context, cfg *Config) (grow uint64, err error) {
	meeting, err := arrange(ctx, *cfg, j.origin)
	if err != nil {
		return 0, err
	}
	cfg.Secret = meeting.Secret
	newcomer := control.Newcomer{
		Config:   j.controlConfig(*cfg),
		Describe: func(loopback bool) (roster.Member, error) { return j.listen(ctx, loopback, meeting) },
	}
	if j.origin.launcher != nil {
		newcomer.Relay, newcomer.RelayTime = relayCandidate, relayDelay
	}
	if _, bounded := ctx.Deadline(); !bounded {
		newcomer.SearchTime = joinTimeout
	}
	j.control, grow, err = control.Knock(ctx, newcomer)
	return grow, err
}

// IsNewcomer reports whether c is the Comm that [Join] gave a newcomer.
func (c *Comm) IsNewcomer() bool { return c.newcomer }
