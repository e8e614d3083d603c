// SPDX-License-Identifier: Apache-2.0
#include "record/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "backend/filter.h"
#include "base/message.h"
#include "record/join.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

enum step {
	STEP_READY, /* no failure: it waits at the gate */
	STEP_MOUNTS,
	STEP_STREAMS,
	STEP_ENROL,
	STEP_CONFINE,
	STEP_USER,
	STEP_FOLDER,
	STEP_EXEC,
};

struct failure {
	enum step step;
	int code;
};

_Noreturn static void give_up(int gate, enum step step, int code)
{
	struct failure failure = { step, code };

	send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

_Noreturn void spawn_give_up(int gate, int code)
{
	give_up(gate, STEP_MOUNTS, code);
}

/* Where another listener is in the way, a rename out of /tmp fails as between filesystems. */
static int show_renames(int inbox)
{
	AUTO_FD int listener = inbox < 0 ? -1 : filter_renames();

	return listener < 0 ? 0 : send_descriptor(inbox, listener);
}

/* A set-user-id program would trust whatever the policy or the workspace had put under its names.
 */
static void settle_in(const struct spawn_request *request, int gate)
{
	struct failure ready = { STEP_READY, 0 };
	int err = 0;

	if (request->view && (!request->user || request->user->uid) &&
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		err = -errno;
	if (!err)
		err = show_renames(request->inbox);
	if (err)
		spawn_give_up(gate, -err);
	send(gate, &ready, sizeof(ready), MSG_NOSIGNAL);
}

/* Other threads may hold libc's locks, so nothing here allocates. */
_Noreturn void spawn_continue(const struct spawn_request *request, char **environment,
			      const char *folder, int gate)
{
	/* Only root may be able to get there, or as on FUSE, only the user. */
	bool arrived = !folder || (request->view && !chdir(folder));
	char go;
	int err;

	settle_in(request, gate);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(EXIT_CANNOT_RUN);
	for (int i = 0; i < 2; i++)
		if (request->output[i] >= 0 && dup2(request->output[i], STDOUT_FILENO + i) < 0)
			give_up(gate, STEP_STREAMS, errno);
	if (close_range(STREAM_COUNT, ~0U, CLOSE_RANGE_CLOEXEC))
		give_up(gate, STEP_STREAMS, errno);
	err = request->backend ? backend_enrol(request->backend, ROLE_COMMAND) : 0;
	if (err)
		give_up(gate, STEP_ENROL, -err);
	err = confine_apply(request->confinement);
	if (err)
		give_up(gate, STEP_CONFINE, -err);
	err = request->user ? user_become(request->user) : 0;
	if (err)
		give_up(gate, STEP_USER, -err);
	if (!arrived && chdir(folder))
		give_up(gate, STEP_FOLDER, errno);
	if (request->ignores_children)
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &request->signal_mask, NULL);
	environ = environment;
	execvp(request->command[0], request->command);
	give_up(gate, STEP_EXEC, errno);
}

_Noreturn static void be_child(const struct spawn_request *request, char **environment,
			       const char *folder, int gate)
{
	int err = 0;

	if (request->view)
		err = request->helper < 0 ? view_join(*request->view)
					  : join_through_helper(request, folder, gate);
	if (err)
		spawn_give_up(gate, -err);
	spawn_continue(request, environment, folder, gate);
}

static int await_readiness(struct child *child, struct error *error)
{
	struct failure failure = { STEP_MOUNTS, ECHILD };

	if (TEMP_FAILURE_RETRY(read(child->gate, &failure, sizeof(failure))) == sizeof(failure) &&
	    failure.step == STEP_READY)
		return 0;
	kill(child->pid, SIGKILL);
	waitpid(child->pid, NULL, 0);
	close_fd(&child->pidfd);
	return fail_system(error, failure.code, "cannot put the command in the run's mounts");
}

int spawn_prepare(const struct spawn_request *request, struct child *out, struct error *error)
{
	const string_list *kept = request->environment;
	AUTO_FREE char **environment = allocate(kept->count + 1, sizeof(char *));
	AUTO_FREE char *here = getcwd(NULL, 0);
	bool inside = path_within(text_of(here), text_of(request->workspace));
	/* A change of mounts loses the current folder. */
	const char *stay = request->view ? here : NULL;
	int pidfd = -1, gate[2];
	/* System V IPC has no names for rules to go by, so the run gets a namespace of its own. */
	struct clone_args arguments = {
		.flags = CLONE_PIDFD | (request->backend ? CLONE_INTO_CGROUP | CLONE_NEWIPC : 0),
		.pidfd = (u64)&pidfd,
		.exit_signal = SIGCHLD,
		.cgroup = request->backend ? (u64)request->cgroup : 0,
	};
	long pid;

	memcpy(environment, kept->items, kept->count * sizeof(char *));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail_system(error, errno, "cannot start the command");
	pid = syscall(SYS_clone3, &arguments, sizeof(arguments));
	if (!pid) {
		close(gate[0]);
		be_child(request, environment, inside ? stay : request->workspace, gate[1]);
	}
	*out = (struct child){ pid > 0 ? (pid_t)pid : 0, pidfd, gate[0] };
	close(gate[1]);
	return pid < 0 ? fail_system(error, errno, "cannot start the command")
		       : await_readiness(out, error);
}

static const char *not_found(const char *program)
{
	if (strpbrk(program, " ="))
		return "command not found. For a line of shell, use: -- sh -c '...'";
	if (getenv("SUDO_UID") && !strchr(program, '/'))
		return "command not found. To search your own PATH, use: sudo --preserve-env=PATH";
	return "command not found";
}

int spawn_release(struct child *child, const char *program, notice_function *notice,
		  struct error *error)
{
	static const char *const steps[] = {
		[STEP_STREAMS] = "set up the command's descriptors",
		[STEP_ENROL] = "put the command under the policy (four runs can cover a process)",
		[STEP_CONFINE] = "confine the command with Landlock and seccomp",
		[STEP_USER] = "become the command's user",
		[STEP_FOLDER] = "enter the workspace",
	};
	AUTO_FD int gate = move_fd(&child->gate);
	AUTO_FREE char *words = NULL;
	struct failure failure;

	if (send(gate, "", 1, MSG_NOSIGNAL) != 1)
		return fail_system(error, errno, "cannot start the command");
	if (TEMP_FAILURE_RETRY(read(gate, &failure, sizeof(failure))) != sizeof(failure))
		return 0;
	if (failure.step < STEP_EXEC)
		return fail_system(error, failure.code, "cannot %s", steps[failure.step]);
	words = format_string("%s: %s", program,
			      failure.code == ENOENT ? not_found(program) : strerror(failure.code));
	notice(words);
	return 0;
}
