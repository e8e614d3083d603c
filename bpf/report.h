// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From a rank to a verdict, and into the ring buffer. Every event is counted as attempted, and as
 * lost if it finds no room. A full buffer can only turn an allow into a deny, and only on request.
 *
 * On entry a record's `result` is the errno to refuse with. The functions that conclude return that
 * errno or 0.
 */
#pragma once

#include "match.h"

/* Concludes `scratch->record`, whose `path` is the first name added and whose `to` is the second.
 */
int conclude(struct scratch *scratch, struct label *label, struct run *run, u32 rank);

/* Concludes a record that has no text. */
int conclude_bare(struct record *record, struct label *label, struct run *run, u32 rank);

/* Writes `scratch->record`, which already has its verdict and its result. */
int report(struct scratch *scratch, struct label *label, struct run *run);

/* Writes a record without text, which already has its `who`, for each run that covers that. */
int report_to_all(struct record *record, const struct coverage *coverage);

/* Sends text[from, to) ahead of a record, overwriting what follows it. Returns whether it fitted.
 */
int send_part(struct scratch *scratch, struct label *label, struct run *run, enum part part,
	      u32 range);
#define RANGE(from, to) ((from) << 16 | (to))

/* Sends the result of the call to the runs that wait for it. */
int send_result(struct label *label, s32 result);

/* Whether an event that cannot be written yet, such as an exec, is likely to find room. */
int has_room(struct run *run);

/* Refuses an attempt for every run, for a reason that holds for all of them. */
int refuse_for_all(struct record *attempt, struct label *label, enum reason reason);

/* Asks each run that covers the task; `judge` concludes for it. All must allow. */
#define ASK_RUNS(label, judge)                                                   \
	({                                                                       \
		int refusal_ = 0;                                                \
		ROLLED                                                           \
		for (int turn_ = 0; turn_ < RUNS_PER_TASK; turn_++) {            \
			struct run *run = run_of((label)->coverage.runs[turn_]); \
			int error_;                                              \
			if (!run)                                                \
				continue;                                        \
			(label)->turn = turn_;                                   \
			error_ = (judge);                                        \
			if (error_) {                                            \
				refusal_ = error_;                               \
				(label)->denied_by = handle_of(run);             \
			}                                                        \
		}                                                                \
		refusal_;                                                        \
	})

typedef int judge_function(struct scratch *scratch, struct label *label, struct run *run);

INLINE int take_turn(struct scratch *scratch, struct label *label, struct run *run,
		     judge_function *judge)
{
	scratch->record = scratch->attempt;
	scratch->start = TEXT_END;
	scratch->table = run->table;
	scratch->record.generation = TABLE_GENERATION_OF(scratch->table);
	return judge(scratch, label, run);
}

/* The errno that a refusal gives. With EACCES, a PATH search would go on to the next program. */
INLINE int errno_for(enum op op)
{
	return op == OP_EXEC || op >= OP_CONNECT ? EPERM : EACCES;
}

/* Starts a decision. On NULL, return without_scratch(). */
INLINE struct scratch *begin(struct label *label, enum op op, enum action action)
{
	struct scratch *scratch = claim_scratch();

	enter_call(label);
	if (scratch)
		scratch->attempt =
			(struct record){ .op = op, .action = action, .result = (s16)errno_for(op) };
	return scratch;
}

INLINE int without_scratch(struct label *label, enum op op)
{
	struct record attempt = { .op = op, .result = (s16)errno_for(op) };

	return hook_result(refuse_for_all(&attempt, label, REASON_NO_SCRATCH));
}

/* Ends a decision, with what the hook is to return. */
INLINE int decide(struct scratch *scratch, struct label *label, judge_function *judge)
{
	int error = ASK_RUNS(label, take_turn(scratch, label, run, judge));

	release_scratch(scratch);
	return hook_result(error);
}

/* Accounts for an event that cannot be written. */
INLINE void count_loss(struct run *run)
{
	__sync_fetch_and_add(&run->attempted, 1);
	__sync_fetch_and_add(&run->lost, 1);
}

/* For an event that needs no decision, and that there is no scratch to put together. */
INLINE void count_as_lost(const struct label *label)
{
	ROLLED
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct run *run = run_of(label->coverage.runs[i]);

		if (run)
			count_loss(run);
	}
}
