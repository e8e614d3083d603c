// SPDX-License-Identifier: Apache-2.0
/* What the notes under `protection` mean for a run's events. history/receipt.h has their shape. */
#pragma once

#include <jansson.h>

#include "evidence/event.h"
#include "history/map.h"

/* Sets of paths, and of rules. */
struct protection_facts {
	struct map private_folders;
	struct map shared;
	struct map as_committed;
	struct map reversible;
	struct map taken_back; /* and the folders that lead to those */
};

void protection_facts_take(struct protection_facts *out, const json_t *facts);
void protection_facts_free(struct protection_facts *facts);

/* Whether the path is in a folder that the run has of its own, and is not the real one. */
bool is_in_private_folder(const struct protection_facts *facts, struct text path);

/* Whether an attempt that broke a rule was undone, so that nothing of it is left in force. */
bool was_taken_back(const struct protection_facts *facts, const struct event *event);
