package agent

import "strconv"

// addTorch sets the variables that torchrun would. There is no store of an agent's, so rank 0 opens one.
func (j *job) addTorch(v *variables, rank int) {
	number := func(name string, n int) { v.setUnlessAsked(name, strconv.Itoa(n)) }
	number("RANK", rank)
	number("WORLD_SIZE", j.plan.Size)
	number("LOCAL_RANK", rank-j.plan.First)
	number("LOCAL_WORLD_SIZE", j.plan.Count)
	number("GROUP_RANK", j.plan.HostIndex)
	number("GROUP_WORLD_SIZE", j.plan.Hosts)
	number("ROLE_RANK", rank)
	number("ROLE_WORLD_SIZE", j.plan.Size)
	v.setUnlessAsked("ROLE_NAME", "default")
	number("TORCHELASTIC_RESTART_COUNT", j.plan.Restarts)
	number("TORCHELASTIC_MAX_RESTARTS", j.plan.MaxRestarts)
	v.setUnlessAsked("TORCHELASTIC_RUN_ID", j.plan.RunID)
	v.setUnlessAsked("TORCHELASTIC_USE_AGENT_STORE", "False")
	v.setDefault("TORCH_NCCL_ASYNC_ERROR_HANDLING", "1")

	var host, port string
	if addr := j.master.addr; addr.IsValid() {
		host, port = addr.Addr().String(), strconv.Itoa(int(addr.Port()))
	}
	v.setUnlessAsked("MASTER_ADDR", host)
	v.setUnlessAsked("MASTER_PORT", port)

	// Gloo, and MPICH's ch3, would look up the host's own name, which often gives loopback or
	// nothing. A job of one is left alone, since it may be a launcher whose ranks are on many hosts.
	if j.plan.Size > 1 && j.master.device != "" {
		v.setDefault("GLOO_SOCKET_IFNAME", j.master.device)
		if !j.master.own.IsLoopback() {
			v.setDefault("MPIR_CVAR_CH3_INTERFACE_HOSTNAME", j.master.own.String())
		}
	}
}
