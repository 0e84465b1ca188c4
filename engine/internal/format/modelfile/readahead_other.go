//go:build !linux && !darwin

package modelfile

import "os"

func willNeed(*os.File, int64, int64) {}
