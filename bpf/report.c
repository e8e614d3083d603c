// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, RUNS_MAX);
	__type(key, u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, 65536);
		});
} rings SEC(".maps");

/* How many sixteenths of the buffer an entry may fill, so that a flood of reads hides nothing else.
 */
enum share {
	SHARE_ROUTINE = 12,
	SHARE_NOTABLE = 15,
	SHARE_UNREFUSABLE = 16,
};

INLINE void *ring_of(const struct run *run)
{
	u32 slot = run->ring;

	return bpf_map_lookup_elem(&rings, &slot);
}

INLINE bool output(const struct run *run, void *data, u64 size, u64 share)
{
	void *ring = ring_of(run);
	u64 before, after, wake;

	if (!ring)
		return false;
	before = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	after = before + ((size + 15) & ~7ULL);
	if (after > (u64)run->ring_bytes / 16 * share)
		return false;
	/* A wake-up costs more than all the rest, so there is one for each eighth of the buffer. */
	wake = (before ^ after) >= run->ring_bytes / 8 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
	return !bpf_ringbuf_output(ring, data, size, wake);
}

INLINE u64 share_of(const struct record *record)
{
	if (record->verdict >= VERDICT_DENY)
		return SHARE_NOTABLE;
	if (record->op == OP_READ || (record->verdict == VERDICT_NONE && record->result > 0))
		return SHARE_ROUTINE;
	return record->flags & RECORD_AWAITS_RESULT || record->result == RESULT_UNKNOWN
		       ? SHARE_NOTABLE
		       : SHARE_UNREFUSABLE;
}

/* Probes stay out of the counts, since their events stay out of the log. */
INLINE void count(struct record *record, u64 *counter)
{
	if (!(record->flags & RECORD_PROBE))
		__sync_fetch_and_add(counter, 1);
}

INLINE void stamp(struct record *record, struct run *run)
{
	record->time = bpf_ktime_get_boot_ns();
	record->run = handle_of(run);
	record->lost = (u32)run->lost;
	record->kind = ENTRY_RECORD;
	count(record, &run->attempted);
}

/* With no policy nothing is judged. An attempt on the witness must still stand out. */
INLINE void drop_verdict(struct record *record, const struct run *run)
{
	if (!run->without_rules || record->flags & (EVENT_WITNESS | RECORD_PROBE))
		return;
	record->verdict = VERDICT_NONE;
	record->rule = REASON_NONE;
}

INLINE void attribute(struct record *record, const struct label *label)
{
	record->who = label->who;
	record->call = ticket(label);
	if (label->flags & LABEL_PROBE)
		record->flags |= RECORD_PROBE;
}

/* The call has returned, so nothing can be refused; its result shows whether Landlock did. */
INLINE int set_verdict_afterwards(struct record *record, const struct label *label,
				  const struct run *run, u32 rank)
{
	bool refused = label->trace.refused;

	record->result = label->trace.error;
	record->verdict = allows(rank) ? VERDICT_ALLOW : VERDICT_WOULD_DENY;
	if (refused && allows(rank)) {
		record->verdict = VERDICT_NONE;
		record->rule = REASON_NONE;
	} else if (refused && (run->confined || label->flags & LABEL_PROBE)) {
		record->verdict = VERDICT_DENY;
		record->flags |= EVENT_INFERRED;
	}
	return 0;
}

/* Returns the errno to refuse with, or 0. */
INLINE int set_verdict(struct record *record, struct label *label, const struct run *run, u32 rank,
		       int error)
{
	record->rule = RANK_RULE(rank) && RANK_EFFECT(rank) != EFFECT_ALLOW_OWN ? RANK_RULE(rank)
										: REASON_DEFAULT;
	if (!on_lsm && label->trace.afterwards)
		return set_verdict_afterwards(record, label, run, rank);
	if (!allows(rank) && enforces(run, label)) {
		record->verdict = VERDICT_DENY;
		record->result = (s16)error;
		record->flags &= ~(RECORD_AWAITS_RESULT | RECORD_TRACKED);
		return error;
	}
	record->verdict = allows(rank) ? VERDICT_ALLOW : VERDICT_WOULD_DENY;
	record->result = RESULT_UNKNOWN;
	if (label->call != CALL_NONE) {
		record->flags |= RECORD_AWAITS_RESULT;
		label->awaiting |= 1 << (label->turn % RUNS_PER_TASK);
	}
	return 0;
}

