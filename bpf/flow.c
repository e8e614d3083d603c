// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "flow.h"

#include "hosts.h"

/* Set by userspace once it is loaded. It goes on a cgroup last, so it stands for all of them. */
u32 packet_program_id;

/* The run's place in the flow, which it takes if it has none yet; or RUNS_PER_TASK. */
u32 place_in(struct flow *flow, u32 handle);

GLOBAL u32 place_in(struct flow *flow, u32 handle)
{
	if (!flow)
		return RUNS_PER_TASK;
	for (int i = 0; i < RUNS_PER_TASK; i++)
		if (flow->terms[i].run == handle)
			return i;
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		u32 old = flow->terms[i].run;

		if (run_of(old))
			continue;
		__sync_val_compare_and_swap(&flow->terms[i].run, old, handle);
		if (flow->terms[i].run == handle)
			return i;
	}
	return RUNS_PER_TASK;
}

GLOBAL int join_flow(struct flow *flow, struct label *label, u64 socket)
{
	if (!flow || !label || label->flags & LABEL_PROBE)
		return false;
	flow->protocol = protocol_of(socket);
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		u32 handle = label->coverage.runs[i];

		if (run_of(handle) && place_in(flow, handle) >= RUNS_PER_TASK)
			return false;
	}
	return true;
}

int keep_run_terms(struct flow *flow, struct terms *terms);

GLOBAL int keep_run_terms(struct flow *flow, struct terms *terms)
{
	u64 place;

	if (!flow || !terms)
		return 0;
	place = place_in(flow, terms->run);
	if (place >= RUNS_PER_TASK)
		return 0;
	BOUND(place, RUNS_PER_TASK - 1);
	__sync_fetch_and_or(&flow->terms[place].checks, terms->checks);
	flow->terms[place].table = terms->table;
	flow->terms[place].permits = terms->permits;
	return 0;
}

GLOBAL int keep_terms(struct flow *flow, struct scratch *scratch, struct label *label)
{
	if (!flow || !scratch || !label || label->flags & LABEL_PROBE)
		return 0;
	for (int i = 0; i < RUNS_PER_TASK; i++)
		if (run_of(label->coverage.runs[i]))
			keep_run_terms(flow, &scratch->naming.terms[i]);
	/* Some clients call connect() again to see how the first call went. */
	if (flow->protocol == PROTOCOL_TCP &&
	    SOCKET(scratch->endpoint.socket, skc_state) != TCP_CLOSE)
		return 0;
	flow->who = label->who;
	flow->call = ticket(label);
	/* A stream's peer is taken from the socket, once no other thread can change it. */
	if (flow->protocol == PROTOCOL_TCP)
		return 0;
	__builtin_memcpy(flow->address, scratch->endpoint.address, sizeof(flow->address));
	flow->port = scratch->attempt.port;
	if (!flow->opened)
		flow->opened = bpf_ktime_get_boot_ns();
	return 0;
}

GLOBAL u32 checks_of(struct flow *flow)
{
	u32 checks = 0;

	if (!flow)
		return 0;
	FOR_EACH_RUN(flow, turn, run)
	checks |= flow->terms[turn].checks;
	return checks;
}

GLOBAL int is_private(struct scratch *scratch)
{
	return !scratch || address_is_private(scratch->endpoint.address);
}

/* A search of a cgroup's list of programs, which ends with a NULL. */
struct listing {
	u64 items;
	u64 wanted;
	u64 found;
};

static long look_at_item(u32 index, struct listing *listing)
{
	u64 item = listing->items + (u64)index * bpf_core_type_size(struct bpf_prog_array_item);
	struct bpf_prog *program = PEEK(struct bpf_prog_array_item, item, prog);

	listing->found = program && BPF_CORE_READ(program, aux, id) == listing->wanted;
	return !program || listing->found;
}

INLINE bool lists_program(u64 items, u32 id)
{
	struct listing listing = { items, id, false };

	bpf_loop(CGROUP_PROGRAMS_MAX, look_at_item, &listing, 0);
	return listing.found;
}

GLOBAL int is_inspected(u64 socket)
{
	u64 cgroup = (u64)PEEK(struct sock___with_cgroup, socket, sk_cgrp_data.cgroup);
	u64 list =
		(u64)PEEK(struct cgroup___with_programs, cgroup, bpf.effective[CGROUP_INET_EGRESS]);

	return lists_program(list + FIELD_OFFSET(struct bpf_prog_array, items), packet_program_id);
}

