// SPDX-License-Identifier: Apache-2.0
/* What the steps of learn_policy() share. */
#pragma once

#include "author/hazard.h"
#include "author/replay.h"

struct learner {
	const struct recording *recording;
	struct draft *draft;
	struct error *error;
	struct hazards hazards;
	struct rulebook book;
	bool inexact; /* Landlock cannot express some rule of the draft's own */
};

void learner_free(struct learner *learner);

/* No folder is proposed above what the run may not have, nor above a credential that it used. */
void learner_find_hazards(struct learner *learner);

/* Loads the draft as it now stands into `book`. */
int learner_reload(struct learner *learner);

/* Why no rule is proposed for an attempt, or NULL. */
const char *learner_objection(const struct learner *learner, const struct attempt *attempt);

/* Whether an allow rule is all that this attempt lacks, and may have. */
bool learner_wants(const struct learner *learner, const struct attempt *attempt);

/* The steps that have a file of their own. */
int learn_presets(struct learner *learner);
int learn_network(struct learner *learner);
void learn_notes(struct learner *learner);
