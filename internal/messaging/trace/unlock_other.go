//go:build !amd64 || race

package trace

import "sync/atomic"

func (l *spinLock) Unlock() { atomic.StoreUint32(&l.held, 0) }
