// SPDX-License-Identifier: Apache-2.0
/*
 * What is settled about a run before anything is made for it. It is kept in the live file, so that
 * another process can take the run over, or clean up after it.
 */
#pragma once

#include "host/user.h"
#include "record/facts.h"

/* An adopted run has no temp folder of its own, so ${TMPDIR} stands for a name out of reach. */
#define NO_TMPDIR "/run/sworn/no-tmpdir"

struct run_plan {
	char *id;
	char *folder;
	char *state;
	char *workspace;
	char *tmpdir;	/* only a name, for an adopted run */
	char *cgroup;	/* made for the run; NULL for an adopted one */
	char *watched;	/* the cgroup that it covers, if it is such a run */
	char *selector; /* the daemon's, as written, if it is the daemon's run */
	char *program;	/* the glob of an `exe` selector, which every policy of the run allows */
	char *config;	/* the daemon's file */
	char *target;	/* what an adopted run covers, in words */
	char *home;
	char *digest;	/* of the effective policy in force */
	char *settings; /* ruling_settings() of its policy */

	u64 watched_id;
	u64 boot_time; /* the wall clock less CLOCK_BOOTTIME, at the start */
	u64 wall_limit;
	u64 cpu_limit;
	u64 uid;     /* of the run's user */
	u64 invoker; /* who may read the folder */
	u64 owner;   /* an ordinary user who may control the run, or 0 */
	u64 stored_policies;
	u64 changes; /* reloads and grants so far */

	bool adopted;
	bool ambient;	     /* it covers a user or the host */
	bool foreign_root;   /* its paths are as another root, such as a container's, sees them */
	bool outlasts_empty; /* it goes on when it has no process */
	bool limits_memory;

	string_list rules[2]; /* each rule's origin, by the parity of the table's generation */
	string_list redactions;
	string_list environment;
};

json_t *plan_to_json(const struct run_plan *plan);

/* Replaces the plan. -ENODATA if `facts` has none. */
int plan_from_json(const json_t *facts, struct run_plan *plan, struct user *user,
		   struct error *error);

/* Fills in an empty plan and its user. */
void plan_copy(const struct run_plan *from, struct run_plan *plan, struct user *user);
void plan_free(struct run_plan *plan);

/* Takes a policy's origins and patterns, for the generation of the table that it will have. */
void plan_take_policy(struct run_plan *plan, struct policy *policy, u32 generation);
void plan_take_rules(struct run_plan *plan, const string_list *origins,
		     const string_list *redactions, u32 generation);

/* Appends the origin of each rule, from FIRST_RULE on. */
void add_origins(string_list *out, struct policy *policy);

void plan_take_limits(struct run_plan *plan, const struct policy_settings *settings);
