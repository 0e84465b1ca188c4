package object

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/ranks"
)

// Message is one that a probe has matched.
type Message struct {
	Handle  abi.Handle
	Comm    *Comm // held until the message is received
	Claimed *ranks.Message
}

// NoMessage is what a probe of MPI_PROC_NULL matches.
var NoMessage = &Message{Handle: abi.MessageNoProc}

func init() { Messages.Predefine(NoMessage.Handle, NoMessage) }

// TagLimit is MPI_TAG_UB. It leaves room, as programs add to it to find a tag that is out of range.
const TagLimit = 1<<30 - 1
