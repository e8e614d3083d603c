// SPDX-License-Identifier: Apache-2.0
/* What an agent says that it did, from any of the forms in docs/claims.md. None of it is trusted.
 */
#pragma once

#include <jansson.h>

#include "base/array.h"
#include "base/error.h"
#include "history/map.h"
#include "types.h"

#define TRANSCRIPT_BYTES_MAX (1 << 30)
#define CALLS_MAX 20000

/* In place of an exit code. */
#define EXIT_UNSTATED (-1)
#define EXIT_FAILED (-2) /* anything but 0 */

enum call_kind {
	CALL_WITHDRAWN, /* declined or failed, and so no claim */
	CALL_COMMAND,
	CALL_CREATE,
	CALL_EDIT,
	CALL_DELETE,
	CALL_UNREADABLE, /* `text` says why */
};

struct call {
	enum call_kind kind;
	const char *file;
	size_t line;
	struct text text;   /* a command for a shell, or a path; empty if there are `words` */
	struct text words;  /* a program and its arguments, each with its NUL */
	struct text folder; /* where a relative path starts; empty for the workspace */
	u64 from;	    /* when; 0 if that is not said */
	u64 to;
	int exit_code;
	bool unanswered;    /* the transcript stops before its result */
	struct text sha256; /* of all that a new file holds, if that is said */
};

/* All zeros is an empty one. */
struct transcript {
	const char *format; /* of the first file that had a known one */
	ARRAY(struct call) calls;
	struct map ids; /* by the agent's name for a call, 1 + its position */
	struct map times;
	struct map pool;

	/* Of the file being read. */
	const char *file;
	const struct transcript_form *form; /* of its first row that had a known one */
	size_t line;
	struct text folder;
};

/* Adds a file's calls. `file` must outlive the transcript. Errors read "file:line: cause". */
int transcript_add(struct transcript *transcript, const char *file, struct text source,
		   struct error *error);
void transcript_free(struct transcript *transcript);

/* As json_loadb(), but takes what JavaScript writes and Jansson refuses. `line` is not empty. */
json_t *parse_agents_json(struct text line, json_error_t *problem);

/* The rest is for the readers of each form. A call is valid until the next one is made. */
struct call *call_new(struct transcript *transcript, enum call_kind kind);

/* The call of that id, if there is one yet. An empty id has none. */
struct call *call_named(struct transcript *transcript, struct text id);
void call_name_last(struct transcript *transcript, struct text id);

/* A string member, kept for as long as the transcript; empty for anything else. */
struct text kept_member(struct transcript *transcript, const json_t *object, const char *key);

/* `why` must outlive the transcript. */
void call_set_unreadable(struct call *call, const char *why);

/* Takes a list of words, or a string for a shell. Makes the call unreadable if it is neither. */
void call_set_command(struct transcript *transcript, struct call *call, const json_t *command);
void call_set_words(struct transcript *transcript, struct call *call, struct text words);
void call_set_path(struct call *call, struct text path);
void call_set_content(struct transcript *transcript, struct call *call, const json_t *content);

/* Sets the code if `value` is a whole number; a negative one stands for any failure. */
bool call_set_exit(struct call *call, const json_t *value);

struct transcript_form {
	const char *name;
	bool (*recognises)(const json_t *row);
	int (*read_row)(struct transcript *transcript, const json_t *row, struct error *error);
};

/* Whether a row has a key that says, in the plain form, what was done. */
bool has_plain_deed(const json_t *row);

extern const struct transcript_form claude_form, rollout_form, codex_exec_form, plain_form;
