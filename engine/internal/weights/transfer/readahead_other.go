//go:build !linux

package transfer

import "os"

func willNeed(*os.File, int64, int64) {}
