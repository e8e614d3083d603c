// SPDX-License-Identifier: Apache-2.0
#include "record/client.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "evidence/store.h"
#include "history/receipt.h"
#include "host/places.h"
#include "record/channel.h"
#include "record/join.h"
#include "record/session_state.h"

#define UNFINISHED 1

static int read_id(const char *run, char **id, struct error *error)
{
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO_FREE char *path = NULL;
	AUTO_FD int folder = store_open_run(run, &path, error);
	int err = folder < 0 ? folder : reader_open(folder, NULL, &reader, error);

	if (!err)
		*id = copy_string(reader_status(reader)->run_id);
	return err;
}

/* RUN may be the id of a live run whose folder is out of reach. */
static int connect_to_run(const char *run, struct error *error)
{
	int channel = strcmp(run, DAEMON_ID) != 0 ? channel_connect(run) : -ENOENT;
	AUTO_FREE char *id = NULL;
	int err;

	if (channel >= 0)
		return channel;
	err = read_id(run, &id, error);
	if (err)
		return err;
	channel = channel_connect(id);
	if (channel == -ENOENT)
		return fail(error, ENOENT, "run %s has ended", id);
	if (channel == -ECONNREFUSED)
		return fail(error, ESRCH,
			    "run %s has no collector; 'sudo sworn recover' gives it one", id);
	return channel < 0 ? fail_system(error, channel, "cannot reach the collector of run %s", id)
			   : channel;
}

/* Takes `request` over. */
static int exchange(int channel, json_t *request, int fd, notice_function *notice, json_t **answer,
		    struct error *error)
{
	AUTO(json_decref) json_t *owned = request;
	AUTO(json_decref) json_t *greeting = NULL;
	int err = channel_await(channel, notice, &greeting, error);

	if (err)
		return err;
	channel_send(channel, MOVE(owned), -1);
	if (fd >= 0)
		channel_send(channel, json_object(), fd);
	return channel_await(channel, notice, answer, error);
}

static int ask(const char *run, json_t *request, notice_function *notice, struct error *error)
{
	AUTO(json_decref) json_t *owned = request;
	AUTO(json_decref) json_t *answer = NULL;
	AUTO_FD int channel = connect_to_run(run, error);
	int err =
		channel < 0 ? channel : exchange(channel, MOVE(owned), -1, notice, &answer, error);

	return err ? err : move_fd(&channel);
}

int client_ask(const char *run, json_t *request, notice_function *notice, struct error *error)
{
	AUTO_FD int channel = ask(run, request, notice, error);

	return channel < 0 ? channel : 0;
}

int client_stop(const char *run, notice_function *notice, struct error *error)
{
	AUTO_FD int channel = ask(run, json_pack("{s:b}", "stop", true), notice, error);

	if (channel < 0)
		return channel;
	json_decref(channel_receive(channel, NULL));
	return 0;
}

bool client_has_daemon(void)
{
	return !access(CONTROL_DIR "/" DAEMON_ID, F_OK);
}

static json_t *pack_words(char *const *words)
{
	json_t *list = json_array();

	for (; words && *words; words++)
		json_array_append_new(list, json_pack_string(*words));
	return list;
}

static json_t *pack_request(const struct run_request *request, const char *workspace)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:i, s:I, s:b, s:b, s:b}", "task",
			 json_pack_string(request->task), "command", pack_words(request->command),
			 "environment", pack_words(request->command ? environ : NULL), "policy",
			 json_pack_string(request->policy), "workspace",
			 json_pack_string(workspace), "home", json_pack_string(getenv("HOME")),
			 "pid", request->pid, "ring_bytes", (json_int_t)request->ring_bytes,
			 "output", request->output != NULL, "observe", request->observe,
			 "best_effort", request->best_effort);
}

static int check_request(const struct run_request *request, struct error *error)
{
	SCOPED(user_free) struct user user = { 0 };
	int err = user_find(request->user, &user, error);

	if (err)
		return err;
	if (user.uid != getuid())
		return fail(error, EPERM, "running as another user needs sudo");
	if (request->capture)
		return fail(
			error, EPERM,
			"--capture needs sudo, since the output does not pass through the daemon");
	if (request->backend == BACKEND_TRACEPOINT)
		return fail(error, EPERM,
			    "--backend tracepoint needs sudo, since the daemon uses lsm");
	if (request->cgroup || request->unit)
		return fail(error, EPERM, "others can join a cgroup, so watching one needs sudo");
	return 0;
}

static int send_request(struct session *session, const struct run_request *request, json_t **answer,
			struct error *error)
{
	const char *folder = request->workspace || !request->command ? request->workspace : ".";
	AUTO_FREE char *workspace = folder ? realpath(folder, NULL) : NULL;
	AUTO_FD int output = -1;
	bool made = false;
	int err;

