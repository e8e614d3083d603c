// SPDX-License-Identifier: Apache-2.0
/* From a command that has ended to a closed log with its receipt. */
#include <errno.h>

#include "backend/trace.h"
#include "base/escape.h"
#include "history/receipt.h"
#include "record/digests.h"
#include "record/revision.h"
#include "record/task.h"

static int seal(const struct session *session, struct error *error)
{
	return writer_seal(session->writer, session->position, error);
}

static int write_digests(const struct session *session, const struct history *history,
			 struct error *error)
{
	SCOPED(buffer_free) struct buffer paths = { 0 };
	struct text rest, path;
	int err = 0;

	history_changed_files(history, &paths);
	rest = buffer_text(&paths);
	while (!err && text_next_item(&rest, &path))
		err = write_digest(session, path.data, 0, error);
	return err ? err : task_write_digests(session, buffer_text(&paths), error);
}

/* Said once: a collector that takes over the teardown knows less than the one that saw the end. */
static void note_cause(struct session *session)
{
	AUTO_FREE char *budget = NULL;
	const char *cause = session->ended_by;

	if (session->cause_noted)
		return;
	session->cause_noted = true;
	if (session->spent != BUDGET_END)
		cause = budget = format_string("budget:%s", budget_name(session->spent));
	session_note(session, json_pack("{s:{s:o, s:s}}", "run", "exit_code",
					session->exit_code < 0 ? json_null()
							       : json_integer(session->exit_code),
					"ended_by", cause));
}

/* A cgroup, a user and the host have no first process whose status would be the run's. */
static void take_exit(struct session *session)
{
	if (session->exit_code >= 0 || session->plan.watched_id || session->plan.outlasts_empty)
		return;
	session->exit_code = collector_exit_code(session->collector);
	if (collector_saw_kill(session->collector) && session->ended_by &&
	    !strcmp(session->ended_by, "exit"))
		session->ended_by = "signal";
}

/* Written while the slot is still there: once it is gone, no later collector could say these. */
static int write_counts(struct session *session, json_t *survivors, struct error *error)
{
	int err;

	trace_settle(session->backend);
	err = pump_drain(session->pump, error);
	if (err)
		return err;
	collector_balance(session->collector);
	take_exit(session);
	session->position = backend_ring(session->backend)->position;
	note_cause(session);
	session_note(
		session,
		json_pack("{s:{s:I, s:I}, s:{s:O}}", "evidence", "attempted",
			  (json_int_t)backend_run(session->backend)->attempted, "missed_probes",
			  (json_int_t)(backend_skipped(session->backend) - session->skipped_before),
			  "teardown", "survivors", survivors));
	if (backend_run(session->backend)->used_io_uring)
		session_note(session, json_pack("{s:{s:b}}", "evidence", "used_io_uring", true));
	if (backend_run(session->backend)->missed_process)
		session_note(session, json_pack("{s:{s:b}}", "evidence", "missed_process", true));
	return seal(session, error);
}

static void write_end(struct session *session)
{
	json_t *end =
		json_pack("{s:{s:o}, s:{s:b}}", "run", "ended", json_time(session_now(session)),
			  "teardown", "clean", session->clean);

	note_cause(session);
	if (session->plan.workspace && !session->plan.foreign_root)
		json_object_set_new(
			end, "revision",
			json_pack("{s:o}", "after",
				  revision_of(session->plan.workspace, &session->user)));
	if (session->capture)
		json_object_set_new(end, "output", capture_finish(MOVE(session->capture)));
	session_note(session, end);
}

static int close_log(struct session *session, const struct run_outcome *outcome,
		     struct error *error)
{
	SCOPED(buffer_free) struct buffer file = { 0 };
	int err;

	add_receipt_text(&file, outcome->receipt, outcome->history);
	err = writer_attach(session->writer, RECEIPT_FILE, buffer_text(&file), error);
	return err ? err : writer_close(session->writer, error);
}

/* The receipt comes from reading the log back, as anyone else would. */
static int write_receipt(struct session *session, struct run_outcome *out, struct error *error)
{
	AUTO(reader_free) struct reader *reader = NULL;
	int err = reader_open_own(session->folder, key_public(session->key),
				  writer_head(session->writer), &reader, error);

	out->history = history_new();
	if (!err)
		err = history_read(out->history, reader, error);
	/* After a restart anything may have changed the files, and a container's are out of reach.
	 */
	if (!err && session->plan.workspace && session->plan.foreign_root == (session->root >= 0))
		err = write_digests(session, out->history, error);
	session_note_unshared(session, out->history);
	if (!err)
		err = task_run_checks(session, reader, out->history, error);
	if (err)
		return err;
	write_end(session);
	err = seal(session, error);
	if (!err)
		err = task_judge(session, reader, error);
	if (!err)
		err = reader_refresh(reader, error);
	if (!err)
		err = history_read(out->history, reader, error);
	if (err)
		return err;
	if (reader_status(reader)->integrity == INTEGRITY_ALTERED)
		return fail(error, EBADMSG, "%s was altered during the run: %s",
			    session->plan.folder, reader_status(reader)->problem);
	out->receipt = receipt_brief(out->history, reader);
	return close_log(session, out, error);
}

int session_conclude(struct session *session, json_t *survivors, struct error *error)
{
	int err = session->backend ? write_counts(session, survivors, error) : 0;

	if (err)
		return err;
	session_drop_collector(session);
	if (session->live.fd >= 0)
		session->clean = session_clean_up(session);
	else
		session_close_protection(session);
	return 0;
}

int session_close(struct session *session, struct run_outcome *out, struct error *error)
{
	int err = write_receipt(session, out, error);

	if (!err)
		live_remove(&session->live);
	return err;
}

static int finish(struct session *session, struct run_outcome *out, struct error *error)
{
	AUTO(json_decref) json_t *survivors = json_array();
	int err;

	if (!session_end_processes(session, survivors))
		return fail(error, EBUSY, "a process of the run will not die, so its policy stays");
	err = session_conclude(session, survivors, error);
	return err ? err : session_close(session, out, error);
}

int session_finish(struct session *session, struct run_outcome *out, struct error *error)
{
	int err = finish(session, out, error);

	out->exit_code = session->exit_code;
	out->over_budget = session->spent != BUDGET_END;
	out->folder = copy_string(session->plan.folder);
	if (err)
		return fail(error, err, "%s\nThe run is unfinished; 'sworn recover %s' closes it",
			    error->text, session->plan.id);
	return 0;
}
