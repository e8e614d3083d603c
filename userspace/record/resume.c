// SPDX-License-Identifier: Apache-2.0
/* Takes over a run whose collector died, or whose host restarted. */
#include <errno.h>
#include <fcntl.h>

#include "base/escape.h"
#include "base/file.h"
#include "evidence/store.h"
#include "history/notes.h"
#include "record/channel.h"
#include "record/client.h"
#include "record/session_state.h"

#define NOTHING_TO_DO 1

/* RUN may be the id of a live run whose folder is out of reach, or anything that names a folder. */
static int find_run(struct session *session, const char *run, struct error *error)
{
	AUTO(reader_free) struct reader *reader = NULL;
	struct run_plan *plan = &session->plan;
	int err;

	if (strcmp(run, DAEMON_ID) != 0 && !live_open(run, &session->live, error))
		return 0;
	live_close(&session->live);
	session->folder = store_open_run(run, &plan->folder, error);
	err = session->folder < 0 ? session->folder
				  : reader_open(session->folder, NULL, &reader, error);
	if (err)
		return err;
	plan->id = copy_string(reader_status(reader)->run_id);
	err = live_open(plan->id, &session->live, error);
	if (err != -ENOENT)
		return err;
	return reader_status(reader)->integrity == INTEGRITY_CLOSED ? NOTHING_TO_DO : 0;
}

static pid_t daemon_process(void)
{
	SCOPED(live_close) struct live_file file = { .fd = -1 };
	struct error ignored;

	return live_open(DAEMON_ID, &file, &ignored) ? 0 : live_holder(&file);
}

static int ask_holder_to_stop(const struct session *session, bool stop, struct error *error)
{
	pid_t holder = live_holder(&session->live);

	if (!holder)
		return 0;
	if (!stop)
		return fail(error, EBUSY, "the run is being collected, by process %d", holder);
	/* The signal would end all of the daemon's runs. */
	if (holder == daemon_process())
		return client_stop(basename(session->live.path), session->notice, error);
	sigqueue(holder, STOP_SIGNAL, (union sigval){ 0 });
	kill(holder, SIGCONT);
	return 0;
}

/* For a run whose log is closed, or cannot be. */
static int discard(struct session *session)
{
	if (session->plan.id && session->plan.tmpdir)
		session_clean_up(session);
	live_remove(&session->live);
	return NOTHING_TO_DO;
}

/* The process that was to become the command may still be in the cgroup. */
static int discard_unstarted(struct session *session)
{
	session_end_processes(session, NULL);
	return discard(session);
}

