// SPDX-License-Identifier: Apache-2.0
/*
 * A rule in force: its standing run in the kernel (see selection.h), and what is needed to open a
 * log for that run or a copy of it. That is also kept in a file, for the next daemon.
 */
#pragma once

#include "record/session_state.h"

struct standing {
	struct backend *slot;
	u32 handle;
	struct run_plan plan; /* each of its runs starts with a copy */
	struct user user;
	char *identity; /* what cannot change in a live run; a rule that differs is another rule */
	bool by_cgroup;
	json_t *editions[2]; /* {file, note} of its policy, by the parity of the generation */
	struct table table;  /* empty until a config has been applied */
	bool wanted;
};

void standing_free(struct standing *standing);
DEFINE_AUTO(struct standing, standing_free)

/* Whether a run with that table has it from the rule, and not from a reload of its own. */
bool standing_has_table(const struct standing *standing, u32 table);

/* The edition that such a table was compiled from. */
const json_t *standing_edition(const struct standing *standing, u32 table);

/* The "name" or the "sha256" of its policy. */
const char *edition_says(const json_t *edition, const char *key);

int standing_save(const struct standing *standing, struct error *error);

/* NULL if that slot of `home`'s holds no rule. */
struct standing *standing_restore(const struct backend *home, u32 slot);

void standing_forget(const struct standing *standing);
