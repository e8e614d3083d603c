// SPDX-License-Identifier: Apache-2.0
/* Runs a task's independent checks, and carries what each of them did over into the run's log. */
#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>

#include "base/escape.h"
#include "claims/transcript.h"
#include "history/notes.h"
#include "host/places.h"
#include "record/check_run.h"
#include "record/fresh.h"
#include "record/revision.h"

#define NONCE_BYTES 16
#define ANSWER_BYTES (1 << 20)
#define NAMES_BYTES (64 << 20)

struct checks {
	struct session *session;
	char *folder;  /* how the folders for the checks' own logs start */
	char *scratch; /* the user's */
	char *copy;    /* of the workspace, in that */
	u64 seq;       /* of the log's last event */
	u32 last_process;
	json_int_t attempted;
	json_int_t missed;
	bool in_repository;
	const char *obstacle; /* why no check can be run, or NULL */
	int log_failure;
};

static int seal(struct checks *checks, struct error *error)
{
	checks->log_failure =
		writer_seal(checks->session->writer, checks->session->position, error);
	return checks->log_failure;
}

/* Processes are numbered afresh if the kernel's programs were loaded again in between. */
static int copy_events(struct checks *checks, struct reader *reader, struct error *error)
{
	u32 offset = checks->last_process;
	u64 before = checks->seq;
	const struct event *original;
	int got;

	while ((got = reader_next(reader, &original, error)) > 0) {
		struct event event = *original;

		if (event.op == OP_DIGEST)
			continue;
		event.connection += event.connection ? before : 0;
		event.actor.process += event.actor.process ? offset : 0;
		event.actor.parent += event.actor.parent ? offset : 0;
		if (event.actor.process > checks->last_process)
			checks->last_process = event.actor.process;
		checks->seq = writer_append(checks->session->writer, &event);
		if (writer_full(checks->session->writer) && seal(checks, error))
			return checks->log_failure;
	}
	return got;
}

/* Sets in `record` how the check's run ended, and adds its counts to those of the whole. */
static void take_facts(struct checks *checks, const json_t *facts, json_t *record)
{
	static const char *const keys[] = { "started", "ended", "ended_by", "exit_code" };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		json_object_set(record, keys[i], fact(facts, "run", keys[i]));
	checks->attempted += json_integer_value(fact(facts, "evidence", "attempted"));
	checks->missed += json_integer_value(fact(facts, "evidence", "missed_probes"));
	checks->session->clean &= json_is_true(fact(facts, "teardown", "clean"));
	session_note(checks->session,
		     json_pack("{s{sI sI} s{sO}}", "evidence", "attempted", checks->attempted,
			       "missed_probes", checks->missed, "teardown", "survivors",
			       fact(facts, "teardown", "survivors")));
}

static int take_log(struct checks *checks, const char *folder, json_t *record, struct error *error)
{
	AUTO_FD int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO(json_decref) json_t *facts = NULL;
	int err = reader_open(dir, key_public(checks->session->key), &reader, error);

	if (err)
		return err;
	if (reader_status(reader)->integrity != INTEGRITY_CLOSED || !reader_status(reader)->trusted)
		return fail(error, EBADMSG, "its log does not verify");
	err = copy_events(checks, reader, error);
	facts = merge_notes(reader_notes(reader));
	if (!err)
		take_facts(checks, facts, record);
	return err;
}

static int run_and_record(struct checks *checks, struct check_run *run, json_t *record,
			  struct error *error)
{
	AUTO_FREE char *folder = format_string("%s.%llu", checks->folder, checks->seq);
	int err;

	run->folder = folder;
	err = check_run(checks->session, run, error);
	/* One that started and was not closed is left as it is, for `sworn recover`. */
	if (err) {
		checks->session->clean &= access(folder, F_OK) != 0;
		return err;
	}
	err = take_log(checks, folder, record, error);
	remove_tree(folder);
	return err;
}

struct relied_on {
	const char *workspace;
	struct buffer *names;
};

