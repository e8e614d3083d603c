// SPDX-License-Identifier: Apache-2.0
/* Events that repeat one another, kept as the first of them and a count of each result. */
#pragma once

#include "base/array.h"
#include "evidence/event.h"
#include "history/map.h"

struct result_count {
	s32 result;
	u64 count;
};

struct tally {
	struct event first;
	u64 count;
	ARRAY(struct result_count) results;
	u64 closed; /* connections whose end was seen, and what those carried */
	u64 sent;
	u64 received;
};

/* Counts the event under `key` in a map of struct tally. The first one's texts go into `pool`. */
struct tally *tally_add(struct map *tallies, struct text key, const struct event *event,
			struct map *pool);
void tally_add_traffic(struct tally *tally, const struct event *disconnect);
void tallies_free(struct map *tallies);

/* How many of the events had this result. */
u64 tally_results(const struct tally *tally, s32 result);

/* How many took effect, counting a connection that was left under way. */
u64 tally_succeeded(const struct tally *tally);

/* Whether the event took effect, or may have: it was not refused and its result is unknown. */
static inline bool may_have_effect(const struct event *event)
{
	if (event->result == RESULT_UNKNOWN)
		return !event_refused(event);
	return event->result == 0;
}
