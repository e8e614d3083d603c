// SPDX-License-Identifier: Apache-2.0
/* One statement about a run, and what the record makes of it. */
#pragma once

#include "base/escape.h"
#include "types.h"

/* From the least to the most weighty: of several, the highest stands. */
enum result {
	CONFIRMED,
	UNKNOWN,
	CONTRADICTED,
};

/* It is unknown until something is decided. */
struct claim {
	json_t *json;
	enum result result;
	struct buffer reason;
};

struct claim claim_start(const char *kind, size_t line, struct text statement);

/* Sets the result, and replaces the reason. */
void claim_decide(struct claim *claim, enum result result, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* For what was not found: a contradiction, unless `hole` says why the record may lack it. */
void claim_absent(struct claim *claim, const char *hole, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Adds an event that shows it. Only the first few are kept, and 0 and NEVER are none. */
void claim_cite(struct claim *claim, u64 seq);

/* Returns the object that docs/claims.md describes, and frees the rest. */
json_t *claim_finish(struct claim *claim);

const char *claim_result_name(enum result result);

/* Names, of which a list keeps only so many bytes. All zeros but `room` is an empty one. */
struct name_list {
	size_t room;
	size_t count;
	struct buffer kept;
};

void name_list_add(struct name_list *list, const char *name);
void name_list_free(struct name_list *list);

/* Sets `key` to the names kept, and `key`_count to how many there are. */
void name_list_set(const struct name_list *list, json_t *object, const char *key);

/* Writes the first few names, and how many more there are. */
void add_name_list(struct buffer *out, const struct name_list *list);
