package models

import "github.com/goclust/goclust/engine/internal/backend"

const maxStreams = 16

// readStreams gives the model a residual of several.
func (d *decoder) readStreams(folderKey string) {
	d.Streams = d.size(key{"hyper_connection.count", folderKey}, required, 2, maxStreams)
	if d.Width != backend.Stride(d.Width) {
		d.fail(unsupported("the model has streams of %d numbers, and not a multiple of 16", d.Width))
	}
}
