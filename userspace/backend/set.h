// SPDX-License-Identifier: Apache-2.0
/* One pinned set of programs, opened. Only one process at a time may open or remove a set. */
#pragma once

#include "backend/backend.h"

struct program_set {
	char *folder;
	struct run *runs;
	int rings;
	int tables[TABLE_SIZES];
	int enrol;
};

#define PROGRAM_SET_CLOSED                                         \
	{                                                          \
		.rings = -1, .tables = { -1, -1, -1 }, .enrol = -1 \
	}

/* Opens this build's set, loading it if no other run has. */
int set_open_own(enum backend_kind kind, struct program_set *set, struct error *error);

/* Whether a run has loaded programs of that kind, of whichever build. */
bool set_is_loaded(enum backend_kind kind);

/* Opens the set, of whichever build, that has a slot for the run. Returns the slot. */
int set_open_holding(const char *run_id, struct program_set *set, struct error *error);

/* Whether this build can read the maps of the set that is pinned in `folder`. */
bool set_has_our_layout(const char *folder);

/* Appends a `struct member` for each thread that any run of that set covers. */
int set_read_members(const char *folder, struct buffer *out);

/* Whether it has a run other than `except`, which may be NULL. */
bool set_is_in_use(const struct program_set *set, const struct run *except);

/* Unpins the set if no run is left in it. */
int set_remove_if_idle(const struct program_set *set, struct error *error);

void set_close(struct program_set *set);
