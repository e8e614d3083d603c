// SPDX-License-Identifier: Apache-2.0
#include "record/task.h"

#include <errno.h>

#include "claims/judge.h"
#include "history/notes.h"
#include "host/places.h"
#include "record/channel.h"
#include "record/digests.h"

#define FILES_LISTED_MAX 200000
#define RECEIPT_LIST_BYTES 4096

void run_task_free(struct run_task *task)
{
	if (!task)
		return;
	task_free(&task->task);
	buffer_free(&task->source);
	policy_free(task->policy);
	free(task->policy_name);
	resolver_free(&task->resolver);
	free(task->file);
	array_for_each(path, &task->listed)
		free(*path);
	array_free(&task->listed);
	free(task);
}

/* The real path of the longest part of `path` that exists, if that is another; else NULL. */
static char *target_of(const char *path)
{
	AUTO_FREE char *start = copy_string(path);

	for (char *slash; (slash = strrchr(start, '/')); *slash = '\0') {
		AUTO_FREE char *real = realpath(start, NULL);

		if (real)
			return strcmp(real, start)
				       ? format_string("%s%s", real, path + strlen(start))
				       : NULL;
	}
	return NULL;
}

/* Events have resolved paths, so nothing would ever be seen to happen to such a name. */
static int refuse_links(const char *file, const struct expectation *expectation,
			struct error *error)
{
	for (int role = 0; role < PATHS_END; role++) {
		array_for_each(root, &expectation->paths[role].roots) {
			AUTO_FREE char *target = target_of(*root);

			if (target && role != PATHS_EXCLUDE &&
			    expectation->kind != EXPECT_ONLY_CHANGED)
				return fail(
					error, EINVAL,
					"%s:%zu: %s leads through a symlink; name its target, %s",
					file, expectation->line, *root, target);
		}
	}
	return 0;
}

/* It may be meant, to rule out a file that the run could add. But a misspelt one guards nothing. */
static void tell_of_absent(const struct session *session, const struct expectation *expectation)
{
	array_for_each(root, &expectation->paths[PATHS_RELIED_ON].roots) {
		AUTO_FREE char *words = NULL;

		if (!**root || !access(*root, F_OK) || errno != ENOENT)
			continue;
		words = format_string("%s:%zu: relies_on names %s, which does not exist",
				      session->task->file, expectation->line, *root);
		session->notice(words);
	}
}

/* A process that root starts for a client would be outside whatever confines that client. */
static int vet(const struct session *session, struct error *error)
{
	SCOPED(rights_restore) struct rights own = rights_borrow(&session->user);
	const struct run_task *task = session->task;

	array_for_each(expectation, &task->task.expectations) {
		int err = refuse_links(task->file, expectation, error);

		if (err)
			return err;
		tell_of_absent(session, expectation);
		if (expectation->kind == EXPECT_CHECK && session->client >= 0)
			return fail(
				error, EPERM,
				"%s:%zu: a check needs sudo, since the daemon starts no command",
				task->file, expectation->line);
	}
	return 0;
}

static int read_source(const struct session *session, struct policy *policy, struct error *error)
{
	struct run_task *task = session->task;
	AUTO_FREE char *real = NULL;
	AUTO_FD int fd = session->client >= 0
				 ? channel_open_file(session->client, task->file, true, &real)
				 : open_as_caller(task->file, true, &real);
	int err = task_read_opened(fd, task->file, &task->source, error);

	if (!err && real && *real == '/')
		policy_protect(policy, real, PROTECT_CHANGES);
	return err;
}

int task_load(struct session *session, const struct run_request *request, struct policy *policy,
	      struct error *error)
{
	const struct policy_context context = { .workspace = session->plan.workspace,
						.home = session->user.home,
						.tmpdir = session->plan.tmpdir };
	struct run_task *task;
	int err;

	if (!request->task)
		return 0;
	if (session->plan.foreign_root)
		return fail(error, ENOTSUP,
			    "--task needs the target to see the files as sworn does; for one in "
			    "another "
			    "mount namespace, use 'sworn check --task' afterwards");
	task = session->task = allocate(1, sizeof(*task));
	*task = (struct run_task){ .file = copy_string(request->task),
				   .ring_bytes = request->ring_bytes,
				   .backend = request->backend };
	err = read_source(session, policy, error);
	if (!err)
		err = task_parse(task->file, buffer_text(&task->source), &context, &task->task,
				 error);
	return err ? err : vet(session, error);
}

void task_keep_policy(struct session *session, struct ruling *ruling)
{
	if (!session->task)
		return;
	session->task->policy = MOVE(ruling->policy);
	session->task->policy_name = MOVE(ruling->name);
	session->task->resolver = ruling->resolver;
	ruling->resolver = (struct resolver){ 0 };
}

