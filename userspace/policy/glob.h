// SPDX-License-Identifier: Apache-2.0
/*
 * The syntax of path patterns. Once its braces are expanded a glob is a row of tokens. A path's
 * glob has a slash before each name and none at the end, so the root folder is the empty glob.
 */
#pragma once

#include "base/text.h"
#include "policy/policy.h"

/* The bytes that are listed or, if `negated`, all others. */
struct byte_set {
	u64 listed[4];
	bool negated;
};

static inline void byte_set_list(struct byte_set *set, u8 byte)
{
	set->listed[byte / 64] |= 1ULL << (byte % 64);
}

/* A `byte` past 255 stands for any that is not listed. */
static inline bool byte_set_has(const struct byte_set *set, u32 byte)
{
	return (byte < 256 && set->listed[byte / 64] >> (byte % 64) & 1) != set->negated;
}

enum token_kind {
	TOKEN_END,
	TOKEN_BYTE,
	TOKEN_CHARACTER, /* `?` or `[...]` */
	TOKEN_STAR,
	TOKEN_INVALID,
};

struct token {
	enum token_kind kind;
	u8 byte;
	struct byte_set set; /* of a character's first byte */
	const char *problem; /* why it is invalid, and the fix */
};

/* Takes the next token off `*glob`. `**` is two stars here; only a whole name of them is special.
 */
struct token glob_next(const char **glob);

/* Returns what is wrong with a glob, or NULL. */
const char *glob_problem(const char *glob);

/* Appends every alternative of the braces in `glob` to `out`. Returns what is wrong, or NULL. */
const char *glob_expand_braces(const char *glob, string_list *out);

/* Writes a glob that matches exactly `literal`. */
void glob_escape(struct buffer *out, const char *literal);

/* The glob for exactly this absolute path. The caller frees it. */
char *glob_of_path(const char *path);

bool glob_is_literal(const char *glob);

/* Whether it names its literal prefix or, being recursive, all that is in that. */
bool glob_is_whole_prefix(const char *glob, bool recursive);

/* Appends the files that a glob with a wildcard matches now, taking `**` for one name. */
void glob_find_matches(const char *pattern, string_list *out);

/* Writes the leading names that have no wildcard, unescaped, and returns the rest of the glob. */
const char *glob_literal_prefix(const char *glob, struct buffer *out);
