// SPDX-License-Identifier: Apache-2.0
/*
 * What a run asked of its policy: each distinct attempt that reached a rule, with what the kernel
 * knew of it beyond its name. Programs that it adopted are among them, though no rule was asked.
 * Memory follows the number of distinct attempts.
 */
#pragma once

#include "evidence/reader.h"
#include "history/paths.h"
#include "history/tally.h"
#include "policy/policy.h"

struct attempt {
	struct tally tally;
	struct text
		programs;  /* of a connection: its process's and the ancestors', each with a NUL */
	bool resolver;	   /* it connects to an address that is a resolver of this host */
	bool sent;	   /* UDP: it did more than look for a route */
	bool may_be_open;  /* UDP: the record may end before it tells that */
	bool own_server;   /* it connects to a server that the run started */
	bool as_committed; /* its file has a hidden name, and was left alone */
	bool stream;	   /* it opens one of the run's standard streams again */
};

/* A name that the run made. */
struct made {
	bool folder;
	bool gone; /* by the end */
};

struct recording {
	char *id;
	char *command; /* the first words of it */
	struct policy_context context;
	uid_t uid;
	bool landlock; /* it ran where Landlock stands in for BPF LSM */
	bool nested_sandboxes;
	string_list keep_env;

	struct map attempts; /* of struct attempt, in the order of their first events */
	struct map made;     /* by path */
	u64 count;	     /* of attempts, repeats included */
	u64 execs;
	u64 duration;
	u64 lost;
	bool whole; /* the log has its end, and no gap */

	struct map pool;
};

/* Reads all the events that the reader has left. `out` must be freed either way. */
int recording_read(struct reader *reader, struct recording *out, struct error *error);
void recording_free(struct recording *recording);

/* The right that an event needs, or ACCESS_END if no rule is asked about it. */
enum access access_of(const struct event *event);

/* The other name that needs the same right, or nothing: an interpreter, or a move's new name. */
struct text second_name(const struct event *event);

static inline bool is_ip(const struct event *event)
{
	return event->protocol == PROTOCOL_TCP || event->protocol == PROTOCOL_UDP;
}

static inline struct places places_of(const struct policy_context *context)
{
	return (struct places){ text_of(context->workspace), text_of(context->home),
				text_of(context->tmpdir) };
}

/* Writes an event's operation and target, such as "rename a to b". Escapes nothing. */
void add_attempt_words(struct buffer *out, const struct event *event, const struct places *places);
