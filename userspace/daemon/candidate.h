// SPDX-License-Identifier: Apache-2.0
/* A rule of a config that is not yet in force: its policy loaded, compiled and proved. */
#pragma once

#include "daemon/state.h"

struct candidate {
	const struct host_rule *rule;
	struct run_plan plan;
	struct user user;
	struct ruling ruling;
	char *identity;
	json_t *edition;

	struct standing *standing; /* the one that it continues, or the new one */
	bool is_new;
	bool held; /* the rule keeps its old policy, for a run that cannot log the change */
	u32 table; /* in the kernel */
};

int candidate_load(const struct daemon *daemon, const struct host_config *config,
		   const struct host_rule *rule, struct candidate *out, struct error *error);

/* Runs the probes under its policy, and fills in the edition. */
int candidate_prove(const struct daemon *daemon, const struct host_config *config,
		    struct candidate *candidate, struct error *error);

/* Whether the run in that slot, which is its standing's or a copy of that, has its policy. */
bool candidate_is_policy_of(const struct daemon *daemon, const struct candidate *candidate,
			    u32 slot);

void candidate_free(struct candidate *candidate);
