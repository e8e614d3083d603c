// SPDX-License-Identifier: Apache-2.0
/*
 * Turns a block back into events. Anyone can sign a log with a key of their own, so a good
 * signature earns these bytes no trust.
 */
#pragma once

#include "base/array.h"
#include "evidence/codec.h"
#include "evidence/parts.h"
#include "evidence/rule_line.h"

/* All zeros is a decoder with no events left. */
struct decoder {
	struct event event; /* the last one decoded */
	u64 left;

	enum log_format format;
	struct buffer parts[PART_END];
	struct cursor fields, times, paths, results, rule_lines;
	ARRAY(struct text) strings;
	u64 earliest, latest; /* the times between which this block's events must lie */
	bool has_extras;
	size_t path_size;
	char path[NAME_BYTES_MAX];
	u64 rule_line;
	size_t rule_size; /* without its line */
	char rule[NAME_BYTES_MAX + RULE_LINE_ROOM];
};

/* Unpacks the next block of a log. Keeps no pointer into it. -EBADMSG if it is malformed. */
int decoder_load(struct decoder *decoder, ZSTD_DCtx *decompressor, const struct events_block *block,
		 enum log_format format, struct error *error);

/* Moves `event` on by one, of which at least one is `left`. -EBADMSG if it is malformed. */
int decoder_next(struct decoder *decoder, struct error *error);

void decoder_free(struct decoder *decoder);
