// SPDX-License-Identifier: Apache-2.0
#include "evidence/late.h"

#include <errno.h>
#include <stdio.h>

#include "evidence/codec.h"

#define HELD_MAX 65536

static int by_seq(const void *left, const void *right)
{
	const struct late_result *a = left, *b = right;

	if (a->seq != b->seq)
		return a->seq < b->seq ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

/* Sorts, and keeps one result each for the earliest `most` events that are still wanted. */
static void settle(struct late_results *late, size_t most)
{
	struct late_result *items = late->held.items;
	size_t count = late->held.count;
	size_t kept = 0;

	qsort(items, count, sizeof(*items), by_seq);
	for (size_t i = 0; i < count; i++) {
		bool wanted = items[i].seq >= late->floor && late_covers(late, items[i].seq) &&
			      (i + 1 == count || items[i + 1].seq != items[i].seq);

		if (wanted && kept < most) {
			items[kept] = items[i];
			items[kept++].order = 0;
			continue;
		}
		if (wanted)
			late->horizon = items[i].seq;
		free(items[i].denied_by);
	}
	late->held.count = kept;
	late->next = 0;
	late->unsorted = false;
}

static void hold(struct late_results *late, u64 seq, s32 result, struct text denied_by)
{
	struct late_result item = { .seq = seq, .result = result };

	if (late->held.count == HELD_MAX)
		settle(late, HELD_MAX / 2);
	if (seq < late->floor || !late_covers(late, seq))
		return;
	item.order = (u32)late->held.count + 1;
	if (denied_by.size)
		item.denied_by = copy_bytes(denied_by.data, denied_by.size);
	array_push(&late->held, item);
	late->unsorted = true;
}

int late_gather(struct late_results *late, struct text part, u64 events, struct error *error)
{
	struct cursor cursor = { .rest = part };

	while (cursor.rest.size) {
		u64 seq = take_varint(&cursor);
		u64 code = take_varint(&cursor);
		struct text denied_by = take_sized(&cursor);

		if (cursor.bad || !seq || seq > events || code > ERRNO_MAX + 1 ||
		    denied_by.size > RUN_ID_BYTES_MAX)
			return fail(error, EBADMSG, "its late results are malformed");
		if (events - seq > late->longest_wait)
			late->longest_wait = events - seq;
		hold(late, seq, (s32)code - 1, denied_by);
	}
	return 0;
}

void late_apply(struct late_results *late, struct event *event)
{
	late->floor = event->seq;
	if (late->unsorted)
		settle(late, HELD_MAX);
	for (; late->next < late->held.count; late->next++) {
		const struct late_result *item = &late->held.items[late->next];

		if (item->seq < event->seq)
			continue;
		if (item->seq == event->seq)
			event->result = item->result;
		if (item->seq == event->seq && item->denied_by) {
			snprintf(late->denied_by, sizeof(late->denied_by), "%s", item->denied_by);
			event->denied_by = text_of(late->denied_by);
		}
		return;
	}
}

void late_restart(struct late_results *late, u64 floor)
{
	array_for_each(item, &late->held)
		free(item->denied_by);
	late->held.count = 0;
	late->next = 0;
	late->unsorted = false;
	late->floor = floor;
	late->horizon = 0;
}

void late_free(struct late_results *late)
{
	late_restart(late, 0);
	array_free(&late->held);
}
