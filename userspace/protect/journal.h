// SPDX-License-Identifier: Apache-2.0
/*
 * What protecting a run's files must remember: what was there before the run, what was made for it,
 * and what was taken back. It is a set of records, each a kind and some strings, and is kept in
 * STATE/quarantine/ID so that `sworn recover` can finish the work even after a restart.
 */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"
#include "history/map.h"

#define RECORD_FIELDS_MAX 6

struct journal {
	struct map records;
	struct buffer unwritten;
	char *path; /* of its folder */
	int folder;
	int file;
};

#define JOURNAL_EMPTY                    \
	{                                \
		.folder = -1, .file = -1 \
	}

/* The fields of a record, from its kind on. */
#define RECORD(...) ((const char *const[RECORD_FIELDS_MAX + 1]){ __VA_ARGS__ })

/* Returns whether the record is new. */
bool journal_add(struct journal *journal, const char *const *record);
bool journal_has(const struct journal *journal, const char *const *record);

/* Adds the record as the newest, also if it was there. */
void journal_renew(struct journal *journal, const char *const *record);

struct journal_cursor {
	const void *entry;
	const char *fields[RECORD_FIELDS_MAX]; /* after the kind; "" past the last */
};

/* Moves a zeroed cursor to the next record of that kind, oldest first. */
bool journal_next(const struct journal *journal, const char *kind, struct journal_cursor *cursor);

#define journal_for_each(cursor, journal, kind) \
	for (struct journal_cursor cursor = { 0 }; journal_next(journal, kind, &(cursor));)

/* Makes its folder, which `reader` may pass through, and writes what was added so far. */
int journal_create(struct journal *journal, const char *state, const char *run_id, uid_t reader,
		   struct error *error);

/* -ENOENT if the run has none. Nothing is read until journal_load(). */
int journal_open(struct journal *journal, const char *state, const char *run_id);

/* With `repair`, a record that was cut short is removed, so that more can follow. */
int journal_load(struct journal *journal, bool repair);

int journal_flush(struct journal *journal);

/* Removes it, and its folder unless that holds something in quarantine. */
void journal_remove(struct journal *journal);
void journal_free(struct journal *journal);
