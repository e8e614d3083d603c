// SPDX-License-Identifier: Apache-2.0
/*
 * Results that the log gives after their event's block. Memory is bounded: of too many, those for
 * the earliest events are kept, and the reader comes back for the rest.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "evidence/format.h"

struct late_result {
	u64 seq;
	s32 result;
	u32 order; /* of two for one event, the later counts */
	char *denied_by;
};

/* All zeros is an empty set that takes everything. */
struct late_results {
	ARRAY(struct late_result) held;
	size_t next;
	bool unsorted;
	u64 floor;	  /* results for earlier events are no longer wanted */
	u64 horizon;	  /* if not 0, results from this event on were left out */
	u64 longest_wait; /* the most events that any result came after its own */
	char denied_by[RUN_ID_BYTES_MAX + 1]; /* the latest event's, which may outlive its result */
};

/* Takes in a block's PART_LATE_RESULTS. `events` counts the log's up to that block's end. */
int late_gather(struct late_results *late, struct text part, u64 events, struct error *error);

/* Whether the result of `seq`, if it has one, is among those held. */
static inline bool late_covers(const struct late_results *late, u64 seq)
{
	return !late->horizon || seq < late->horizon;
}

/* Gives an event its result, if one is held. Call it with no event earlier than the last time. */
void late_apply(struct late_results *late, struct event *event);

/* Forgets all that is held, to gather anew from `floor` on. */
void late_restart(struct late_results *late, u64 floor);
void late_free(struct late_results *late);
