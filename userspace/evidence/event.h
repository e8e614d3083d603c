// SPDX-License-Identifier: Apache-2.0
/* An event as the log keeps it. Fields that do not apply are zero or empty. */
#pragma once

#include "base/text.h"
#include "types.h"
#include "vocabulary.h"

#define SHA256_BYTES 32

struct actor {
	u32 pid;
	u32 process; /* unique within the run, unlike a pid; 0 for sworn's own events */
	u32 parent;  /* the `process` that forked it; 0 if that one is outside the run */
	u32 uid;
	struct text exe; /* for an exec, the program that called it; empty if not known */
};

/* The ":LINE" that ends a rule's name. */
struct rule_line {
	u32 number;
	u32 size;
};

struct event {
	u64 seq;  /* from 1 */
	u64 time; /* since the epoch; never less than the previous event's */
	enum op op;
	enum action action;
	enum verdict verdict;
	s32 result;
	u32 flags;	    /* of enum event_flag */
	struct actor actor; /* for a fork, the child; for a close, who opened the file */
	struct text rule;
	struct rule_line rule_line; /* only for the writer: rule_line_of(rule), or else zeros */
	struct text path;	    /* absolute, but for "pipe:[N]", "memfd:NAME" and "@ABSTRACT" */
	struct text to;

	/* Reads, which are most events, have none of the following. */
	struct text denied_by; /* the id of another run that refused */
	struct text argv;      /* each argument with its NUL */
	struct text cwd;
	struct text typed;
	struct text interpreter;
	struct text host;
	struct text detail; /* guard: the capability, socket family or filesystem; gap: the cause */
	struct text sha256; /* digest: SHA256_BYTES raw bytes, if `result` is 0 */
	u32 exit_code;	    /* exit, unless `signal` is set */
	u32 signal;
	u32 target; /* signal, guard: the pid aimed at */
	enum protocol protocol;
	u8 address[16]; /* IPv4 as ::ffff:a.b.c.d */
	u16 port;
	u64 count; /* gap */

	u64 connection;	       /* the `seq` of the connect or accept that this follows from */
	struct text addresses; /* dns answer: 16 bytes each, as `address` */
	u32 ttl;	       /* dns answer, in seconds */
	u16 local_port; /* of an accepted connection, whose `address` and `port` are the peer's */
	u64 sent;	/* disconnect, as are the next two */
	u64 received;
	u64 duration;
};

const char *op_name(enum op op);
const char *action_name(enum action action);
const char *verdict_name(enum verdict verdict);
const char *protocol_name(enum protocol protocol);

/* "ok", "unknown" or an errno name. */
const char *result_name(s32 result);

/* Writes an address without its port; a mapped one as IPv4. */
void add_address(struct buffer *out, const u8 address[16]);

/* Whether this run's policy or another's refused it. */
static inline bool event_refused(const struct event *event)
{
	return event->verdict == VERDICT_DENY || event->denied_by.size;
}

/* Whether a policy denied it, or would have. */
static inline bool event_objected_to(const struct event *event)
{
	return event_refused(event) || event->verdict == VERDICT_WOULD_DENY;
}

/* Writes each of an answer's addresses, with a separator between them. */
void add_addresses(struct buffer *out, struct text addresses, const char *separator);
