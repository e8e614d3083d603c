// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The life of a run's connections, on either backend: how each began, and what it carried. */
#include "flow.h"

/* Sets an accepted connection apart from the calls of the thread that made its listener. */
#define CALL_ACCEPTED (1U << 31)

#define TCP(socket, field) PEEK(struct tcp_sock, socket, field)

/* So that a listener has a flow, which the connections that it accepts inherit. */
SEC("cgroup/sock_create")
int packet_socket_made(struct bpf_sock *ctx)
{
	struct label *label = current_label();
	struct flow *flow = label ? flow_of(ctx, true) : NULL;

	if (!label || !flow || !join_flow(flow, label, address_of(ctx)))
		return 1;
	flow->who = label->who;
	flow->who.uid = current_uid();
	flow->call = ticket(label);
	return 1;
}

int begin_connection(struct flow *flow, u64 socket, enum phase phase);

GLOBAL int begin_connection(struct flow *flow, u64 socket, enum phase phase)
{
	if (!flow)
		return 0;
	read_peer_address(socket, flow->address);
	flow->port = bpf_ntohs(SOCKET(socket, skc_dport));
	flow->opened = bpf_ktime_get_boot_ns();
	flow->sent = flow->refused = 0;
	/* The SYN is yet to take its number. */
	flow->next_out = TCP(socket, write_seq) + (phase == PHASE_OPENING);
	flow->hello = (struct hello){ .stage = phase == PHASE_OPENING ? HELLO_START : HELLO_OVER };
	flow->phase = phase;
	return 0;
}

/* As the result of its connect(), which may have returned EINPROGRESS long ago. */
int send_outcome(struct flow *flow, int result);

GLOBAL int send_outcome(struct flow *flow, int result)
{
	struct scratch *scratch;
	struct label *sender;

	if (!flow)
		return 0;
	scratch = claim_scratch();
	if (!scratch)
		return 0;
	begin_traffic(scratch, flow, OP_CONNECT, ACTION_NONE);
	sender = &scratch->naming.sender;
	for (int i = 0; i < RUNS_PER_TASK; i++)
		sender->coverage.runs[i] = flow->terms[i].run;
	sender->awaiting = (1 << RUNS_PER_TASK) - 1;
	send_result(sender, result);
	release_scratch(scratch);
	return 0;
}

int report_connection(struct flow *flow, enum op op);

GLOBAL int report_connection(struct flow *flow, enum op op)
{
	struct scratch *scratch;

	if (!flow)
		return 0;
	scratch = claim_scratch();
	if (!scratch)
		return lose_traffic(flow);
	begin_traffic(scratch, flow, op, ACTION_NONE);
	if (op == OP_DISCONNECT) {
		scratch->naming.traffic.sent = flow->sent + flow->unsent;
		scratch->naming.traffic.received = flow->received;
		scratch->naming.traffic.duration = bpf_ktime_get_boot_ns() - flow->opened;
	}
	scratch->naming.traffic.port = flow->phase == PHASE_ACCEPTED ? flow->local_port : 0;
	describe_traffic(scratch);
	return end_traffic(scratch, flow);
}

INLINE bool is_loopback(const u8 address[16])
{
	const u64 *words = (const u64 *)address;

	return address_is_ipv4(address) ? address[12] == 127
					: !words[0] && words[1] == bpf_cpu_to_be64(1);
}

INLINE void accept_connection(struct bpf_sock_ops *ctx, struct flow *flow, u64 socket)
{
	u32 checks;

	begin_connection(flow, socket, PHASE_ACCEPTED);
	flow->call =
		(flow->call & ~0xffffffffULL) | CALL_ACCEPTED | (u32)bpf_get_socket_cookie(ctx);
	flow->local_port = SOCKET(socket, skc_num);
	checks = is_loopback(flow->address) ? 0 : CHECK_BUDGET;
	for (int i = 0; i < RUNS_PER_TASK; i++)
		flow->terms[i].checks = checks;
	report_connection(flow, OP_ACCEPT);
}

INLINE void open_connection(struct bpf_sock_ops *ctx, struct flow *flow, u64 socket)
{
	int wanted = BPF_SOCK_OPS_STATE_CB_FLAG;

	begin_connection(flow, socket, PHASE_OPENING);
	/* Not to write an option: it is the one call that comes with every try to send. */
	if (checks_of(flow) & (CHECK_QUESTIONS | CHECK_HELLO))
		wanted |= BPF_SOCK_OPS_WRITE_HDR_OPT_CB_FLAG;
	bpf_sock_ops_cb_flags_set(ctx, (int)ctx->bpf_sock_ops_cb_flags | wanted);
}

/* TCP would try a dropped segment again for many minutes, and no helper can reset a connection. */
INLINE void give_up_soon(struct bpf_sock_ops *ctx)
{
	int milliseconds = 1;

	bpf_setsockopt(ctx, IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof(milliseconds));
}

SEC("sockops")
int packet_connection(struct bpf_sock_ops *ctx)
{
	struct bpf_sock *sock = ctx->sk;
	struct flow *flow = flow_of(sock, false);
	u64 socket = address_of(sock);
	u32 op = ctx->op;
	int error;

	if (!flow)
		return 1;
	if (op == BPF_SOCK_OPS_HDR_OPT_LEN_CB && flow->refused) {
		give_up_soon(ctx);
	} else if (op == BPF_SOCK_OPS_TCP_CONNECT_CB) {
		open_connection(ctx, flow, socket);
	} else if (op == BPF_SOCK_OPS_PASSIVE_ESTABLISHED_CB && flow->phase == PHASE_NONE) {
		accept_connection(ctx, flow, socket);
	} else if (flow->phase != PHASE_OPENING) {
		return 1;
	} else if (op == BPF_SOCK_OPS_ACTIVE_ESTABLISHED_CB) {
		flow->next_in = TCP(socket, rcv_nxt);
		flow->phase = PHASE_OPEN;
		send_outcome(flow, 0);
	} else if (op == BPF_SOCK_OPS_STATE_CB && ctx->args[1] == TCP_CLOSE) {
		error = PEEK(struct sock___with_cgroup, socket, sk_err);
		flow->phase = PHASE_NONE;
		send_outcome(flow, error ? error : ECANCELED);
	}
	return 1;
}

INLINE void count_stream(struct flow *flow, u64 socket)
{
	u8 state = SOCKET(socket, skc_state);

	/* The peer's FIN is counted as a byte. */
	flow->received = TCP(socket, bytes_received) - (SOCKET(socket, skc_flags) >> SOCK_DONE & 1);
	flow->unsent = 0;
	if (!flow->refused && (state == TCP_ESTABLISHED || state == TCP_CLOSE_WAIT))
		flow->unsent = TCP(socket, write_seq) - TCP(socket, snd_nxt);
}

/* When the last descriptor goes. The connection itself can linger until after the run. */
SEC("cgroup/sock_release")
int packet_socket_gone(struct bpf_sock *ctx)
{
	struct flow *flow = flow_of(ctx, false);
	u64 socket = address_of(ctx);

	if (!flow || flow->port == DNS_PORT || runs_again())
		return 1;
	if (flow->phase >= PHASE_OPEN)
		count_stream(flow, socket);
	else if (flow->protocol != PROTOCOL_UDP || !flow->sent || !SOCKET(socket, skc_dport))
		return 1;
	report_connection(flow, OP_DISCONNECT);
	return 1;
}