	if (folder && !workspace)
		return fail_system(error, errno, "cannot use %s as the workspace", folder);
	if (request->output) {
		output = open_output_folder(request->output, NO_TMPDIR, &made, error);
		if (output < 0)
			return output;
	}
	err = exchange(session->client, pack_request(request, workspace), output, session->notice,
		       answer, error);
	if (err && made)
		rmdir(request->output);
	return err;
}

/* The child waits until the daemon has put it under the policy. */
static int start_child(struct session *session, struct spawn_request *spawn, const json_t *terms,
		       struct error *error)
{
	AUTO_FREE char *workspace = json_unpack_string(terms, "workspace");
	AUTO(json_decref) json_t *answer = NULL;
	int fds[JOIN_FD_COUNT] = { -1, -1, -1 };
	struct view_handle view = { -1, -1 };
	int err;

	for (int i = 0; json_flag(terms, "mounts") && i < JOIN_FD_COUNT; i++)
		json_decref(channel_receive(session->client, &fds[i]));
	view.mounts = fds[JOIN_MOUNTS];
	spawn->view = json_flag(terms, "mounts") ? &view : NULL;
	spawn->helper = fds[JOIN_HELPER];
	spawn->inbox = fds[JOIN_INBOX];
	json_unpack_strings(terms, "environment", &session->plan.environment);
	spawn->environment = &session->plan.environment;
	spawn->workspace = workspace;
	err = spawn_prepare(spawn, &session->command, error);
	spawn->view = NULL;
	for (int i = 0; i < JOIN_FD_COUNT; i++)
		close_fd(&fds[i]);
	if (err)
		return err;
	session->is_parent = true;
	channel_send(session->client, json_pack("{s:i}", "pid", session->command.pid), -1);
	return channel_await(session->client, session->notice, &answer, error);
}

static int start(struct session *session, const struct run_request *request, struct error *error)
{
	struct spawn_request spawn = { .command = request->command,
				       .cgroup = -1,
				       .output = { -1, -1 } };
	AUTO(json_decref) json_t *terms = NULL;
	int err = send_request(session, request, &terms, error);

	spawn.ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	if (!err)
		err = session_take_signals(session, &spawn.signal_mask, error);
	if (!err && request->command)
		err = start_child(session, &spawn, terms, error);
	if (!err && request->ready_file)
		err = make_ready_file(request->ready_file, NO_TMPDIR, error);
	if (!err && request->command)
		err = spawn_release(&session->command, request->command[0], session->notice, error);
	/* A watch that the daemon has begun must not go on behind a failure. */
	if (err)
		channel_send(session->client, json_pack("{s:b}", "stop", true), -1);
	return err;
}

/* A command is waited for here. A watch goes on until the daemon ends it, or we are told to. */
static void attend(struct session *session)
{
	struct pollfd daemon = { session->client, POLLRDHUP, 0 };

	session->plan.adopted = !session->is_parent;
	session_wake_on(session, session->signals);
	session_wake_on(session, session->client);
	for (;;) {
		session_attend(session);
		if (session->ended_by || (session->plan.adopted && poll(&daemon, 1, 0) > 0))
			break;
		session_tick(session, TICK_MILLISECONDS);
	}
	if (session->plan.adopted)
		channel_send(session->client, json_pack("{s:b}", "stop", true), -1);
}

static int read_outcome(const json_t *answer, struct run_outcome *out, struct error *error)
{
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO_FD int folder = -1;
	int err;

	out->over_budget = json_flag(answer, "over_budget");
	out->folder = json_unpack_string(answer, "folder");
	folder = open(out->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return fail_system(error, errno, "cannot open %s", out->folder);
	out->history = history_new();
	err = reader_open(folder, NULL, &reader, error);
	if (!err)
		err = history_read(out->history, reader, error);
	if (!err)
		out->receipt = receipt_brief(out->history, reader);
	return err;
}

int client_run(const struct run_request *request, notice_function *notice, struct run_outcome *out,
	       struct error *error)
{
	AUTO(session_free) struct session *session = session_new(notice);
	AUTO(json_decref) json_t *answer = NULL;
	AUTO_FD int channel = -1;
	int err = check_request(request, error);

	if (err)
		return err;
	channel = channel_connect(DAEMON_ID);
	if (channel < 0)
		return fail_system(error, channel, "cannot reach sworn's daemon, so use sudo");
	session->client = channel;
	err = start(session, request, error);
	if (err)
		return err;
	attend(session);
	out->exit_code = session->exit_code;
	if (channel_await(channel, notice, &answer, error))
		return UNFINISHED;
	/* The run is closed all the same. A host's policy keeps its processes from the stored runs.
	 */
	if (read_outcome(answer, out, error))
		notice(error->text);
	return 0;
}
