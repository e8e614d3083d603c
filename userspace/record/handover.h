// SPDX-License-Identifier: Apache-2.0
/*
 * What a collector is still waiting on at a checkpoint, kept beside the live file for the one that
 * takes over. The entries behind it have left the ring buffer, and the log does not say which call
 * an event came from. Without it the next collector still works, and marks what it cannot know.
 */
#pragma once

#include "base/array.h"
#include "record/live.h"

/* Another build may read these numbers, after an upgrade. */
enum loose_kind {
	LOOSE_RESULT = 1, /* an event whose call has not returned */
	LOOSE_FILE,	  /* a write whose file is still open */
	LOOSE_CONNECTION, /* the first event of a connection that has not ended */
	LOOSE_PART,	  /* text that came ahead of its record */
};

struct loose_end {
	enum loose_kind kind;
	u64 call;
	u64 seq; /* of the event; 0 for a part */
	u8 part;
	struct text text;
};

typedef ARRAY(struct loose_end) loose_ends;

/*
 * The log and the handover cannot be written in one step, so this comes before the block that is
 * sealed with `position`, and handover_commit() after it. Returns whether there is one now.
 */
bool handover_stage(const struct live_file *live, u64 position, const loose_ends *ends);

/* Makes the staged one, or else none, the one that counts. */
void handover_commit(const struct live_file *live, bool staged);

struct handover {
	u64 position; /* the entries up to here are in the log, or in `ends` */
	loose_ends ends;
	struct buffer bytes; /* which their text points into */
};

/* Finds the one for a log of so many events, last sealed at `position`; or gives an empty one. */
void handover_read(const struct live_file *live, u64 events, u64 position, struct handover *out);

/* Returns the end of that kind which an event left, or NULL. */
const struct loose_end *handover_find(const struct handover *handover, enum loose_kind kind,
				      u64 seq);

void handover_free(struct handover *handover);
