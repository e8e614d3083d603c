// SPDX-License-Identifier: Apache-2.0
/* Starts the log of a run that is in the kernel already, from what its rule has kept for that. */
#include "base/clock.h"
#include "daemon/state.h"
#include "evidence/store.h"

#define UNKNOWN_POLICY "{}\n"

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

/* An earlier daemon may have left a run of that name that cannot be continued. */
static char *choose_id(const struct backend *slot)
{
	volatile struct run *run = backend_run(slot);
	const char *id = backend_run_id(slot, run->last_handle);
	AUTO_FREE char *stored = store_id_of(id);
	AUTO_FREE char *fresh = stored || live_exists(id) ? run_id_new() : NULL;

	if (fresh)
		snprintf((char *)run->id, sizeof(run->id), "%s", fresh);
	return copy_string((char *)run->id);
}

/* Only the run's own folder kept what a reload gave it, and that log cannot be continued. */
static json_t *unknown_edition(const struct standing *standing)
{
	json_t *edition = json_deep_copy(standing->editions[0]);

	json_object_set_new(edition, "file", json_string(UNKNOWN_POLICY));
	json_object_update_new(json_object_get(json_object_get(edition, "note"), "policy"),
			       json_pack("{s:s, s:o, s:[]}", "name", "unknown", "sha256",
					 json_digest(text_of(UNKNOWN_POLICY)), "absent"));
	return edition;
}

static int plan_run(const struct standing *standing, const json_t *edition, struct session *session,
		    struct error *error)
{
	volatile struct run *run = backend_run(session->backend);
	struct run_plan *plan = &session->plan;
	int err = key_load(state_dir(), &session->key, error);

	if (err)
		return err;
	plan_copy(&standing->plan, plan, &session->user);
	free(plan->id);
	plan->id = choose_id(session->backend);
	plan->state = realpath(state_dir(), NULL);
	plan->digest = copy_string(edition_says(edition, "sha256"));
	plan->target = describe_target(standing, run);
	plan->watched_id = standing->by_cgroup ? run->subject : 0;
	plan->outlasts_empty = !run->standing;
	plan->wall_limit = run->standing ? plan->wall_limit : 0;
	plan->boot_time = boot_time_now();
	session->started = run->standing ? run->started : clock_now(CLOCK_BOOTTIME);
	if (!standing_has_table(standing, run->table)) {
		strings_free(&plan->rules[0]);
		strings_free(&plan->rules[1]);
	} else if (run->table == backend_run(standing->slot)->table) {
		session->table = &standing->table;
	}
	return 0;
}

/* The plan goes into the live file last: a file that has one is of a run with a log. */
static int open_log(const json_t *edition, struct session *session, struct error *error)
{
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
	u32 table = backend_run(session->backend)->table;
	AUTO(json_decref)
	json_t *unknown = standing_has_table(standing, table) ? NULL : unknown_edition(standing);
	const json_t *edition = unknown ? unknown : standing_edition(standing, table);
	int err = plan_run(standing, edition, session, error);

	if (err)
		return err;
	session->pump = daemon->pump;
	err = open_log(edition, session, error);
	if (err)
		live_remove(&session->live);
	if (err && session->plan.folder)
		store_remove_run(session->plan.id);
	return err;
}
