// SPDX-License-Identifier: Apache-2.0
/* The effective policy: a file and all it extends, with variables and links resolved. */
#pragma once

#include <jansson.h>

#include "automaton.h"
#include "base/array.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

/* What relative paths, `~` and variables stand for. All absolute and free of symlinks. */
struct policy_context {
	const char *workspace;
	const char *home;
	const char *tmpdir;

	/* If set, opens policy files for the loader, in place of document_open(). */
	int (*open)(void *opener, const char *path, bool named, char **real);
	void *opener;
};

enum budget {
	BUDGET_WALL, /* nanoseconds */
	BUDGET_EXECS,
	BUDGET_PROCESSES,
	BUDGET_MEMORY, /* bytes */
	BUDGET_CPU,    /* nanoseconds */
	BUDGET_SENT,   /* bytes */
	BUDGET_END
};

struct budget_rule {
	u64 limit;	    /* 0 if there is none */
	const char *origin; /* file:line */
	bool report;	    /* its file says `unenforceable: report` */
};

typedef ARRAY(char *) string_list;

void strings_free(string_list *strings);

struct policy_settings {
	bool observe;
	bool nested_sandboxes;
	bool nested_report; /* the file that allows those says `unenforceable: report` */
	bool deny_on_loss;
	struct budget_rule budgets[BUDGET_END];
	string_list keep_env; /* names, as fnmatch() patterns */
	string_list redact;
	string_list files;    /* the real paths of the policy files that were read */
	string_list absent;   /* paths that a user's file allows and that do not exist */
	string_list warnings; /* "file:line: ..." for each rule that does less than it seems to */
};

struct policy;

/* `name` is a preset or a file. Errors read "file:line:column: cause". */
int policy_load(const char *name, const struct policy_context *context, struct policy **out,
		struct error *error);

/* The same for YAML that is not in a file. `name` is for messages and origins. */
int policy_load_text(const char *name, struct text source, const struct policy_context *context,
		     struct policy **out, struct error *error);

void policy_free(struct policy *policy);
DEFINE_AUTO(struct policy, policy_free)

/* Flags may change these before the policy is compiled or described. */
struct policy_settings *policy_settings(struct policy *policy);

const char *budget_name(enum budget budget);

enum guard_kind {
	PROTECT_CONTENT, /* no access at all */
	PROTECT_CHANGES, /* no write */
};

/* Adds a rule with EFFECT_GUARD and REASON_GUARD for a literal path and all beneath it. */
void policy_protect(struct policy *policy, const char *path, enum guard_kind kind);

/* The same for connecting to one TCP endpoint. */
void policy_protect_endpoint(struct policy *policy, const u8 address[16], u16 port);

/* Adds an exec allow for the programs that `glob` matches. */
void policy_allow_program(struct policy *policy, const char *glob, const char *origin);

/* Gives `to` the rules for `from` and what is in it. `from` loses its allows, and no restriction.
 */
void policy_move(struct policy *policy, const char *from, const char *to);

/* "file:line", or reason_name(), for the rule in a rank. Valid as long as the policy. */
const char *policy_rule_origin(const struct policy *policy, u32 rule);

/* One more than the highest rule number. */
u32 policy_rule_end(const struct policy *policy);

/* Every setting and every expanded rule with its origin: what a run folder keeps. */
json_t *policy_to_json(const struct policy *policy);

/* The automaton of automaton.h. `size` is one of the TABLE_CELLS sizes. */
struct table {
	u32 *cells;
	u32 size;
};

int policy_compile(const struct policy *policy, struct table *out, struct error *error);
void table_free(struct table *table);
