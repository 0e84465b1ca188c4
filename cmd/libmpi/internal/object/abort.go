package object

import (
	"fmt"
	"os"
)

// Abort ends the job. cause is worded to follow the name of this rank.
func (c *Call) Abort(status int, cause error) {
	fmt.Fprintln(os.Stderr, "goclust: this rank", cause)
	os.Exit(status)
}

// AbortAsAsked is Abort for MPI_Abort.
func (c *Call) AbortAsAsked(code int) {
	status := code & 0xff
	if status == 0 && code != 0 { // which must not pass for success
		status = 1
	}
	c.Abort(status, fmt.Errorf("called %v with code %d", c.site(), code))
}

func awaitExitIfAborted() {}