static int take_live_run(struct session *session, struct error *error)
{
	AUTO(json_decref) json_t *facts = live_take(&session->live);
	pid_t pid = (pid_t)json_number(facts, "pid");
	int err;

	if (!facts)
		return NOTHING_TO_DO;
	err = plan_from_json(facts, &session->plan, &session->user, error);
	if (err)
		return err == -ENODATA ? discard(session) : err;
	err = session->backend ? 0 : backend_resume(session->plan.id, &session->backend, error);
	if (err && err != -ENOENT)
		return err;
	if (session->plan.cgroup)
		session->cgroup = open(session->plan.cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	session->started = json_number(facts, "started");
	session->skipped_before = json_number(facts, "skipped");
	if (!session->started)
		return discard_unstarted(session);
	/* Its collector may have died while the job was stopped. */
	write_setting(session->cgroup, "cgroup.freeze", "0");
	if (session->backend && pid)
		session->command.pidfd = session_open_member(session, pid);
	if (session->command.pidfd >= 0)
		session->command.pid = pid;
	if (session->folder < 0)
		session->folder = open(session->plan.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return 0;
}

/* With nothing of the run left in the kernel, the log's own first note says whose it is. */
static int take_stored_run(struct session *session, const struct reader *reader,
			   struct error *error)
{
	const json_t *run = json_object_get(json_array_get(reader_notes(reader), 0), "run");
	const char *invoker = json_string_value(json_object_get(run, "invoked_by"));
	SCOPED(user_free) struct user reader_of_folder = { 0 };

	session->plan.boot_time = boot_time_now();
	if (invoker && !user_find(invoker, &reader_of_folder, error))
		session->plan.invoker = reader_of_folder.uid;
	user_by_uid((uid_t)json_number(run, "uid"), &session->user);
	return 0;
}

static int last_event_time(struct reader *reader, u64 *time, struct error *error)
{
	const struct event *event;
	int more;

	while ((more = reader_next(reader, &event, error)) > 0)
		*time = event->time;
	return more;
}

static int write_outage(struct session *session, const struct reader *reader, u64 from,
			struct error *error)
{
	json_t *run = json_object_get(json_array_get(reader_notes(reader), 0), "run");
	json_t *since = from ? json_time(from) : json_incref(json_object_get(run, "started"));
	AUTO(json_decref)
	json_t *note = json_pack("{s:{s:[{s:o?, s:o}]}}", "evidence", "outages", "from", since,
				 "to", json_time(session_now(session)));

	writer_note(session->writer, note);
	return writer_seal(session->writer, session->position, error);
}

static bool has_cause(const struct reader *reader)
{
	AUTO(json_decref) json_t *facts = merge_notes(reader_notes(reader));

	return fact(facts, "run", "ended_by");
}

static int reopen_log(struct session *session, struct error *error)
{
	const char *state = session->plan.state ? session->plan.state : state_dir();
	AUTO(reader_free) struct reader *reader = NULL;
	struct writer_options options;
	u64 last = 0;
	int err = key_load(state, &session->key, error);

	if (!err && session->folder < 0)
		err = fail(error, ENOENT, "the run folder %s is gone", session->plan.folder);
	if (!err)
		err = reader_open(session->folder, key_public(session->key), &reader, error);
	if (err)
		return err;
	if (reader_status(reader)->integrity == INTEGRITY_CLOSED && !session->backend)
		return discard(session);
	err = session->live.fd < 0 ? take_stored_run(session, reader, error) : 0;
	options = (struct writer_options){
		.dir = session->folder,
		.reader = (uid_t)session->plan.invoker,
		.run_id = session->plan.id,
		.key = session->key,
	};
	if (!err)
		err = writer_resume(&options, &session->writer, &session->position, error);
	if (err)
		return err;
	if (session->backend) {
		session_make_collector(session);
		err = collector_replay(session->collector, reader, session->position, error);
		last = collector_last_time(session->collector);
	} else {
		err = last_event_time(reader, &last, error);
	}
	session->cause_noted = has_cause(reader);
	if (!err)
		err = write_outage(session, reader, last, error);
	if (!err && session->backend) {
		session->control = channel_listen(session->plan.id, error);
		err = session->control < 0 ? session->control : 0;
	}
	return err;
}

/* A log that cannot be continued must not keep a run from being stopped. */
static int stop_without_log(struct session *session, int code, struct error *error)
{
	session_drop_collector(session);
	if (!session_end_processes(session, NULL))
		return fail(error, EBUSY, "a process of the run will not die, so its policy stays");
	discard(session);
	return fail(error, code, "the run is stopped, but its log stays unfinished: %s",
		    error->text);
}

int session_resume(const char *run, bool stop, notice_function *notice, struct session **out,
		   struct error *error)
{
	AUTO(session_free) struct session *session = session_new(notice);
	sigset_t before;
	int err;

	if (geteuid() != 0)
		return fail(error, EPERM, "only root can do that; use sudo");
	err = find_run(session, run, error);
	if (!err && session->live.fd >= 0)
		err = ask_holder_to_stop(session, stop, error);
	if (!err && session->live.fd >= 0)
		err = take_live_run(session, error);
	if (!err)
		err = session_take_signals(session, &before, error);
	if (err)
		return err;
	err = reopen_log(session, error);
	if (err < 0 && stop && session->live.fd >= 0)
		return stop_without_log(session, err, error);
	if (err)
		return err;
	if (stop || !session->backend)
		session->ended_by = stop && session->backend ? "stop" : "recover";
	*out = MOVE(session);
	return 0;
}

int session_rejoin(const char *id, struct backend *slot, struct pump *pump, notice_function *notice,
		   struct session **out, struct error *error)
{
	AUTO(session_free) struct session *session = session_new(notice);
	int err = live_open(id, &session->live, error);

	session->backend = slot;
	if (!err)
		err = take_live_run(session, error);
	if (err)
		return err;
	session->pump = pump;
	err = reopen_log(session, error);
	if (!err)
		*out = MOVE(session);
	return err;
}
