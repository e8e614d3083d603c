// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The decision on where a socket may connect or send: by address, by host name, and by program. */
#include "flow.h"
#include "hosts.h"

/* Tries the program whose path is the newest name on each rule that waits for one. */
int permit_program(struct scratch *scratch, u64 nth);

GLOBAL int permit_program(struct scratch *scratch, u64 nth)
{
	struct permits *permits;
	u32 rank;

	if (!scratch)
		return 0;
	BOUND(nth, PERMITS_MAX - 1);
	permits = &scratch->naming.permits;
	scratch->match = (struct match){ .state = permits->states[nth] };
	feed(scratch, scratch->start, scratch->name_end, false);
	rank = nth ? rank_at_address(scratch) : rank_of(scratch, ACCESS_CONNECT);
	if (rank > permits->ranks[nth])
		permits->ranks[nth] = rank;
	return 0;
}

struct climbing {
	struct scratch *scratch;
	struct run *run;
};

static long try_ancestor(u32 depth, struct climbing *climbing)
{
	struct scratch *scratch = climbing->scratch;
	u64 task = scratch->naming.ancestor;

	if (!covers_task(climbing->run, task))
		return 1;
	scratch->naming.ancestor = (u64)PEEK(struct task_struct, task, real_parent);
	find_file(&scratch->place, PEEK(struct task_struct, task, mm, exe_file));
	if (!scratch->place.dentry)
		return 0;
	scratch->start = TEXT_END - sizeof(scratch->endpoint.address);
	scratch->access = ACCESS_EXEC;
	scratch->record.flags = 0;
	/* Any flag says that the name is not the file's whole path in the run's namespace. */
	if (rank_place(scratch, climbing->run) == RANK_INTERNAL || scratch->record.flags)
		return 0;
	for (int i = 0; i < PERMITS_MAX; i++)
		permit_program(scratch, i);
	return 0;
}

INLINE void permit_ancestors(struct scratch *scratch, struct run *run)
{
	struct climbing climbing = { scratch, run };

	scratch->naming.ancestor = bpf_get_current_task();
	bpf_loop(ANCESTORS_MAX, try_ancestor, &climbing, 0);
	scratch->record.flags = scratch->attempt.flags;
	scratch->start = TEXT_END - sizeof(scratch->endpoint.address);
}

/* For an address that no rule decides by itself. */
u32 rank_by_name(struct scratch *scratch, struct run *run, struct terms *terms);

GLOBAL u32 rank_by_name(struct scratch *scratch, struct run *run, struct terms *terms)
{
	const struct record *record;
	struct naming *naming;

	if (!scratch || !run || !terms)
		return 0;
	record = &scratch->record;
	naming = &scratch->naming;
	if (record->port == DNS_PORT && is_resolver(scratch, run) &&
	    allows_any_host(scratch, run)) {
		terms->checks = CHECK_QUESTIONS;
		return ALLOWED(REASON_RESOLVER);
	}
	if (allows(naming->rank) && record->protocol == PROTOCOL_TCP)
		terms->checks = CHECK_HELLO;
	/* getaddrinfo() connects a UDP socket to each address it found, to sort them by route. */
	if (!RANK_EFFECT(naming->rank) && naming->resolvable && record->action == ACTION_NONE) {
		terms->checks = CHECK_SILENCE;
		return ALLOWED(REASON_ROUTE_ONLY);
	}
	return naming->rank;
}

/* Finishes the terms, and returns the rank that is left if they cannot be held to. */
u32 settle_terms(struct scratch *scratch, struct run *run, struct terms *terms, u32 rank);

GLOBAL u32 settle_terms(struct scratch *scratch, struct run *run, struct terms *terms, u32 rank)
{
	if (!scratch || !run || !terms)
		return 0;
	terms->table = scratch->table;
	terms->permits = scratch->naming.permits;
	/* A socket that had the port before the policy came could still pose as the resolver. */
	if (SOCKET(scratch->endpoint.socket, skc_num) == DNS_PORT && allows_any_host(scratch, run))
		rank = DENIED(REASON_RESOLVER_PORT);
	if (!scratch->endpoint.own && run->sent_max)
		terms->checks |= CHECK_BUDGET;
	if (allows(rank) && terms->checks && !scratch->naming.inspected)
		rank = DENIED(REASON_UNINSPECTED);
	return rank;
}

GLOBAL int judge_destination(struct scratch *scratch, struct label *label, struct run *run)
{
	struct naming *naming;
	struct terms *terms;
	u32 rank;
	u64 turn;

	if (!scratch || !label || !run)
		return EPERM;
	turn = label->turn;
	BOUND(turn, RUNS_PER_TASK - 1);
	naming = &scratch->naming;
	terms = &naming->terms[turn];
	terms->run = handle_of(run);
	terms->checks = 0;
	rank = rank_endpoint(scratch, run);
	naming->private = is_private(scratch);
	naming->permits = (struct permits){};
	/* Where 0.0.0.0 leads can still change, so no rule for programs is about it. */
	if (RANK_EFFECT(rank) < EFFECT_ALLOW && !is_unspecified(scratch->endpoint.address))
		naming->permits.states[0] = scratch->match.state;
	choose_name(scratch, run);
	if (RANK_EFFECT(rank) < EFFECT_ALLOW &&
	    (naming->permits.states[0] | naming->permits.states[1])) {
		permit_ancestors(scratch, run);
		choose_name(scratch, run);
	}
	if (RANK_EFFECT(rank) < EFFECT_ALLOW)
		rank = allows(naming->permits.ranks[0]) ? naming->permits.ranks[0]
							: rank_by_name(scratch, run, terms);
	rank = settle_terms(scratch, run, terms, rank);
	add_host(scratch, &scratch->record);
	scratch->record.flags |= naming->inferred * EVENT_INFERRED;
	return conclude(scratch, label, run, rank);
}
