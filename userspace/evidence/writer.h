// SPDX-License-Identifier: Apache-2.0
/*
 * Writes a run folder. Events gather in an open block; sealing compresses it, chains it, signs it
 * and appends it, so that every block is a checkpoint.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/scope.h"
#include "evidence/event.h"

struct writer;
struct signing_key;

/* The files belong to root; `reader` alone gets to read them too. `dir` and `key` are borrowed. */
struct writer_options {
	int dir;
	uid_t reader;
	const char *run_id;
	const struct signing_key *key;
	size_t segment_bytes; /* past which a new segment starts; 0 for the most that is allowed */
	size_t rules;	      /* how many the policy has, which decides the format of a new log */
};

int writer_create(const struct writer_options *options, struct writer **out, struct error *error);

/*
 * Continues an unfinished log after its last whole block, cutting off a torn one. Gives the
 * `position` that the last block was sealed with. Refuses a log that is altered or closed.
 */
int writer_resume(const struct writer_options *options, struct writer **out, u64 *position,
		  struct error *error);

void writer_free(struct writer *writer);
DEFINE_AUTO(struct writer, writer_free)

/* Copies the event into the open block and returns its seq. A time that goes back is held level. */
u64 writer_append(struct writer *writer, const struct event *event);

/* Gives its result to an event appended with RESULT_UNKNOWN, even if its block is sealed. */
void writer_set_result(struct writer *writer, u64 seq, s32 result, struct text denied_by);

/* Adds facts about the run to the open block. history/receipt.h says what they hold. */
void writer_note(struct writer *writer, const json_t *note);

/* The head of the chain, as sealed so far. */
const u8 *writer_head(const struct writer *writer);

/* Whether the open block holds nothing. */
bool writer_empty(const struct writer *writer);

/* Whether the open block must be sealed before more is appended. */
bool writer_full(const struct writer *writer);

/*
 * Writes the open block, if it holds anything, with `position`: how far the source of events has
 * been read. Syncs in the background. On failure, such as a full disk, the log is as before and the
 * block stays open, to be tried again.
 */
int writer_seal(struct writer *writer, u64 position, struct error *error);

/* Stores another file in the folder, replacing one of that name, and binds it into the log. */
int writer_attach(struct writer *writer, const char *name, struct text content,
		  struct error *error);

/* Seals, writes the signed close that binds the log and all attached files, and syncs. */
int writer_close(struct writer *writer, struct error *error);
