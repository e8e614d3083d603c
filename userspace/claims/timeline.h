// SPDX-License-Identifier: Apache-2.0
/*
 * A run as claims need it: its history, and with that what the net effect leaves out, which is who
 * did what and in which order. The events of independent checks come last, and are kept apart.
 */
#pragma once

#include <stdint.h>

#include "history/changes.h"
#include "history/history.h"

#define NEVER (~0ULL)

/* More about the command of the same number in the history. */
struct launch {
	u64 time;
	u64 check; /* the first event of the check that it is part of, or 0 */
	struct text typed;
	bool written;	  /* by then the run had put the program or its interpreter there */
	bool name_made;	  /* or had given something the name that was typed */
	bool links_moved; /* or had made any symlink or mount, so that a name may lead anywhere */
};

/* An event that changed a file or a name, or may have. */
struct mutation {
	u64 seq;
	u64 time;
	enum op op;
	struct text path;
	struct text to;
	u32 command; /* what its process was running; 0 if that is not known */
	bool certain;
	bool folder;
	bool exchange; /* of two names, and the record does not say whether `to` was a folder */
};

/* The first time that a command read a file which the run had changed. */
struct reuse {
	u64 seq;
	u64 time;
	struct text path;
	u32 command;
};

struct timeline {
	struct history *history;
	json_t *facts; /* the merged notes, with a verdict */
	u64 started;
	u64 ended;
	u64 first_gap;	   /* before which nothing is missing, or NEVER */
	const char *hole;  /* why the record is not complete, or NULL */
	size_t list_bytes; /* how much a claim's list of paths may hold */

	ARRAY(struct launch) launches;
	u32 agent_commands; /* those with higher numbers are the checks' */
	ARRAY(struct mutation) mutations;
	ARRAY(struct reuse) reuses;
	change_list changes;
	struct map connections;	     /* struct tally; unlike the history's, the agent's alone */
	struct map reads;	     /* by path, the u64 seq of the first */
	struct map reads_by_command; /* the checks' reads, and those in `reuses` */
	struct map before;	     /* struct digest, taken before the start */
	struct map unclosed;	     /* by path, an s64 count of descriptors open for writing */

	struct map check_changes; /* by path, the first seq at which a check changed it in place */
	struct map check_moves;	  /* the same for the names of folders that a check moved */
	struct map check_makes;	  /* by check and path, the first seq at which that made it anew */

	u64 check; /* the first event of the latest */
	struct map processes;
	struct map made_names;
	bool links_moved;
	struct map pool;
	struct buffer key;
};

/* Takes in all of the reader's events. `out` must be freed either way. */
int timeline_read(struct timeline *out, struct reader *reader, struct error *error);
void timeline_free(struct timeline *timeline);

/* The same in steps. */
void timeline_start(struct timeline *timeline, const json_t *notes);
void timeline_add(struct timeline *timeline, const struct event *event);
void timeline_finish(struct timeline *timeline);

static inline const struct execution *command_at(const struct timeline *timeline, u32 number)
{
	return &timeline->history->commands.list.items[number - 1];
}

static inline const struct launch *launch_at(const struct timeline *timeline, u32 number)
{
	return &timeline->launches.items[number - 1];
}

/* The seq of the command's exit, or NEVER. */
u64 command_end(const struct timeline *timeline, u32 number);

/* Whether the command is `top`, or was started by it at any depth. */
bool command_under(const struct timeline *timeline, u32 number, u32 top);

/* For a command of a check. */
bool check_has_read(struct timeline *timeline, u32 number, struct text path);

/* Why a change may be missing from the record, or NULL. */
const char *unseen_changes(const struct timeline *timeline);

/* The digest that was taken at the end, or NULL. */
const struct digest *digest_at_end(const struct timeline *timeline, struct text path);

/* What is known of the content's net change. Only digests can show a rewrite to be one. */
enum content net_content(const struct timeline *timeline, const struct change *change);

/* An absolute path without `.`, `..` or extra slashes. It lasts as long as the timeline. */
struct text absolute_path(struct timeline *timeline, struct text folder, struct text path);

/* Short forms for a reason, which last as long as the timeline. Neither escapes anything. */
const char *told_path(struct timeline *timeline, struct text path);
const char *told_command(struct timeline *timeline, u32 number);

/* Nanoseconds since the epoch from an RFC 3339 string, or 0. */
u64 time_of(const json_t *value);