GLOBAL int runs_again(void)
{
	u64 context = (u64)PEEK(struct task_struct___in_program, bpf_get_current_task(), bpf_ctx);
	u64 own = (u64)PEEK(struct bpf_cg_run_ctx, context, prog_item);
	u64 next = own + bpf_core_type_size(struct bpf_prog_array_item);

	return PEEK(struct bpf_prog_array_item, next, prog) &&
	       lists_program(next, PEEK(struct bpf_prog_array_item, own, prog, aux, id));
}

GLOBAL int begin_traffic(struct scratch *scratch, struct flow *flow, enum op op, enum action action)
{
	struct naming *naming;

	if (!scratch || !flow)
		return 0;
	naming = &scratch->naming;
	scratch->attempt = (struct record){ .op = op,
					    .action = action,
					    .protocol = flow->protocol,
					    .port = flow->port,
					    .flags = RECORD_HAS_TRAFFIC };
	__builtin_memcpy(scratch->endpoint.address, flow->address, sizeof(flow->address));
	naming->host.size = 0;
	naming->traffic = (struct traffic){};
	naming->sender.who = flow->who;
	naming->sender.thread = flow->call >> 32;
	naming->sender.calls = (u32)flow->call;
	for (int i = 0; i < RUNS_PER_TASK; i++)
		naming->ranks[i] = RANK_UNJUDGED;
	return 0;
}

GLOBAL int describe_traffic(struct scratch *scratch)
{
	if (!scratch)
		return 0;
	add_endpoint(scratch);
	scratch->attempt.path_size = scratch->record.path_size;
	add_host(scratch, &scratch->attempt);
	prepend(scratch, &scratch->naming.traffic, sizeof(struct traffic));
	return 0;
}

/* Returns whether the run refuses. */
int weigh_traffic(u32 *rank, struct run *run);

GLOBAL int weigh_traffic(u32 *rank, struct run *run)
{
	if (!rank || !run || *rank == RANK_UNJUDGED || run->observe)
		return false;
	if (allows(*rank) && run->deny_on_loss && !has_room(run))
		*rank = DENIED(REASON_NO_ROOM);
	return !allows(*rank);
}

int report_traffic(struct scratch *scratch, struct run *run, u32 rank, u32 table, u32 refuser);

GLOBAL int report_traffic(struct scratch *scratch, struct run *run, u32 rank, u32 table,
			  u32 refuser)
{
	struct record *record;

	if (!scratch || !run)
		return 0;
	record = &scratch->record;
	*record = scratch->attempt;
	record->generation = TABLE_GENERATION_OF(table);
	record->result = refuser ? EPERM : 0;
	if (rank != RANK_UNJUDGED) {
		record->rule = RANK_RULE(rank) ? RANK_RULE(rank) : REASON_DEFAULT;
		record->verdict = run->observe ? VERDICT_WOULD_DENY : VERDICT_DENY;
	}
	if (allows(rank))
		record->verdict = VERDICT_ALLOW;
	if (refuser && record->verdict != VERDICT_DENY) {
		record->denied_by = refuser;
		record->flags |= RECORD_DENIED_BY;
	}
	return report(scratch, &scratch->naming.sender, run);
}

GLOBAL int end_traffic(struct scratch *scratch, struct flow *flow)
{
	u32 refuser = 0;

	if (!scratch || !flow)
		return true;
	FOR_EACH_RUN(flow, turn, run)
	if (weigh_traffic(&scratch->naming.ranks[turn], run))
		refuser = handle_of(run);
	FOR_EACH_RUN(flow, turn, run)
	report_traffic(scratch, run, scratch->naming.ranks[turn], scratch->naming.tables[turn],
		       refuser);
	release_scratch(scratch);
	return refuser != 0;
}

GLOBAL int lose_traffic(struct flow *flow)
{
	u32 refused = 0;

	if (!flow)
		return true;
	FOR_EACH_RUN(flow, turn, run)
	{
		count_loss(run);
		refused |= run->observe ? 0 : flow->terms[turn].checks;
	}
	return refused != 0;
}
