package plan

// A vision tower is loaded for the first image, in rank 0's memory. Only then does it take
// from the caches, so a model that is used for text alone has all its context.

// Shortfall returns the bytes that a home lacks for its tenants' towers and smallest caches, or 0.
func Shortfall(tenants []*Tenant, home Home, capacity float64) float64 {
	lodgers, spare := lodgersOf(tenants, home, capacity)
	for _, l := range lodgers {
		spare -= l.least
	}
	return max(0, -spare)
}