static int add_name(void *context, const char *path, const struct stat *status, int code)
{
	const struct relied_on *list = context;
	size_t start = strlen(list->workspace) + 1;

	if (status && S_ISREG(status->st_mode) &&
	    path_within(text_of(path), text_of(list->workspace)))
		buffer_add(list->names, path + start, strlen(path + start) + 1);
	return -code;
}

/* The run could have git forget a test and ignore it, and leave the file itself untouched. */
static int add_relied_on(const struct session *session, const struct expectation *expectation,
			 struct buffer *names, struct error *error)
{
	SCOPED(rights_restore) struct rights own = rights_borrow(&session->user);
	struct relied_on list = { session->plan.workspace, names };
	int err = path_set_walk(&expectation->paths[PATHS_RELIED_ON], add_name, &list);

	return err ? fail_system(error, err, "cannot list what it relies on") : 0;
}

/* git runs the repository's code, so it too runs confined and on the record. */
static int make_fresh_copy(struct checks *checks, const struct expectation *expectation,
			   struct error *error)
{
	static char *const git[] = {
		"git",	    "-c",	"core.fsmonitor=false", "ls-files", "-z",
		"--cached", "--others", "--exclude-standard",	NULL
	};
	static char *const find[] = { "find", ".", "!", "-type", "d", "-print0", NULL };
	const struct session *session = checks->session;
	AUTO(json_decref) json_t *record = json_object();
	SCOPED(buffer_free) struct buffer names = { 0 };
	struct check_run run = { checks->in_repository ? git : find, session->plan.workspace,
				 .timeout = expectation->timeout, .output = &names,
				 .output_bytes = NAMES_BYTES };
	int err = run_and_record(checks, &run, record, error);

	if (err)
		return err;
	if (!json_says(json_object_get(record, "ended_by"), "exit") ||
	    json_integer_value(json_object_get(record, "exit_code")) || run.output_cut)
		return fail(error, EIO, "%s could not list the files to copy", run.command[0]);
	err = add_relied_on(session, expectation, &names, error);
	if (!err)
		err = make_private_tmpdir(checks->scratch, &session->user, error);
	return err ? err
		   : copy_workspace(session->plan.workspace, buffer_text(&names),
				    session->task->policy, &session->user, checks->copy, error);
}

/* "pass" or "fail" for an answer with the nonce, "" for a nonce with no answer, else NULL. */
static const char *answer_in(struct text text, const char *nonce)
{
	json_error_t problem;
	AUTO(json_decref) json_t *answer = text.size ? parse_agents_json(text, &problem) : NULL;
	const json_t *result = json_object_get(answer, "result");

	if (!json_says(json_object_get(answer, "nonce"), nonce))
		return NULL;
	return json_says(result, "pass") ? "pass" : json_says(result, "fail") ? "fail" : "";
}

/* The whole output, or any of its lines. Answers that disagree are none. */
static json_t *find_answer(struct text output, const char *nonce)
{
	const char *found = answer_in(output, nonce);

	while (output.size) {
		const char *end = memchr(output.data, '\n', output.size);
		size_t size = end ? (size_t)(end + 1 - output.data) : output.size;
		const char *answer = answer_in((struct text){ output.data, size }, nonce);

		if (answer)
			found = found && strcmp(found, answer) != 0 ? "" : answer;
		output = (struct text){ output.data + size, output.size - size };
	}
	return found && *found ? json_string(found) : json_null();
}

