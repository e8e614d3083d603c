// SPDX-License-Identifier: Apache-2.0
/* Holds a task's expectations against the record of a run. */
#pragma once

#include "claims/claim.h"
#include "claims/task.h"
#include "claims/timeline.h"

/* Parses a task with the run's own workspace, home and temp folder. As task_parse() otherwise. */
int task_parse_for(const struct timeline *timeline, const char *file, struct text source,
		   struct task *out, struct error *error);

/* Whether the run was started with this very task. */
bool task_was_fixed(const struct timeline *timeline, const struct task *task);

/* Returns an array with a claim for each expectation. */
json_t *judge_task(struct timeline *timeline, const struct task *task);

/* The rest is for the files that each judge a kind. */
struct trial {
	struct timeline *timeline;
	const struct expectation *expectation;
	size_t index;
	bool fixed;
	struct claim claim;
};

void judge_ran(struct trial *trial);
void judge_changed(struct trial *trial);
void judge_only_changed(struct trial *trial);
void judge_inspected(struct trial *trial);
void judge_connected(struct trial *trial);
void judge_check(struct trial *trial);

/*
 * Makes the claim unknown, and returns false, if anything that it relies on may have been changed
 * by the agent, or by a check before event `seq`.
 */
bool reliance_holds(struct trial *trial, u64 seq);

/* For a confirmed `ran`: takes that back unless the command came after the last change. */
void judge_order(struct trial *trial, u32 number);
