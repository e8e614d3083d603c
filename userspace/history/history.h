// SPDX-License-Identifier: Apache-2.0
/*
 * What a run's events add up to: its processes, the net change to files, its connections and its
 * denials. Memory follows the number of distinct things, not the number of events.
 */
#pragma once

#include "evidence/reader.h"
#include "history/commands.h"
#include "history/files.h"
#include "history/paths.h"
#include "history/protection.h"

struct counts {
	u64 events;
	u64 recorded; /* those that the kernel counts as attempted: not gap, digest or policy */
	u64 lost;
	u64 gaps;
	u64 redacted;
	u64 unknown_results;
	u64 unrefused_guards; /* attempts on sworn itself that nothing refused */
	u64 reads;
	u64 missing; /* attempts on names that do not exist */
};

struct history {
	struct places places;
	struct protection_facts protection;
	struct counts counts;
	u64 first_time; /* of a recorded event */
	u64 last_time;
	u32 last_process; /* the highest number that any has */
	u64 checks_from;  /* the first event of a task's independent checks, or 0 */
	struct files files;
	struct commands commands;

	/* Maps of struct tally. */
	struct map denials;
	struct map connections;
	struct map lookups;
	struct map proxied;  /* requests that a client made of a proxy */
	struct map accepted; /* by the peer's address and the listener's port */
	struct map listeners;
	struct map secret_reads;
	struct map hidden_reads;      /* of masks, by path */
	struct map missed_in_private; /* the first of the names that its own /tmp lacked, by path */
	struct map own_programs;      /* files that the run wrote and then ran */
	struct map permission_errors; /* refused by ordinary permissions, not by a policy */

	/* What the latest event added to `secret_reads` and `own_programs`. */
	bool read_secret;
	struct text own_program;

	struct map pool;
	struct buffer key;
};

/* What a check does is on the record as the run's, but its changes are not the run's work. */
static inline bool is_of_check(const struct history *history, u64 seq)
{
	return history->checks_from && seq >= history->checks_from;
}

struct history *history_new(void);
void history_free(struct history *history);
DEFINE_AUTO(struct history, history_free)

/* Takes the workspace and the private temp folder from the log's notes. Call it before adding. */
void history_take_notes(struct history *history, const json_t *notes);

/* Adds the log's next event. Keeps no pointer into it. */
void history_add(struct history *history, const struct event *event);

/* Takes the reader's notes, and adds all the events that it has left. */
int history_read(struct history *history, struct reader *reader, struct error *error);

/*
 * Appends, each with its NUL, the paths that need a digest: those that changed and should be
 * regular files at the end. One that the run only renamed, linked or changed the metadata of may
 * turn out to be something else.
 */
void history_changed_files(const struct history *history, struct buffer *list);

/* Whether a listen event opened the run to others. */
bool starts_listening(const struct event *event);

/* Whether a connect is only part of a look-up: to the resolver, to glibc's cache, or for a route.
 */
bool is_for_lookups(const struct event *event);
