//go:build static

package bench

import (
	"context"
	"errors"
	"io"
)

func (*commBench) onGPUs(context.Context, []string, io.Writer) error {
	return errors.New("this build has no GPU support; build without -tags static")
}
