package jobenv

import "time"

// The user's settings for a job that heals. Each is also a flag.
const (
	// Heal is "true" for every rank of such a job.
	Heal       = "GOCLUST_HEAL"
	RetryAfter = "GOCLUST_RETRY_AFTER"
	Accept     = "GOCLUST_ACCEPT"
)

// Lineage marks the processes that one agent of a healing job has started, so
// that a later agent on that host can end those that the launcher has given up.
const Lineage = "GOCLUST_LINEAGE"

const (
	// DefaultRetryAfter is the wait before a lost rank is first started again.
	DefaultRetryAfter = time.Second
	// MinRetryAfter keeps a host that fails at once from taking all of a core.
	MinRetryAfter = 10 * time.Millisecond
)
