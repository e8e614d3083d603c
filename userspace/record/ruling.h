// SPDX-License-Identifier: Apache-2.0
/* A run's policy: loaded for its user and its view of the files, made to protect sworn, compiled.
 */
#pragma once

#include "policy/resolver.h"
#include "record/plan.h"

struct ruling {
	char *name; /* NULL if the run has no policy */
	struct policy *policy;
	struct resolver resolver;
	struct table table;
	char *file;	 /* the effective policy, as the run folder keeps it */
	char digest[65]; /* of that, in hex */
};

struct ruling_source {
	const char *name; /* a preset or a file; NULL for no policy */
	const char *text; /* in place of the file's content, or NULL */
	int root;	  /* the folder that the run sees as /, or -1 for ours */
	int channel;	  /* to a client that opens the files, or -1 */
};

int ruling_load(const struct ruling_source *source, const struct run_plan *plan,
		const struct user *user, struct ruling *out, struct error *error);

/* Adds the rules that keep the run from sworn's own files, even inside its workspace. */
int ruling_add_guards(struct policy *policy, const struct run_plan *plan, struct error *error);

/* The same for a run that is about to get the policy. It also allows the selector's program. */
int ruling_protect(struct ruling *ruling, const struct run_plan *plan, struct error *error);

/* Fills in the file, the digest and, unless it has one, the table. */
int ruling_compile(struct ruling *ruling, struct error *error);

/* What a policy sets besides its rules and its mode, in words that are equal if those are. */
char *ruling_settings(const struct ruling *ruling);

void ruling_free(struct ruling *ruling);
