// SPDX-License-Identifier: Apache-2.0
/*
 * Moves live runs to their rule's new policy. No run is moved before its log says so: one whose log
 * cannot take that keeps the policy that it has, and is named in a notice.
 */
#pragma once

#include "daemon/candidate.h"

struct switchover {
	struct daemon *daemon;
	struct asker asker;
	bool incomplete;
};

/*
 * A rule has two places for tables, and a run that was left behind still uses the older one. Moves
 * such runs to the rule's policy in force. Returns whether that place is then free.
 */
bool switchover_make_room(struct switchover *switchover, const struct candidate *candidate);

/* From here on, the kernel starts the rule's runs with the candidate's table. Or it is held. */
void switchover_rule(struct switchover *switchover, struct candidate *candidate);

/* Moves the runs that there are. Call backend_settle() and runs_discover() first. */
void switchover_runs(struct switchover *switchover, struct candidate *candidate);
