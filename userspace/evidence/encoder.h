// SPDX-License-Identifier: Apache-2.0
/* The open block: turns events, results and notes into the bytes of its parts. */
#pragma once

#include "base/array.h"
#include "evidence/format.h"

#define SHORT_COPY 32

/* A block is full at this many strings. Any beyond twice as many are stored without being shared.
 */
#define FULL_STRINGS 4096
#define STRING_SLOTS ((size_t)4 * FULL_STRINGS)

struct string_place {
	size_t offset; /* in PART_STRINGS */
	size_t size;
};

/* All zeros is an empty block. Set `events` and `time` to go on from an earlier one. */
struct encoder {
	enum log_format format;
	struct buffer parts[PART_END];
	u64 events; /* in the log so far, this block's included */
	u64 time;   /* of the last of them */

	ARRAY(struct string_place) strings;
	u16 slots[STRING_SLOTS]; /* a hash table of their numbers, which count from 1 */

	/* The previous event of this block, which the next is coded against. */
	struct {
		enum op op;
		enum action action;
		enum verdict verdict;
		u32 flags;
		struct actor actor; /* its text and the rule's point into the copies below */
		struct text rule;   /* without its line, if the format keeps that apart */
		u32 rule_line;
		u64 time;
		size_t path_size;
	} last;
	char last_actor[ACTOR_IDS_BYTES + NAME_BYTES_MAX];
	char last_rule[NAME_BYTES_MAX];
	char last_path[NAME_BYTES_MAX + SHORT_COPY];
};

/* Returns the event's seq. A text past its limit is cut, and the event is marked for it. */
u64 encoder_add_event(struct encoder *encoder, const struct event *event);

/* `seq` is any event added so far, to this block or an earlier one. */
void encoder_set_result(struct encoder *encoder, u64 seq, s32 result, struct text denied_by);

static inline size_t encoder_count(const struct encoder *encoder)
{
	return encoder->parts[PART_RESULTS].size;
}

/* The bytes in all parts. */
static inline size_t encoder_size(const struct encoder *encoder)
{
	size_t size = 0;

#pragma GCC unroll 8
	for (enum part part = PART_FIELDS; part < PART_END; part++)
		size += encoder->parts[part].size;
	return size;
}

/* Starts the next block. */
void encoder_reset(struct encoder *encoder);
void encoder_free(struct encoder *encoder);
