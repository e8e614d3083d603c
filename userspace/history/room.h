// SPDX-License-Identifier: Apache-2.0
/* How much one of the receipt's lists may hold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A list stops at this many entries, or at about this many bytes of names and arguments. */
#define EFFECT_ENTRIES_MAX 20000
#define EFFECT_BYTES_MAX (16 << 20)

/* What a list holds so far. All zeros is an empty one. */
struct room {
	size_t entries;
	size_t bytes;
};

/* Entries that matter most have as much room again, so a flood of others cannot bury them. */
static inline bool take_room(struct room *room, size_t bytes, bool matters_most)
{
	size_t times = matters_most ? 2 : 1;

	if (room->entries >= times * EFFECT_ENTRIES_MAX ||
	    room->bytes + bytes > times * EFFECT_BYTES_MAX)
		return false;
	room->entries++;
	room->bytes += bytes;
	return true;
}
