// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What is kept with an IP socket. Packets go out and come in from no task's context, and a cgroup
 * can hold more than a run, so a socket belongs to the runs of the tasks that made it or used it.
 */
#pragma once

#include "hello.h"
#include "net.h"
#include "packets.h"

enum phase {
	PHASE_NONE, /* a datagram socket, a listener, or a connection that was not seen to begin */
	PHASE_OPENING,
	PHASE_OPEN,
	PHASE_ACCEPTED,
};

struct flow {
	struct terms terms[RUNS_PER_TASK];
	struct identity who;
	u32 protocol;
	u64 call; /* of its connect */
	u64 cookie;

	u8 address[16];
	u32 port;
	u32 phase;
	u64 opened;
	u64 sent;
	u64 received;
	u32 unsent; /* what was still queued when it was closed */
	u32 local_port;
	u32 next_out; /* the sequence number of the first byte that has not been looked at */
	u32 next_in;
	u32 receiving; /* a lock: segments come in before the socket's own is taken */
	u32 refused;   /* a stream that has had a byte refused can send no more */
	struct hello hello;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC | BPF_F_CLONE);
	__type(key, int);
	__type(value, struct flow);
} flows __weak SEC(".maps");

INLINE struct flow *flow_of(void *socket, bool create)
{
	return socket ? bpf_sk_storage_get(&flows, socket, NULL,
					   create ? BPF_SK_STORAGE_GET_F_CREATE : 0)
		      : NULL;
}

/* Gives each of the label's runs a place in the flow. False if one found none. */
int join_flow(struct flow *flow, struct label *label, u64 socket);

/* Whether the socket is in a cgroup whose packets these programs see. */
int is_inspected(u64 socket);

/* Keeps what the runs made of an attempt that goes ahead. */
int keep_terms(struct flow *flow, struct scratch *scratch, struct label *label);

/* The checks of the live runs together. */
u32 checks_of(struct flow *flow);

/* Each run puts the cgroup programs on again, so one can be run several times. The last acts. */
int runs_again(void);

int judge_destination(struct scratch *scratch, struct label *label, struct run *run);
int is_private(struct scratch *scratch);

/* Ends a decision on `scratch->endpoint`, with what the hook is to return. */
INLINE int decide_destination(struct scratch *scratch, struct label *label, struct flow *flow)
{
	u64 socket = scratch->endpoint.socket;
	int error;

	scratch->naming.inspected = join_flow(flow, label, socket) && is_inspected(socket);
	error = ASK_RUNS(label, take_turn(scratch, label, run, judge_destination));
	if (!error)
		keep_terms(flow, scratch, label);
	release_scratch(scratch);
	return hook_result(error);
}

/*
 * An event from a packet. Begin it; fill in `naming.host` and `naming.traffic`, and describe it;
 * give each run's rank, if it has one; and end it, which returns whether it is refused.
 */
int begin_traffic(struct scratch *scratch, struct flow *flow, enum op op, enum action action);
int describe_traffic(struct scratch *scratch);
int end_traffic(struct scratch *scratch, struct flow *flow);

/* For one that found no scratch. Returns whether it must be refused. */
int lose_traffic(struct flow *flow);

/* Not a rank: the run takes no side. */
#define RANK_UNJUDGED 0xffffffffU

#define FOR_EACH_RUN(flow, turn, run)                    \
	ROLLED                                           \
	for (int turn = 0; turn < RUNS_PER_TASK; turn++) \
		for (struct run *run = run_of((flow)->terms[turn].run); run; run = NULL)

INLINE void use_table(struct scratch *scratch, const struct run *run, int turn)
{
	scratch->naming.tables[turn] = scratch->table = run->table;
}
