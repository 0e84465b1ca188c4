package machine

// Mappable returns Unlimited, since macOS does not say what a limit has left.
func Mappable() uint64 { return Unlimited }
