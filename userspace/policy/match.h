// SPDX-License-Identifier: Apache-2.0
/*
 * Runs a compiled table in userspace, as the kernel programs do. Paths are absolute and resolved.
 * Each function returns the ranks by `enum access`; a rank of 0 means that no rule matched.
 */
#pragma once

#include "base/text.h"
#include "policy/policy.h"

/* A hidden path ranks as denied. */
struct match match_path(const struct table *table, struct text path);

/* As the other rules have it: for a folder, and for a file that the run made. */
struct match match_unhidden(const struct table *table, struct text path);

static inline bool match_hides(struct match match)
{
	return RANK_EFFECT(match.ranks[ACCESS_CONDITION]) == CONDITION_HIDDEN;
}

/* The ranks that hold for everything beneath a folder, and its ACCESS_FENCE. */
struct match match_beneath(const struct table *table, struct text folder);

/* Whether any rule matches, or could match, a path beneath the folder. */
bool match_goes_beneath(const struct table *table, struct text folder);

/* `argv` has every argument from argv[0] on, each with its NUL. */
struct match match_exec(const struct table *table, struct text path, struct text argv);

struct match match_endpoint(const struct table *table, enum protocol protocol, const u8 address[16],
			    u16 port);

/* `name` is in lower case. A private address has its rank under ACCESS_PRIVATE. */
struct match match_host(const struct table *table, struct text name, enum protocol protocol,
			u16 port);

/* Whether the resolver may be asked about a name, under ACCESS_CONNECT. */
struct match match_question(const struct table *table, struct text name);

/* Whether some rule allows some name, so that the resolver can be reached. */
bool match_any_host(const struct table *table);

/* Goes on from match_endpoint() or match_host(), for the rules that name programs. */
struct match match_program(const struct table *table, struct match match, struct text path);

/* `name` is a socket's path, or "@" and an abstract name, which may hold NULs. */
struct match match_unix(const struct table *table, struct text name);

/* Whether a rank allows the access outright; EFFECT_ALLOW_OWN does not. */
static inline bool rank_allows(u32 rank)
{
	return RANK_EFFECT(rank) == EFFECT_ALLOW;
}

/* A bit for each access that the ranks of a path allow. */
static inline u32 match_allowed(struct match match)
{
	u32 accesses = 0;

	for (int access = 0; access <= ACCESS_CONNECT; access++)
		accesses |= rank_allows(match.ranks[access]) ? 1U << access : 0;
	return accesses;
}

/* Stands for any name in a folder that no rule singles out. */
#define ANY_NAME "\1"

/* The rule that decides, for policy_rule_origin(). */
static inline u32 rank_rule(u32 rank)
{
	return rank ? RANK_RULE(rank) : REASON_DEFAULT;
}
