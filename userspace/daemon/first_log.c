// SPDX-License-Identifier: Apache-2.0
/* Starts the log of a run that is in the kernel already, from what its rule has kept for that. */
#include "base/clock.h"
#include "daemon/state.h"
#include "evidence/store.h"
#include "history/notes.h"

static char *describe_target(const struct standing *standing, const volatile struct run *run)
{
	const char *cgroup = (const char *)run->cgroup;

	if (standing->plan.ambient)
		return copy_string(standing->plan.selector);
	if (!run->standing)
		return format_string("what matched %s while no slot was ready",
				     standing->plan.selector);
	if (!standing->by_cgroup)
		return format_string("pid %llu", run->subject);
	return format_string("cgroup %s%s", cgroup,
			     strlen(cgroup) == CGROUP_NAME_BYTES - 1 ? "..." : "");
}

/* An earlier daemon may have left a folder of that name that cannot be continued. */
static char *choose_id(const struct backend *slot)
{
	volatile struct run *run = backend_run(slot);
	AUTO_FREE char *taken = store_id_of(backend_run_id(slot, run->last_handle));
	AUTO_FREE char *fresh = taken ? run_id_new() : NULL;

	if (fresh)
		snprintf((char *)run->id, sizeof(run->id), "%s", fresh);
	return copy_string((char *)run->id);
}

static int plan_run(const struct standing *standing, struct session *session, struct error *error)
{
	volatile struct run *run = backend_run(session->backend);
	const json_t *note = json_object_get(standing_edition(standing, run->table), "note");
	struct run_plan *plan = &session->plan;
	int err = key_load(state_dir(), &session->key, error);

	if (err)
		return err;
	plan_copy(&standing->plan, plan, &session->user);
	free(plan->id);
	plan->id = choose_id(session->backend);
	plan->state = realpath(state_dir(), NULL);
	plan->digest = copy_string(json_string_value(fact(note, "policy", "sha256")));
	plan->target = describe_target(standing, run);
	plan->watched_id = standing->by_cgroup ? run->subject : 0;
	plan->outlasts_empty = !run->standing;
	plan->wall_limit = run->standing ? plan->wall_limit : 0;
	plan->boot_time = boot_time_now();
	session->started = run->standing ? run->started : clock_now(CLOCK_BOOTTIME);
	session->table = &standing->table;
	return 0;
}

/* The plan goes into the live file last: a file that has one is of a run with a log. */
static int open_log(const struct standing *standing, struct session *session, struct error *error)
{
	const json_t *edition = standing_edition(standing, backend_run(session->backend)->table);
	struct run_plan *plan = &session->plan;
	int err;

	session->folder = store_add_run(plan->id, NULL, 0, &plan->folder, error);
	if (session->folder < 0)
		return session->folder;
	err = session_open_log(session, json_string_value(json_object_get(edition, "file")), error);
	if (err)
		return err;
	session_note(session,
		     start_note(session, json_object_get(edition, "note"), (struct text){ 0 }));
	err = writer_seal(session->writer, 0, error);
	if (!err)
		err = live_create(plan->id, &session->live, error);
	if (!err)
		err = session_mark_started(session, error);
	return err ? err : live_add(&session->live, plan_to_json(plan), error);
}

int first_log_open(const struct daemon *daemon, const struct standing *standing,
		   struct session *session, struct error *error)
{
	int err = plan_run(standing, session, error);

	if (err)
		return err;
	session->pump = daemon->pump;
	err = open_log(standing, session, error);
	if (err)
		live_remove(&session->live);
	if (err && session->plan.folder)
		store_remove_run(session->plan.id);
	return err;
}
