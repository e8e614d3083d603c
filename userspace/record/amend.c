// SPDX-License-Identifier: Apache-2.0
/* Changes to a live run's policy. Each is in the log before it takes effect. */
#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "record/grant_check.h"
#include "record/inspect.h"
#include "record/session_state.h"

/* A run folder has room for 64 files besides its log, and for 4 MiB of notes. */
#define POLICIES_STORED_MAX 48
#define CHANGES_MAX 4000

#define GRANT_DURATION_MAX (SECOND * 3600 * 24 * 30)

static int check_room(const struct session *session, struct error *error)
{
	if (session->plan.changes >= CHANGES_MAX)
		return fail(error, ENOSPC, "a run takes %d reloads and grants, which is the limit",
			    CHANGES_MAX);
	return 0;
}

/* Writes the event, whose result is yet to come, and gives its seq. */
static int log_intent(struct session *session, struct event *event, struct asker asker,
		      struct error *error)
{
	int err = pump_drain(session->pump, error);

	if (err)
		return err;
	session->plan.changes++;
	event->op = OP_POLICY;
	event->time = session_now(session);
	event->result = RESULT_UNKNOWN;
	event->actor = (struct actor){ .pid = (u32)asker.pid, .uid = asker.uid };
	event->seq = writer_append(session->writer, event);
	err = live_amend(&session->live, plan_to_json(&session->plan), error);
	return err ? err : collector_seal(session->collector, session->pump->ring->position, error);
}

/* Takes `entry` over, and adds it to the receipt's list if the change was made. */
static void log_result(struct session *session, const struct event *event, int err,
		       const char *list, json_t *entry)
{
	SCOPED(user_free) struct user asker = { 0 };
	struct error ignored;

	user_by_uid(event->actor.uid, &asker);
	json_object_set_new(entry, "time", json_time(event->time));
	json_object_set_new(entry, "seq", json_integer((json_int_t)event->seq));
	json_set_text(entry, "by", text_of(asker.name));
	if (event->seq)
		writer_set_result(session->writer, event->seq, -err, (struct text){ 0 });
	if (!err)
		session_note(session, json_pack("{s:{s:[O]}}", "policy", list, entry));
	json_decref(entry);
	/* If this fails, the pump tries again and says so. */
	collector_seal(session->collector, session->pump->ring->position, &ignored);
}

static int store_policy(struct session *session, const struct next_policy *next, json_t *entry,
			struct error *error)
{
	AUTO_FREE char *name = format_string("policy-%.16s.json", next->digest);
	bool stored = !faccessat(session->folder, name, F_OK, 0);
	int err = 0;

	if (!stored && session->plan.stored_policies < POLICIES_STORED_MAX) {
		err = writer_attach(session->writer, name, text_of(next->file), error);
		stored = !err;
		session->plan.stored_policies += stored;
	}
	json_object_set_new(entry, "file", stored ? json_string(name) : json_null());
	return err;
}

int session_switch_policy(struct session *session, const struct next_policy *next,
			  struct asker asker, struct error *error)
{
	struct event event = { .action = ACTION_RELOAD, .detail = text_of(next->name) };
	json_t *entry = json_pack("{s:s}", "sha256", next->digest);
	int err = check_room(session, error);

	json_set_text(entry, "name", text_of(next->name));
	/* No event of the policy before the last is left, so its rules can make way. */
	if (!err)
		err = pump_flush(session->pump, error);
	if (!err)
		err = store_policy(session, next, entry, error);
	if (!err) {
		plan_take_rules(&session->plan, next->origins, next->redactions,
				TABLE_GENERATION_OF(next->table));
		session_use_rules(session);
		err = log_intent(session, &event, asker, error);
	}
	if (!err) {
		backend_switch_table(session->backend, next->table);
		backend_run(session->backend)->without_rules = false;
		session->table = NULL;
		free(session->plan.digest);
		session->plan.digest = copy_string(next->digest);
		live_amend(&session->live, plan_to_json(&session->plan), error);
	}
	log_result(session, &event, err, "reloads", entry);
	return err;
}

int session_reload(struct session *session, const struct ruling *ruling, struct asker asker,
		   struct error *error)
{
	SCOPED(strings_free) string_list origins = { 0 };
	struct next_policy next = { ruling->name, ruling->digest, ruling->file, &origins,
				    .redactions = &policy_settings(ruling->policy)->redact };
	int err = check_room(session, error);

	if (err)
		return err;
	err = backend_prepare_table(session->backend, &ruling->table, &next.table);
	if (err)
		return fail_system(error, err, "cannot put the policy in the kernel");
	add_origins(&origins, ruling->policy);
	err = inspect_give_names(session->backend, ruling, error);
	if (!err)
		err = session_switch_policy(session, &next, asker, error);
	/* So that once the answer is given, nothing is judged by the old policy any more. */
	backend_settle(session->backend);
	return err;
}

/* JSON is YAML too, and keeps the target one string whatever is in it. */
static char *grant_as_policy(const struct grant_request *request)
{
	static const struct {
		const char *access, *section, *list;
	} lists[] = {
		{ "read", "files", "read" },
		{ "write", "files", "write" },
		{ "exec", "exec", "allow" },
		{ "connect", "network", "allow" },
	};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		if (!strcmp(request->access, lists[i].access)) {
			AUTO(json_decref)
			json_t *policy =
				json_pack("{s:i, s:[], s:{s:[s]}}", "version", 1, "extends",
					  lists[i].section, lists[i].list, request->target);

			return json_dumps(policy, 0);
		}
	}
	return NULL;
}

static int compile_grant(const struct session *session, const struct grant_request *request,
			 struct ruling *out, struct error *error)
{
	AUTO_FREE char *text = grant_as_policy(request);
	struct ruling_source source = { "grant", text, session->root, -1 };
	int err;

	if (!text)
		return fail(error, EINVAL,
			    "a grant is read, write, exec or connect, for a target in UTF-8");
	if (!request->duration || request->duration > GRANT_DURATION_MAX)
		return fail(error, EINVAL, "a grant lasts for up to 30 days");
	err = ruling_load(&source, &session->plan, &session->user, out, error);
	return err ? err : ruling_compile(out, error);
}

int session_grant(struct session *session, const struct grant_request *request, struct asker asker,
		  struct error *error)
{
	SCOPED(ruling_free) struct ruling ruling = { 0 };
	SCOPED(buffer_free) struct buffer redacted = { 0 };
	SCOPED(buffer_free) struct buffer words = { 0 };
	struct text target = text_of(request->target);
	struct event event = { .action = ACTION_GRANT };
	int err = check_room(session, error);
	json_t *entry;

	if (!err)
		err = compile_grant(session, request, &ruling, error);
	if (!err)
		err = check_grant(session, ruling.policy, error);
	if (!err)
		err = inspect_give_names(session->backend, &ruling, error);
	if (err)
		return err;
	if (redact_name(session->redactor, target, &redacted))
		target = buffer_text(&redacted);
	buffer_printf(&words, "%s %s for %g s", request->access, target.data,
		      (double)request->duration / SECOND);
	event.detail = buffer_text(&words);
	err = log_intent(session, &event, asker, error);
	if (!err)
		err = backend_grant(session->backend, &ruling.table, request->duration, error);
	entry = json_pack("{s:s, s:o}", "access", request->access, "until",
			  json_time(session_now(session) + request->duration));
	json_set_text(entry, "target", target);
	log_result(session, &event, err, "grants", entry);
	return err;
}
