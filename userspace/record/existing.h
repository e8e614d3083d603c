// SPDX-License-Identifier: Apache-2.0
/* What an adopted process already had when coverage began: its arguments, folder and descriptors.
 */
#pragma once

#include "evidence/event.h"
#include "evidence/redact.h"
#include "record/facts.h"

/* All zeros to begin with. */
struct existing {
	struct buffer argv;
	struct buffer cwd;
	u32 listed;
};

void existing_free(struct existing *existing);

/* Fills in `argv` and `cwd`, which last until the next call. The process could have changed both.
 */
void existing_describe(struct existing *existing, struct event *adoption);

/* How a descriptor is open, from the mode of its link in /proc. */
const char *descriptor_access(mode_t mode);

struct holdings_request {
	pid_t pid;
	const struct table *table; /* may be NULL */
	const string_list *origins;
	struct redactor *redactor;
	bool only_forbidden;
};

/*
 * Returns a note that lists what the process holds open, in `run.inherited`, and what of that the
 * table forbids, in `policy.unenforced`. NULL if there is nothing to say.
 */
json_t *existing_holdings(struct existing *existing, const struct holdings_request *request);
