// SPDX-License-Identifier: Apache-2.0
/* One item of a task's `expect`: how it is read, and how it is told. */
#pragma once

#include "claims/task.h"

struct node;

/* Appends the item to the task; a list under `changed` or `connected` gives one for each entry. */
int expectation_read(const struct node *map, const struct policy_context *context,
		     struct task *task, struct error *error);

/* The key that starts such an expectation. */
const char *expectation_name(enum expectation_kind kind);

/* Writes an expectation in words. Escapes nothing. */
void add_expectation(struct buffer *out, const struct expectation *expectation);
