// SPDX-License-Identifier: Apache-2.0
/* A run's use of protect/: the steps that set it up, and the notes that close it. */
#include <errno.h>
#include <sys/stat.h>

#include "backend/covered.h"
#include "evidence/store.h"
#include "history/notes.h"
#include "history/protection.h"
#include "host/places.h"
#include "record/join.h"
#include "record/process.h"
#include "record/setup.h"

#define UNSHARED_LISTED 100

static bool is_covered(pid_t pid)
{
	covered_list all = { 0 };
	struct error ignored;
	bool found = false;

	backend_covered(&all, &ignored);
	array_for_each(covered, &all)
		found |= covered->pid == pid;
	array_free(&all);
	return found;
}

/* Why a client's child cannot be given mounts, or NULL. */
static const char *obstacle_to_mounts(struct setup *setup)
{
	pid_t client = setup->request->client->pid;

	if (has_no_new_privileges(client))
		return "it was started with no_new_privs";
	if (is_covered(client))
		return "the host's policy covers it, and lets no process change its mounts";
	setup->helper = join_helper_make(setup->session->plan.state);
	return setup->helper < 0
		       ? "the daemon's state folder cannot hold a program with capabilities"
		       : NULL;
}

static void tell_obstacle(const struct setup *setup, const char *obstacle)
{
	AUTO_FREE char *words =
		obstacle && protect_wants_mounts(setup->ruling.policy)
			? format_string(
				  "this run gets no mounts, since %s. Hidden files are refused, "
				  "and /tmp is the host's; sudo avoids that",
				  obstacle)
			: NULL;

	if (words)
		setup->session->notice(words);
}

int setup_plan_protection(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	struct policy *policy = setup->ruling.policy;
	const char *obstacle;

	if (policy_settings(policy)->observe)
		return 0;
	obstacle = setup->request->client ? obstacle_to_mounts(setup) : NULL;
	tell_obstacle(setup, obstacle);
	return protect_plan(
		&(struct protect_request){ .run_id = session->plan.id,
					   .workspace = session->plan.workspace,
					   .tmpdir = session->plan.tmpdir,
					   .user = &session->user,
					   .policy = policy,
					   .landlock = setup->backend == BACKEND_TRACEPOINT,
					   .mounts = !obstacle,
					   .switching = !setup->request->checked },
		&session->protection, &setup->ruling.table, error);
}

int setup_temporary_folder(struct setup *setup, struct error *error)
{
	const struct session *session = setup->session;
	const struct run_plan *plan = &session->plan;

	return session->protection
		       ? protect_make(session->protection, plan->state, plan->tmpdir, error)
		       : make_private_tmpdir(plan->tmpdir, &session->user, error);
}

int setup_warden(struct setup *setup, struct error *error)
{
	SCOPED(kernel_view_close) struct kernel_view view = { 0 };
	const struct session *session = setup->session;
	int err = kernel_view_open(session->backend, protect_mask_device(session->protection),
				   &view, error);

	return err ? err : protect_start(session->protection, &view, session->cgroup, error);
}

/* A setting's key can hold a URL with a password, and a name anything. */
static void redact_entries(const struct session *session, json_t *entries)
{
	SCOPED(buffer_free) struct buffer redacted = { 0 };
	json_t *entry, *value;
	const char *key;
	size_t i;

	json_array_foreach(entries, i, entry) {
		json_object_foreach(entry, key, value) {
			struct text text = json_text(value);

			if (!strcmp(key, "setting")
				    ? redact_arguments(session->redactor, text, &redacted)
				    : redact_name(session->redactor, text, &redacted))
				json_string_set(value, redacted.data);
		}
	}
}

bool session_close_protection(struct session *session)
{
	const struct run_plan *plan = &session->plan;
	json_t *report =
		protect_close(plan->state ? plan->state : state_dir(), plan->id, &session->user);
	bool whole = !json_array_size(json_object_get(report, "failures"));
	const char *name;
	json_t *list;

	if (!report || !session->writer) {
		json_decref(report);
		return whole;
	}
	json_object_foreach(report, name, list)
		if (session->redactor)
			redact_entries(session, list);
	session_note(session, json_pack("{s:o}", "protection", report));
	return whole;
}

static bool is_in_real_folder(const struct session *session, const char *path)
{
	SCOPED(rights_restore) struct rights own = rights_borrow(&session->user);
	struct stat status;

	return !lstat(path, &status);
}

void session_note_unshared(const struct session *session, const struct history *history)
{
	AUTO(json_decref) json_t *unshared = json_array();
	const struct tally *missed;

	map_for_each(missed, &history->missed_in_private) {
		json_t *entry;

		if (json_array_size(unshared) == UNSHARED_LISTED ||
		    !is_in_real_folder(session, map_key(missed).data))
			continue;
		entry = json_pack("{s:s}", "op", op_name(missed->first.op));
		json_set_text(entry, "path", map_key(missed));
		json_array_append_new(unshared, entry);
	}
	if (json_array_size(unshared))
		session_note(session, json_pack("{s:{s:O}}", "protection", "unshared", unshared));
}
