package launchrpc

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// Request is what a rank asks of the launcher. Each gets a Reply. The greeting
// has compared the wire versions of both ends.
type Request struct {
	// Peer and Addr ask for a relay, whose bytes follow the Reply.
	Peer int    `json:",omitempty"`
	Addr string `json:",omitempty"`

	// The first Hold is followed by more, which renew it and get no Reply, and
	// then by a Request without it, which may have Lost.
	Hold bool  `json:",omitempty"`
	Lost []int `json:",omitempty"`

	// Keys and Linger are renewed like a Hold.
	Keys   bool `json:",omitempty"`
	Linger bool `json:",omitempty"`

	// Watch asks for an End after the Reply, once there is one to tell of.
	Watch bool `json:",omitempty"`

	// Suspect is the rank with which a failure began.
	Suspect *int `json:",omitempty"`

	// Seat is the rank that a newcomer has become.
	Seat *int `json:",omitempty"`
	// Ready says that rank 0 answers requests, and how.
	Ready *string `json:",omitempty"`
	// Hosts asks for a HostsAt after the Reply, and for another at each change.
	Hosts bool `json:",omitempty"`
	// Pulse asks the launcher to send empty Requests, each of which gets a Reply.
	Pulse bool `json:",omitempty"`

	// Trace asks to send the reports of package trace after the Reply.
	Trace bool `json:",omitempty"`

	// Slot tells the sender from the other processes of its agent.
	Slot int `json:",omitempty"`

	// Status goes from the launcher to an agent, which answers with a status.Job.
	Status bool `json:",omitempty"`
}

// End is the first rank of a job to end, or to be lost with its host.
type End struct {
	Rank int
	Text string // names it, and says what became of it
}

// Reply answers a Request.
type Reply struct {
	Failure string `json:",omitempty"`
}

const maxMessage = 8 << 20

// Write sends one message.
func Write(w io.Writer, message any) error {
	body, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	}
	return err
}

// Read receives what Write sent, and no byte more.
func Read(r io.Reader, message any) error {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return err
	}
	if size > maxMessage {
		return fmt.Errorf("a message claims %d bytes", size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}
