// SPDX-License-Identifier: Apache-2.0
/* The rules of an effective policy, for the code that builds, compiles or describes them. */
#pragma once

#include "policy/hostname.h"
#include "policy/policy.h"

enum rule_kind {
	RULE_READ,
	RULE_WRITE,
	RULE_READ_ONLY,
	RULE_DENY,
	RULE_HIDE,
	RULE_REPOSITORY,
	RULE_EXEC_ALLOW,
	RULE_EXEC_DENY,
	RULE_CONNECT_ALLOW,
	RULE_CONNECT_DENY,
	RULE_LISTEN,
	RULE_CONNECT_OWN,
	RULE_GUARD_CONTENT,
	RULE_GUARD_CHANGES,
	RULE_GUARD_ENDPOINT,
	RULE_GUARD_PORT,
	RULE_SWITCHABLE, /* added as a run starts, for read-only files that differ between branches
			  */
	RULE_PROGRAM,	 /* no policy has one: it picks programs out, apart from any RULE_READ */
	RULE_KIND_END
};

#define ACCESS_BIT(access) (1U << (access))

struct rule_meaning {
	const char *name; /* the list that such a rule is written in */
	enum effect effect;
	u32 accesses; /* ACCESS_BIT()s */
};

extern const struct rule_meaning rule_meanings[RULE_KIND_END];

struct pattern {
	char *glob; /* see glob.h; absolute, or an abstract socket's "@name" */
	char *via;  /* the symlink that leads here from the pattern before; NULL if as written */
	bool recursive; /* it also covers all that lies beneath a match */
};

typedef ARRAY(struct pattern) pattern_list;

/* One item of a list in a policy file. It has either paths, or endpoints and hosts. */
struct rule {
	enum rule_kind kind;
	char *origin; /* file:line; NULL for a guard */
	size_t line;
	size_t column;
	bool report; /* its file says `unenforceable: report` */
	bool preset;
	pattern_list paths;
	pattern_list excepts;
	string_list args;
	ARRAY(struct endpoint) endpoints;
	ARRAY(struct host) hosts;
	pattern_list programs; /* if there are any, the rule is for these and their descendants */
	bool private;	       /* its hosts may have private addresses */
};

/* A rule's number in a rank is FIRST_RULE plus its index. */
typedef ARRAY(struct rule) rule_list;

struct policy {
	struct policy_settings settings;
	rule_list rules;
	string_list budget_origins;
	pattern_list lifted; /* files.except, from every file */
};

/* Whether the rule takes access away. */
static inline bool rule_restricts(const struct rule *rule)
{
	return rule_meanings[rule->kind].effect >= EFFECT_READ_ONLY;
}

/* Whether it sets ACCESS_CONDITION, and so neither grants nor refuses by a path alone. */
static inline bool rule_is_conditional(const struct rule *rule)
{
	return rule->kind == RULE_HIDE || rule->kind == RULE_REPOSITORY ||
	       rule->kind == RULE_SWITCHABLE;
}

/* Whether a change that it could not refuse is taken back afterwards. */
static inline bool rule_is_reversible(const struct rule *rule)
{
	return rule->kind == RULE_READ_ONLY && rule->preset && rule->report;
}

/* The rule that a rank names, or NULL if it names a reason. */
const struct rule *policy_rule_of(const struct policy *policy, u32 rank);

/* Takes what files.except names out of the presets' rules. */
void policy_lift(struct policy *policy);

/* Whether some path could match both, as far as their leading names tell. */
bool patterns_may_overlap(const struct pattern *first, const struct pattern *second);

void pattern_free(struct pattern *pattern);
void patterns_free(pattern_list *patterns);
void rule_free(struct rule *rule);
void rules_free(rule_list *rules);

/* What policy_compile() does, for any list of rules. */
int rules_compile(const rule_list *rules, struct table *out, struct error *error);
