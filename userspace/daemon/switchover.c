// SPDX-License-Identifier: Apache-2.0
#include "daemon/switchover.h"

#include <errno.h>

static volatile struct run *live_run(const struct daemon *daemon, const struct standing *standing,
				     u32 slot)
{
	volatile struct run *run = run_of_rule(daemon, standing, slot);

	return run && run->handle != HANDLE_RETIRED ? run : NULL;
}

static bool shares_table(const struct standing *standing, const volatile struct run *run)
{
	return !standing->plan.ambient && standing_has_table(standing, run->table);
}

/* Returns false, for the caller to pass on. */
static bool leave_behind(struct switchover *switchover, u32 slot, const char *cause)
{
	const struct daemon *daemon = switchover->daemon;
	u32 handle = backend_guest(daemon->home, slot)->last_handle;
	AUTO_FREE char *words = format_string("run %s keeps its old policy: %s",
					      backend_run_id(daemon->home, handle), cause);

	daemon->notice(words);
	switchover->incomplete = true;
	return false;
}

static void hold_rule(const struct daemon *daemon, const struct candidate *candidate)
{
	AUTO_FREE char *words =
		format_string("%s keeps its old policy too, until that run can follow or has ended",
			      candidate->rule->origin);

	daemon->notice(words);
}

/* Moves a run to one of its rule's two tables. Returns whether it is there. */
static bool follow(struct switchover *switchover, const struct standing *standing, u32 slot,
		   u32 table)
{
	struct session *session = switchover->daemon->sessions[slot];
	const json_t *edition = standing_edition(standing, table);
	struct next_policy next = {
		.name = edition_says(edition, "name"),
		.digest = edition_says(edition, "sha256"),
		.file = json_string_value(json_object_get(edition, "file")),
		.origins = &standing->plan.rules[TABLE_GENERATION_OF(table) % 2],
		.redactions = &standing->plan.redactions,
		.table = table,
	};
	struct error error;

	if (backend_guest(switchover->daemon->home, slot)->table == table)
		return true;
	if (!session)
		return leave_behind(switchover, slot, "it has no log yet");
	return !session_switch_policy(session, &next, switchover->asker, &error) ||
	       leave_behind(switchover, slot, error.text);
}

/* For the run of a user or the host, and for one that `sworn reload` gave a policy of its own. */
static bool reload(struct switchover *switchover, const struct candidate *candidate, u32 slot)
{
	struct session *session = switchover->daemon->sessions[slot];
	struct error error;

	if (candidate_is_policy_of(switchover->daemon, candidate, slot))
		return true;
	if (!session)
		return leave_behind(switchover, slot, "it has no log yet");
	return !session_reload(session, &candidate->ruling, switchover->asker, &error) ||
	       leave_behind(switchover, slot, error.text);
}

bool switchover_make_room(struct switchover *switchover, const struct candidate *candidate)
{
	const struct standing *standing = candidate->standing;
	u32 current = backend_run(standing->slot)->table;
	bool moved = false, left = false;

	for (u32 slot = 0; slot < RUNS_MAX; slot++) {
		volatile struct run *run = live_run(switchover->daemon, standing, slot);

		if (!run || !shares_table(standing, run) || run->table == current)
			continue;
		if (follow(switchover, standing, slot, current))
			moved = true;
		else
			left = true;
	}
	if (moved)
		backend_settle(standing->slot);
	if (left)
		hold_rule(switchover->daemon, candidate);
	return !left;
}

void switchover_rule(struct switchover *switchover, struct candidate *candidate)
{
	struct standing *standing = candidate->standing;
	u32 own = RUN_SLOT(standing->handle);

	if (candidate->held)
		return;
	if (!live_run(switchover->daemon, standing, own)) {
		backend_switch_table(standing->slot, candidate->table);
		return;
	}
	/* Matches that found no slot ready are judged by the very table that is copied. */
	candidate->held = !follow(switchover, standing, own, candidate->table);
	if (candidate->held)
		hold_rule(switchover->daemon, candidate);
}

void switchover_runs(struct switchover *switchover, struct candidate *candidate)
{
	struct standing *standing = candidate->standing;

	if (candidate->held)
		return;
	for (u32 slot = 0; slot < RUNS_MAX; slot++) {
		volatile struct run *run = live_run(switchover->daemon, standing, slot);
		struct session *session = switchover->daemon->sessions[slot];
		bool moved;

		if (!run)
			continue;
		moved = shares_table(standing, run)
				? follow(switchover, standing, slot, candidate->table)
				: reload(switchover, candidate, slot);
		if (session && (moved || session->table == &standing->table))
			session->table = moved ? &standing->table : NULL;
	}
	table_free(&standing->table);
	standing->table = candidate->ruling.table;
	candidate->ruling.table = (struct table){ 0 };
}