int task_lend_policy(const struct session *checked, const struct run_plan *plan, struct ruling *out)
{
	out->policy = MOVE(checked->task->policy);
	out->name = MOVE(checked->task->policy_name);
	out->resolver = checked->task->resolver;
	checked->task->resolver = (struct resolver){ 0 };
	policy_move(out->policy, checked->plan.tmpdir, plan->tmpdir);
	policy_move(out->policy, checked->plan.workspace, plan->workspace);
	return 0;
}

static int list_file(void *context, const char *path, const struct stat *status, int code)
{
	struct map *files = context;

	if (!status || S_ISREG(status->st_mode))
		*(int *)map_get(files, text_of(path), sizeof(code)) = code;
	return map_count(files) > FILES_LISTED_MAX ? -E2BIG : 0;
}

/* Fills a map from each path to 0, or to the errno with which a folder could not be read. */
static int list_files(const struct session *session, struct map *files, struct error *error)
{
	SCOPED(rights_restore) struct rights own = rights_borrow(&session->user);

	array_for_each(expectation, &session->task->task.expectations) {
		bool main = expectation->kind == EXPECT_CHANGED ||
			    expectation->kind == EXPECT_INSPECTED;
		int err = path_set_walk(&expectation->paths[main ? PATHS_MAIN : PATHS_AFTER],
					list_file, files);

		if (err == -E2BIG)
			return fail(error, err, "%s:%zu: a task's paths may cover at most %d files",
				    session->task->file, expectation->line, FILES_LISTED_MAX);
		if (err)
			return fail_system(error, err, "cannot list the task's files");
	}
	return 0;
}

static void note_task(const struct session *session, json_t *facts)
{
	session_note(session, json_pack("{so}", "task", facts));
}

int task_begin(struct session *session, struct error *error)
{
	SCOPED(map_free) struct map files = { 0 };
	struct run_task *task = session->task;
	const int *code;
	json_t *facts;
	int err;

	if (!task)
		return 0;
	err = list_files(session, &files, error);
	if (!err)
		err = writer_attach(session->writer, TASK_FILE, buffer_text(&task->source), error);
	if (err)
		return err;
	facts = json_pack("{ss? ss? ss sI}", "id", task->task.id, "owner", task->task.owner,
			  "sha256", task->task.sha256, "listed", (json_int_t)map_count(&files));
	json_set_text(facts, "file", text_of(task->file));
	note_task(session, facts);
	for (code = map_first(&files); code && !err; code = map_next(code)) {
		/* EISDIR is how claims tell a folder that could not be listed. */
		err = write_digest(session, map_key(code).data, *code ? EISDIR : 0, error);
		if (!*code)
			array_push(&task->listed, copy_string(map_key(code).data));
	}
	return err ? err : writer_seal(session->writer, session->position, error);
}

int task_write_digests(const struct session *session, struct text done, struct error *error)
{
	SCOPED(map_free) struct map taken = { 0 };
	struct text path;
	int err = 0;

	if (!session->task)
		return 0;
	while (text_next_item(&done, &path))
		intern(&taken, path);
	for (size_t i = 0; i < session->task->listed.count && !err; i++)
		if (!map_find(&taken, text_of(session->task->listed.items[i])))
			err = write_digest(session, session->task->listed.items[i], 0, error);
	return err;
}

static int judge(struct session *session, struct error *error)
{
	SCOPED(timeline_free) struct timeline timeline = { 0 };
	SCOPED(buffer_free) struct buffer source = { 0 };
	AUTO(reader_free) struct reader *reader = NULL;
	SCOPED(task_free) struct task task = { 0 };
	int err = reader_open(session->folder, key_public(session->key), &reader, error);

	if (!err)
		err = reader_attachment(reader, TASK_FILE, &source, error);
	if (!err)
		err = timeline_read(&timeline, reader, error);
	if (err)
		return err;
	/* A task that a later version cannot read stays unjudged, which is to say unknown. */
	if (task_parse_for(&timeline, TASK_FILE, buffer_text(&source), &task, error)) {
		session->notice(error->text);
		return 0;
	}
	timeline.list_bytes = RECEIPT_LIST_BYTES;
	note_task(session, json_pack("{so}", "claims", judge_task(&timeline, &task)));
	return writer_seal(session->writer, session->position, error);
}

int task_judge(struct session *session, const struct reader *earlier, struct error *error)
{
	AUTO(json_decref) json_t *facts = merge_notes(reader_notes(earlier));

	return fact(facts, "task", "sha256") && !fact(facts, "task", "claims")
		       ? judge(session, error)
		       : 0;
}
