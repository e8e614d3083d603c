// SPDX-License-Identifier: Apache-2.0
#include "record/handover.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"
#include "evidence/codec.h"
#include "record.h"

#define LAYOUT 1
#define NO_MORE 0

/* It is rewritten at every checkpoint. Text past this is left out, and its event marked as cut. */
#define TEXT_BYTES_MAX (1 << 20)
#define FILE_BYTES_MAX (64 << 20)

static void encode(u64 position, const loose_ends *ends, struct buffer *out)
{
	size_t room = TEXT_BYTES_MAX;

	add_varint(out, LAYOUT);
	add_varint(out, position);
	array_for_each(end, ends) {
		if (end->text.size > room)
			continue;
		room -= end->text.size;
		add_varint(out, end->kind);
		add_varint(out, end->call);
		add_varint(out, end->seq);
		add_varint(out, end->part);
		add_sized(out, end->text);
	}
	add_varint(out, NO_MORE);
}

bool handover_stage(const struct live_file *live, u64 position, const loose_ends *ends)
{
	SCOPED(buffer_free) struct buffer bytes = { 0 };
	AUTO_FREE char *path = ends->count ? live_beside(live, LIVE_NEXT_HANDOVER) : NULL;
	/* Arguments are not redacted yet. */
	AUTO_FD int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;

	if (fd < 0)
		return false;
	encode(position, ends, &bytes);
	return !write_all(fd, buffer_text(&bytes));
}

void handover_commit(const struct live_file *live, bool staged)
{
	AUTO_FREE char *next = live_beside(live, LIVE_NEXT_HANDOVER);
	AUTO_FREE char *path = live_beside(live, LIVE_HANDOVER);

	if (!path || (staged && !rename(next, path)))
		return;
	unlink(next);
	unlink(path);
}

static int by_event(const void *left, const void *right)
{
	const struct loose_end *a = left, *b = right;

	if (a->seq != b->seq)
		return a->seq < b->seq ? -1 : 1;
	/* Parts keep their own order, in which a later one does not displace an earlier. */
	return a->kind != b->kind ? (int)a->kind - (int)b->kind : a->part - b->part;
}

static bool decode(struct handover *handover, u64 events)
{
	struct cursor cursor = { .rest = buffer_text(&handover->bytes) };
	u64 kind;

	if (take_varint(&cursor) != LAYOUT)
		return false;
	handover->position = take_varint(&cursor);
	while ((kind = take_varint(&cursor)) != NO_MORE) {
		u64 call = take_varint(&cursor);
		u64 seq = take_varint(&cursor);
		u64 part = take_varint(&cursor);
		struct text text = take_sized(&cursor);

		if (kind > LOOSE_PART || seq > events || part >= PART_END)
			return false;
		array_push(&handover->ends, (struct loose_end){ kind, call, seq, (u8)part, text });
	}
	if (handover->ends.count)
		qsort(handover->ends.items, handover->ends.count, sizeof(struct loose_end),
		      by_event);
	return !cursor.bad;
}

static bool load(const char *path, u64 events, struct handover *out)
{
	handover_free(out);
	return path && !read_file(AT_FDCWD, path, FILE_BYTES_MAX, &out->bytes) &&
	       decode(out, events);
}

void handover_read(const struct live_file *live, u64 events, u64 position, struct handover *out)
{
	AUTO_FREE char *next = live_beside(live, LIVE_NEXT_HANDOVER);
	AUTO_FREE char *path = live_beside(live, LIVE_HANDOVER);

	/* A staged one counts only if its block was written. */
	if (load(next, events, out) && out->position == position) {
		rename(next, path);
		return;
	}
	if (next)
		unlink(next);
	/* A checkpoint that brought only parts wrote no block, so this one may be further on. */
	if (load(path, events, out) && out->position >= position)
		return;
	handover_free(out);
	out->position = position;
}

const struct loose_end *handover_find(const struct handover *handover, enum loose_kind kind,
				      u64 seq)
{
	const struct loose_end wanted = { .kind = kind, .seq = seq };

	if (!handover->ends.count)
		return NULL;
	return bsearch(&wanted, handover->ends.items, handover->ends.count, sizeof(wanted),
		       by_event);
}

void handover_free(struct handover *handover)
{
	array_free(&handover->ends);
	buffer_free(&handover->bytes);
}