INLINE int conclude_entry(struct record *record, struct label *label, struct run *run, u32 rank,
			  void *data, u64 size)
{
	u8 awaiting = label->awaiting;
	int error = record->result;
	int refusal;

	attribute(record, label);
	stamp(record, run);
	/* The collector ends a run at its deadline. This holds if the collector is gone. */
	if (run->deadline && record->time > run->deadline && allows(rank))
		rank = DENIED(REASON_BUDGET_WALL);
	if (rank == DENIED(REASON_BUDGET_WALL) && !run->exhausted)
		run->exhausted = REASON_BUDGET_WALL;
	refusal = set_verdict(record, label, run, rank, error);
	drop_verdict(record, run);
	if (output(run, data, size, share_of(record)))
		return refusal;
	/* Results can take any room, so those of lost events would crowd out all the rest. */
	label->awaiting = awaiting;
	if (!refusal && run->deny_on_loss && enforces(run, label)) {
		refusal = set_verdict(record, label, run, DENIED(REASON_NO_ROOM), error);
		if (output(run, data, size, SHARE_NOTABLE))
			return refusal;
	}
	count(record, &run->lost);
	return refusal;
}

INLINE void report_entry(struct record *record, struct run *run, void *data, u64 size)
{
	stamp(record, run);
	drop_verdict(record, run);
	if (!output(run, data, size, share_of(record)))
		count(record, &run->lost);
}

INLINE u64 entry_size(const struct scratch *scratch)
{
	u64 size = TEXT_END - scratch->start;

	BOUND(size, 2 * NAME_BYTES);
	return size + sizeof(struct record);
}

GLOBAL int conclude(struct scratch *scratch, struct label *label, struct run *run, u32 rank)
{
	if (!scratch || !label || !run)
		return EPERM;
	return conclude_entry(&scratch->record, label, run, rank, text_at(scratch, scratch->start),
			      entry_size(scratch));
}

GLOBAL int conclude_bare(struct record *record, struct label *label, struct run *run, u32 rank)
{
	if (!record || !label || !run)
		return EPERM;
	return conclude_entry(record, label, run, rank, record, sizeof(*record));
}

GLOBAL int report(struct scratch *scratch, struct label *label, struct run *run)
{
	if (!scratch || !label || !run)
		return 0;
	attribute(&scratch->record, label);
	report_entry(&scratch->record, run, text_at(scratch, scratch->start), entry_size(scratch));
	return 0;
}

GLOBAL int report_to_all(struct record *record, const struct coverage *coverage)
{
	if (!record || !coverage)
		return 0;
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct run *run = run_of(coverage->runs[i]);

		if (run)
			report_entry(record, run, record, sizeof(*record));
	}
	return 0;
}

GLOBAL int send_part(struct scratch *scratch, struct label *label, struct run *run, enum part part,
		     u32 range)
{
	u64 size = (range & 0xffff) - (range >> 16);
	struct sequel *sequel;
	bool routine;

	if (!scratch || !label || !run)
		return false;
	sequel = (struct sequel *)text_at(scratch, range & 0xffff);
	*sequel =
		(struct sequel){ ticket(label), handle_of(run), .part = part, .kind = ENTRY_PART };
	BOUND(size, 2 * NAME_BYTES);
	/* A call that reached no hook is routine, and so are its parts. */
	routine = scratch->record.flags & RECORD_TYPED && scratch->record.verdict == VERDICT_NONE;
	/* A long argument list must leave room for its own record. */
	return output(run, text_at(scratch, range >> 16), size + sizeof(*sequel),
		      size < NAME_BYTES && !routine ? SHARE_NOTABLE : SHARE_ROUTINE);
}

GLOBAL int send_result(struct label *label, s32 result)
{
	struct sequel sequel = { .result = result, .kind = ENTRY_RESULT };

	if (!label)
		return 0;
	sequel.call = ticket(label);
	sequel.denied_by = label->denied_by;
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct run *run = label->awaiting >> i & 1 ? run_of(label->coverage.runs[i]) : NULL;

		if (!run)
			continue;
		sequel.run = handle_of(run);
		output(run, &sequel, sizeof(sequel), SHARE_UNREFUSABLE);
	}
	return 0;
}

GLOBAL int has_room(struct run *run)
{
	void *ring = run ? ring_of(run) : NULL;

	return ring && bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) <
			       (u64)run->ring_bytes / 16 * SHARE_ROUTINE;
}

GLOBAL int refuse_for_all(struct record *attempt, struct label *label, enum reason reason)
{
	s16 error;

	if (!attempt || !label)
		return EPERM;
	error = attempt->result;
	return ASK_RUNS(label, (attempt->result = error,
				conclude_bare(attempt, label, run, DENIED(reason))));
}
