//go:build linux && rdma

package verbs

import (
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// probe returns C that compiles only if abi.go agrees with the header. Go lays
// these types out alike on amd64 and arm64.
func probe() string {
	var c strings.Builder
	c.WriteString("#include <stddef.h>\n#include <infiniband/verbs.h>\n")
	assert := func(format string, args ...any) {
		fmt.Fprintf(&c, "_Static_assert(%s, %[1]q);\n", fmt.Sprintf(format, args...))
	}
	// C fills or reads all of a type that Go allocates, and steps through arrays.
	const prefix, allocated, element = ">=", "<=", "=="
	for _, s := range []struct {
		name, size string
		value      any
	}{
		{"context", prefix, cContext{}}, {"comp_channel", prefix, cChannel{}}, {"mr", prefix, cRegion{}}, {"qp", prefix, cQueuePair{}},
		{"device_attr", allocated, cDeviceAttr{}}, {"port_attr", allocated, cPortAttr{}}, {"async_event", allocated, cEvent{}},
		{"qp_init_attr", allocated, cInitAttr{}}, {"qp_attr", allocated, cQueueAttr{}}, {"send_wr", allocated, Work{}},
		{"recv_wr", allocated, cReceive{}}, {"sge", element, Segment{}}, {"wc", element, Completion{}},
	} {
		typ := reflect.TypeOf(s.value)
		assert("sizeof(struct ibv_%s) %s %d", s.name, s.size, typ.Size())
		for field := range typ.Fields() {
			if field.Name != "_" {
				member := field.Tag.Get("c")
				assert("offsetof(struct ibv_%s, %s) == %d", s.name, member, field.Offset)
				assert("sizeof(((struct ibv_%s *)0)->%s) == %d", s.name, member, field.Type.Size())
			}
		}
	}
	for expression, value := range map[string]Status{
		"IBV_WR_RDMA_WRITE": Write, "IBV_WR_RDMA_WRITE_WITH_IMM": WriteImmediate, "IBV_WR_RDMA_READ": Read,
		"IBV_SEND_SIGNALED": Signaled, "IBV_SEND_INLINE": Inline,
		"IBV_ACCESS_LOCAL_WRITE": LocalWrite, "IBV_ACCESS_REMOTE_WRITE": RemoteWrite, "IBV_ACCESS_REMOTE_READ": RemoteRead,
		"IBV_WC_SUCCESS": Success, "IBV_PORT_ACTIVE": portActive, "IBV_WC_REM_ACCESS_ERR": RemoteAccess, "IBV_WC_RETRY_EXC_ERR": RetryExceeded,
		"IBV_QPT_RC": reliableConnected, "IBV_FORK_DISABLED": forkDisabled, "IBV_MTU_256": 1, "IBV_MTU_4096": 5,
		"IBV_QPS_INIT": stateInit, "IBV_QPS_RTR": stateReceive, "IBV_QPS_RTS": stateSend, "IBV_QPF_GRH_REQUIRED": globalRequired,
		"IBV_EVENT_CQ_ERR": eventCQError, "IBV_EVENT_QP_FATAL": eventQPFatal, "IBV_EVENT_QP_REQ_ERR": eventQPRequest,
		"IBV_EVENT_QP_ACCESS_ERR": eventQPAccess, "IBV_EVENT_DEVICE_FATAL": eventDeviceFatal,

		"IBV_QP_STATE|IBV_QP_PKEY_INDEX|IBV_QP_PORT|IBV_QP_ACCESS_FLAGS": maskInit,

		"IBV_QP_STATE|IBV_QP_AV|IBV_QP_PATH_MTU|IBV_QP_DEST_QPN|IBV_QP_RQ_PSN|IBV_QP_MAX_DEST_RD_ATOMIC|IBV_QP_MIN_RNR_TIMER": maskReceive,

		"IBV_QP_STATE|IBV_QP_TIMEOUT|IBV_QP_RETRY_CNT|IBV_QP_RNR_RETRY|IBV_QP_SQ_PSN|IBV_QP_MAX_QP_RD_ATOMIC": maskSend,
	} {
		assert("(%s) == %d", expression, uint32(value))
	}
	return c.String()
}

func TestLayoutsAndConstantsMatchTheHeader(t *testing.T) {
	for _, compiler := range []string{"x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), need.Program(t, compiler), "-fsyntax-only", "-idirafter", "/usr/include", "-xc", "-")
			cmd.Stdin = strings.NewReader(probe())
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v (the header is in libibverbs-dev):\n%s", err, out)
			}
		})
	}
}
