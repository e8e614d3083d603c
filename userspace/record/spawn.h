// SPDX-License-Identifier: Apache-2.0
/* Starts the command: in its cgroup, as its user, and covered from its first instruction. */
#pragma once

#include <signal.h>

#include "host/user.h"
#include "protect/namespace.h"
#include "record/confine.h"

struct spawn_request {
	char *const *command;
	const string_list *environment;
	const char *workspace; /* to start in, unless the current folder is within it */
	const struct user *user;
	const struct backend *backend; /* NULL, like `user`, if the daemon covers the process */
	const struct confinement *confinement;
	const struct view_handle *view; /* the run's own mounts, or NULL */
	int helper; /* the program of join.h, where the caller is not root; else -1 */
	int inbox;  /* the warden's, if it is to see the command's renames; else -1 */
	int cgroup;
	int output[2];	       /* to stand in for stdout and stderr, or -1 */
	sigset_t signal_mask;  /* as sworn was given it */
	bool ignores_children; /* and likewise */
};

struct child {
	pid_t pid;
	int pidfd;
	int gate; /* the child waits on this, and answers on it if it fails */
};

/* Makes the process. It waits for spawn_release(), and exits if sworn dies first. */
int spawn_prepare(const struct spawn_request *request, struct child *out, struct error *error);

/* What the process does once it is in the run's mounts. The helper of join.h ends with this. */
_Noreturn void spawn_continue(const struct spawn_request *request, char **environment,
			      const char *folder, int gate);

/* Tells the parent that the process could not join the mounts, and exits. */
_Noreturn void spawn_give_up(int gate, int code);

/* Lets it join the run and exec. If only the exec fails, it exits as a shell would, with a notice.
 */
int spawn_release(struct child *child, const char *program, notice_function *notice,
		  struct error *error);
