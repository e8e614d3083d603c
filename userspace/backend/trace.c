// SPDX-License-Identifier: Apache-2.0
#include "backend/trace.h"

#include <bpf/bpf.h>

#include "backend/links.h"
#include "backend/pins.h"

static const struct {
	const char *program;
	enum bpf_attach_type type;
	bool for_all; /* it cannot tell tasks apart, so it goes only on a confined run's own cgroup
		       */
} hooks[] = {
	{ "trace_socket", .type = BPF_CGROUP_INET_SOCK_CREATE },
	{ "trace_released", .type = BPF_CGROUP_INET_SOCK_RELEASE },
	{ "trace_connect4", .type = BPF_CGROUP_INET4_CONNECT },
	{ "trace_connect6", .type = BPF_CGROUP_INET6_CONNECT },
	{ "trace_send4", .type = BPF_CGROUP_UDP4_SENDMSG },
	{ "trace_send6", .type = BPF_CGROUP_UDP6_SENDMSG },
	{ "trace_bind4", .type = BPF_CGROUP_INET4_BIND },
	{ "trace_bind6", .type = BPF_CGROUP_INET6_BIND },
	{ "trace_routed", .type = BPF_CGROUP_INET_EGRESS, .for_all = true },
};

int trace_attach(const struct backend *backend, int cgroup, const char *purpose,
		 struct error *error)
{
	int err = 0;

	if (backend_kind(backend) != BACKEND_TRACEPOINT)
		return 0;
	for (size_t i = 0; i < COUNT_OF(hooks) && !err; i++)
		if (!hooks[i].for_all || backend_run(backend)->confined)
			err = attach_pinned(backend, hooks[i].program, cgroup, (int)hooks[i].type,
					    purpose, error);
	return err;
}

void trace_settle(const struct backend *backend)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	AUTO_FD int program = open_pinned(backend_pins(backend), "trace_settle");

	if (program >= 0)
		bpf_prog_test_run_opts(program, &run);
}
