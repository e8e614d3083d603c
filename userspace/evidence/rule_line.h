// SPDX-License-Identifier: Apache-2.0
/*
 * Most rules are called FILE:LINE. Under a long policy nearly every event can name another, and to
 * store, compress and hash each name would cost more than all the rest of the event. So format 2
 * keeps the line apart, as a step from the last one. Line 0 stands for a name that has none.
 */
#pragma once

#include "evidence/event.h"

#define LAST_RULE_LINE 999999999U

/* Finds the ":LINE" that ends a name, if put_rule_line() would write those very bytes. */
struct rule_line rule_line_of(struct text rule);

/* What put_rule_line() may write to. */
#define RULE_LINE_ROOM 16

/* Writes ":LINE" at `at`, and returns its size. */
static inline size_t put_rule_line(char at[RULE_LINE_ROOM], u32 line)
{
	char text[2 * RULE_LINE_ROOM];
	char *end = text + RULE_LINE_ROOM, *start = end;

	do
		*--start = (char)('0' + line % 10);
	while (line /= 10);
	*--start = ':';
	/* A copy of fixed size needs no call. */
	memcpy(at, start, RULE_LINE_ROOM);
	return (size_t)(end - start);
}

/* Even steps go down the file and odd ones up, so that a short one is small either way. */
static inline u64 line_step(u64 from, u64 to)
{
	return to >= from ? 2 * (to - from) : 2 * (from - to) - 1;
}

/* A step to before line 0 wraps around, far past the last. */
static inline u64 line_after(u64 from, u64 step)
{
	return step % 2 ? from - step / 2 - 1 : from + step / 2;
}