static int run_check(struct checks *checks, const struct expectation *expectation, json_t *record,
		     struct error *error)
{
	AUTO_FREE char **command = allocate(expectation->words.size + 1, sizeof(char *));
	SCOPED(buffer_free) struct buffer output = { 0 };
	SCOPED(buffer_free) struct buffer nonce = { 0 };
	struct check_run run = { command,
				 expectation->fresh ? checks->copy
						    : checks->session->plan.workspace,
				 .timeout = expectation->timeout, .output_bytes = ANSWER_BYTES };
	struct text words = buffer_text(&expectation->words), word;
	char random[NONCE_BYTES];
	int err;

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return fail_system(error, errno, "cannot make a nonce");
	add_hex(&nonce, (struct text){ random, sizeof(random) });
	for (size_t i = 0; text_next_item(&words, &word); i++)
		command[i] = (char *)word.data;
	run.nonce = nonce.data;
	run.output = expectation->answers_in_json ? &output : NULL;
	err = expectation->fresh ? make_fresh_copy(checks, expectation, error) : 0;
	json_object_set_new(record, "first", json_integer((json_int_t)checks->seq + 1));
	if (!err)
		err = run_and_record(checks, &run, record, error);
	json_object_set_new(record, "last", json_integer((json_int_t)checks->seq));
	if (!err && run.output)
		json_object_set_new(record, "answer",
				    find_answer(buffer_text(&output), nonce.data));
	if (expectation->fresh)
		checks->session->clean &= !remove_tree(checks->scratch);
	return err;
}

static bool was_interrupted(void)
{
	sigset_t pending;

	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
		sigismember(&pending, STOP_SIGNAL));
}

static void add_check(struct checks *checks, const struct expectation *expectation,
		      struct error *error)
{
	const struct session *session = checks->session;
	json_t *record =
		json_pack("{sI}", "expectation",
			  (json_int_t)(expectation - session->task->task.expectations.items) + 1);
	const char *problem = checks->obstacle;

	if (!problem && was_interrupted())
		problem = "sworn was told to stop";
	if (!problem && run_check(checks, expectation, record, error))
		problem = error->text;
	if (problem)
		json_set_text(record, "problem", text_of(problem));
	session_note(checks->session, json_pack("{s{s[o]}}", "task", "checks", record));
}

static const char *obstacle_to_checks(const json_t *facts)
{
	const json_t *cause = fact(facts, "run", "ended_by");

	if (json_is_true(fact(facts, "run", "adopted")) &&
	    !is_one_of(json_text(cause), "exit signal"))
		return "the watched processes had not ended";
	return json_says(cause, "stop") ? "the run was stopped" : NULL;
}

static int run_checks(struct session *session, const struct reader *reader,
		      const struct history *history, struct error *error)
{
	AUTO(json_decref) json_t *facts = merge_notes(reader_notes(reader));
	/* Where the run's temp folder was, which `sworn recover` knows to remove. */
	AUTO_FREE char *scratch = session->plan.adopted
					  ? format_string("/tmp/sworn-%s", session->plan.id)
					  : copy_string(session->plan.tmpdir);
	AUTO_FREE char *copy = format_string("%s/fresh", scratch);
	AUTO_FREE char *folder =
		format_string("%s/check-%s", session->plan.state, session->plan.id);
	struct checks checks = {
		session,
		folder,
		scratch,
		copy,
		history->counts.events,
		history->last_process,
		.attempted = json_integer_value(fact(facts, "evidence", "attempted")),
		.missed = json_integer_value(fact(facts, "evidence", "missed_probes")),
		.in_repository = is_in_repository(session->plan.workspace, &session->user),
		.obstacle = obstacle_to_checks(facts),
	};
	bool begun = false;

	array_for_each(expectation, &session->task->task.expectations) {
		if (expectation->kind != EXPECT_CHECK || checks.log_failure)
			continue;
		if (!begun) {
			json_t *start =
				json_pack("{sI}", "checks_from", (json_int_t)checks.seq + 1);

			json_set_text(start, "fresh_folder", text_of(copy));
			session_note(session, json_pack("{so}", "task", start));
			begun = true;
		}
		add_check(&checks, expectation, error);
		if (!checks.log_failure)
			seal(&checks, error);
	}
	return checks.log_failure;
}

int task_run_checks(struct session *session, struct reader *reader, struct history *history,
		    struct error *error)
{
	int err;

	if (!session->task)
		return 0;
	err = writer_seal(session->writer, session->position, error);
	if (!err)
		err = reader_refresh(reader, error);
	if (!err)
		err = history_read(history, reader, error);
	return err ? err : run_checks(session, reader, history, error);
}
