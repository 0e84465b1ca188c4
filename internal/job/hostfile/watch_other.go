//go:build !linux

package hostfile

import "os"

// shutOutWriters can do nothing here, so only a pause in the edits shows that they are done.
func shutOutWriters(*os.File) bool { return true }
