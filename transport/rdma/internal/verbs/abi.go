//go:build linux

package verbs

import "structs"

// These mirror <infiniband/verbs.h> on 64-bit Linux. A tag names the C member,
// and abi_test.go has a C compiler confirm each offset, size and constant.

// cContext holds the four calls that the header defines inline.
type cContext struct {
	_        structs.HostLayout
	_        [96]byte
	pollCQ   uintptr `c:"ops.poll_cq"`
	notifyCQ uintptr `c:"ops.req_notify_cq"`
	_        [96]byte
	postSend uintptr `c:"ops.post_send"`
	postRecv uintptr `c:"ops.post_recv"`
	_        [44]byte
	asyncFD  int32 `c:"async_fd"`
}

type cDeviceAttr struct {
	_            structs.HostLayout
	_            [144]byte
	readsServed  int32 `c:"max_qp_rd_atom"`
	_            [8]byte
	readsStarted int32 `c:"max_qp_init_rd_atom"`
	_            [12]uint64
}

type cPortAttr struct {
	_          structs.HostLayout
	state      uint32 `c:"state"`
	_          uint32
	mtu        uint32 `c:"active_mtu"`
	_          [8]byte
	maxMessage uint32 `c:"max_msg_sz"`
	_          [10]byte
	lid        uint16 `c:"lid"`
	_          [11]byte
	flags      uint8    `c:"flags"`
	_          [80]byte // newer libraries have more members
}

type cChannel struct {
	_  structs.HostLayout
	_  uintptr
	fd int32 `c:"fd"`
}

type cRegion struct {
	_         structs.HostLayout
	_         [36]byte
	localKey  uint32 `c:"lkey"`
	remoteKey uint32 `c:"rkey"`
}

type cQueuePair struct {
	_      structs.HostLayout
	_      [52]byte
	number uint32 `c:"qp_num"`
}

type cEvent struct {
	_       structs.HostLayout
	element uintptr `c:"element"`
	kind    uint32  `c:"event_type"`
}

type cInitAttr struct {
	_        structs.HostLayout
	_        uintptr
	sendCQ   uintptr `c:"send_cq"`
	recvCQ   uintptr `c:"recv_cq"`
	_        uintptr
	sends    uint32 `c:"cap.max_send_wr"`
	receives uint32 `c:"cap.max_recv_wr"`
	sendSGEs uint32 `c:"cap.max_send_sge"`
	recvSGEs uint32 `c:"cap.max_recv_sge"`
	inline   uint32 `c:"cap.max_inline_data"`
	kind     uint32 `c:"qp_type"`
	_        uint32
}

type cQueueAttr struct {
	_            structs.HostLayout
	state        uint32 `c:"qp_state"`
	_            uint32
	mtu          uint32 `c:"path_mtu"`
	_            [8]byte
	recvPSN      uint32 `c:"rq_psn"`
	sendPSN      uint32 `c:"sq_psn"`
	remoteNumber uint32 `c:"dest_qp_num"`
	access       uint32 `c:"qp_access_flags"`
	_            [20]byte
	remoteGID    [16]byte `c:"ah_attr.grh.dgid"`
	_            uint32
	gidIndex     uint8 `c:"ah_attr.grh.sgid_index"`
	hopLimit     uint8 `c:"ah_attr.grh.hop_limit"`
	_            [2]byte
	remoteLID    uint16 `c:"ah_attr.dlid"`
	_            [3]byte
	global       uint8 `c:"ah_attr.is_global"`
	pathPort     uint8 `c:"ah_attr.port_num"`
	_            [39]byte
	readsStarted uint8 `c:"max_rd_atomic"`
	readsServed  uint8 `c:"max_dest_rd_atomic"`
	rnrTimer     uint8 `c:"min_rnr_timer"`
	port         uint8 `c:"port_num"`
	timeout      uint8 `c:"timeout"`
	retries      uint8 `c:"retry_cnt"`
	rnrRetries   uint8 `c:"rnr_retry"`
	_            uint64
}

// Segment is a stretch of registered memory.
type Segment struct {
	_       structs.HostLayout
	Address uint64 `c:"addr"`
	Length  uint32 `c:"length"`
	Key     uint32 `c:"lkey"`
}

// Work is a request on the send queue.
type Work struct {
	_         structs.HostLayout
	ID        uint64 `c:"wr_id"`
	_         uintptr
	segments  *Segment `c:"sg_list"`
	count     int32    `c:"num_sge"`
	Opcode    uint32   `c:"opcode"`
	Flags     uint32   `c:"send_flags"`
	Immediate uint32   `c:"imm_data"`
	Address   uint64   `c:"wr.rdma.remote_addr"`
	Key       uint32   `c:"wr.rdma.rkey"`
	_         [76]byte
}

type cReceive struct {
	_    structs.HostLayout
	id   uint64    `c:"wr_id"`
	next *cReceive `c:"next"`
	_    [2]uint64
}

// Completion is the outcome of a Work or a receive.
type Completion struct {
	_         structs.HostLayout
	ID        uint64 `c:"wr_id"`
	Status    Status `c:"status"`
	_         [12]byte
	Immediate uint32 `c:"imm_data"`
	_         [20]byte
}

// What a Work does, and how.
const (
	Write          = 0
	WriteImmediate = 1
	Read           = 4

	Signaled = 1 << 1
	Inline   = 1 << 3
)

// What may be done to registered memory, besides reading it locally.
const (
	LocalWrite  = 1 << 0
	RemoteWrite = 1 << 1
	RemoteRead  = 1 << 2
)

// Statuses of a Completion.
const (
	Success       Status = 0
	RemoteAccess  Status = 10
	RetryExceeded Status = 12
)

const (
	reliableConnected = 2
	portActive        = 4
	globalRequired    = 1 << 0
	forkDisabled      = 0

	stateInit, stateReceive, stateSend = 1, 2, 3

	// The members of cQueueAttr that each change of state reads.
	maskInit    = 1<<0 | 1<<3 | 1<<4 | 1<<5
	maskReceive = 1<<0 | 1<<7 | 1<<8 | 1<<12 | 1<<15 | 1<<17 | 1<<20
	maskSend    = 1<<0 | 1<<9 | 1<<10 | 1<<11 | 1<<13 | 1<<16

	eventCQError, eventQPFatal, eventQPRequest, eventQPAccess = 0, 1, 2, 3
	eventDeviceFatal                                          = 8
)
