// SPDX-License-Identifier: Apache-2.0
/* Ends what a run left running, and takes away what was made for it. */
#include <errno.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "backend/adopt.h"
#include "backend/trace.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "host/places.h"
#include "record/cgroup.h"
#include "record/channel.h"
#include "record/process.h"
#include "record/session_state.h"

/* A killed process can be stuck in the kernel, as on a dead network filesystem. */
#define KILL_PATIENCE (20 * SECOND)
#define SURVIVORS_LISTED 1000

static void list_survivor(const struct session *session, pid_t pid, json_t *survivors)
{
	SCOPED(buffer_free) struct buffer redacted = { 0 };
	AUTO_FREE char *path = link_of_process(pid, "exe");
	json_t *survivor = json_pack("{s:i}", "pid", pid);
	struct text program = text_of(path);

	if (session->redactor && redact_name(session->redactor, program, &redacted))
		program = buffer_text(&redacted);
	json_set_text(survivor, "exe", program);
	json_array_append_new(survivors, survivor);
}

static void list_survivors(const struct session *session, json_t *survivors)
{
	pid_list members = { 0 };

	backend_members(session->backend, &members);
	array_for_each(pid, &members)
		if (*pid != session->command.pid && json_array_size(survivors) < SURVIVORS_LISTED)
			list_survivor(session, *pid, survivors);
	array_free(&members);
}

/* The number may have gone to another process by now, so ask once it is pinned down. */
int session_open_member(const struct session *session, pid_t pid)
{
	AUTO_FD int process = pidfd_open(pid, 0);
	pid_list members = { 0 };
	bool found = false;

	backend_members(session->backend, &members);
	array_for_each(member, &members)
		found = found || *member == pid;
	array_free(&members);
	return found ? move_fd(&process) : -1;
}

bool session_kill_members(const struct session *session)
{
	pid_list members = { 0 };
	bool none = !backend_members(session->backend, &members) && !members.count;

	array_for_each(pid, &members) {
		AUTO_FD int process = session_open_member(session, *pid);

		if (process >= 0)
			pidfd_send_signal(process, SIGKILL, NULL, 0);
	}
	array_free(&members);
	return none;
}

static bool is_populated(const struct session *session)
{
	return cgroup_figure(session->cgroup, "cgroup.events", "populated");
}

static void reap(struct session *session)
{
	int status;

	if (!session->is_parent || waitpid(session->command.pid, &status, 0) < 0)
		return;
	session->is_parent = false;
	session->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void session_detach(struct session *session)
{
	trace_settle(session->backend);
	backend_retire(session->backend);
}

bool session_end_processes(struct session *session, json_t *survivors)
{
	u64 deadline = clock_now(CLOCK_BOOTTIME) + KILL_PATIENCE;

	if (!session->backend)
		return true;
	if (session->plan.adopted) {
		session_detach(session);
		backend_settle(session->backend);
		return true;
	}
	if (survivors)
		list_survivors(session, survivors);
	write_setting(session->cgroup, "cgroup.kill", "1");
	/* Some may have been moved out of the cgroup. */
	while (is_populated(session) || !session_kill_members(session)) {
		if (clock_now(CLOCK_BOOTTIME) > deadline)
			return false;
		session_tick(session, 2);
	}
	reap(session);
	return true;
}

static bool removed(const struct session *session, int err, const char *path)
{
	struct error error;

	if (err) {
		error_set(&error, err, "cannot remove %s", path);
		session->notice(error.text);
	}
	return !err;
}

static int leave_kernel(const struct session *session, struct error *error)
{
	const struct run_plan *plan = &session->plan;
	int err = plan->watched_id && !plan->selector
			  ? backend_watch_cgroup(session->backend, plan->watched_id, false, error)
			  : 0;

	return backend_end(session->backend, error) ?: err;
}

bool session_clean_up(struct session *session)
{
	const struct run_plan *plan = &session->plan;
	AUTO_FREE char *script = probe_script(plan->id);
	AUTO_FREE char *tmpdir = protect_real_path(plan->id, plan->tmpdir);
	struct error error;
	bool clean = true;

	unlink(script);
	channel_unlink(plan->id);
	close_fd(&session->control);
	if (plan->cgroup) {
		clean &= removed(session, cgroup_remove(plan->cgroup), plan->cgroup);
		clean &=
			removed(session, remove_tree(tmpdir ? tmpdir : plan->tmpdir), plan->tmpdir);
		clean &= session_close_protection(session);
	}
	if (session->backend && leave_kernel(session, &error)) {
		session->notice(error.text);
		clean = false;
	}
	return clean;
}
