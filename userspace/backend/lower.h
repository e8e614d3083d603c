// SPDX-License-Identifier: Apache-2.0
/*
 * From a policy to a Landlock ruleset. Landlock only grants, and only to files and whole folders
 * that exist, so a rule with a glob has no exact form. One that takes part of a writable folder
 * away relies on the mounts of protect/.
 * Nothing is granted outside what an allow rule names, but for /proc; within that, each departure
 * from the policy is put down to its rule.
 */
#pragma once

#include "policy/rule.h"

struct departure {
	const char *reason; /* NULL if the rule is enforced as written */
	bool wider;	    /* something that the policy refuses is not refused */
	bool by_mount;	    /* some of it is left to the run's mounts */
};

struct lowered {
	int ruleset;
	struct departure *departures; /* one for each of the policy's rules */
};

int lower_policy(const struct policy *policy, const struct table *table, struct lowered *out,
		 struct error *error);
void lowered_free(struct lowered *lowered);
