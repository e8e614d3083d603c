// SPDX-License-Identifier: Apache-2.0
/* Starts the command: in its cgroup, as its user, and covered from its first instruction. */
#pragma once

#include <signal.h>

#include "host/user.h"
#include "record/confine.h"

struct spawn_request {
	char *const *command;
	const string_list *environment;
	const char *workspace; /* to start in, unless the current folder is within it */
	const struct user *user;
	const struct backend *backend; /* NULL, like `user`, if the daemon covers the process */
	const struct confinement *confinement;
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

/* Lets it join the run and exec. If only the exec fails, it exits as a shell would, with a notice.
 */
int spawn_release(struct child *child, const char *program, notice_function *notice,
		  struct error *error);

/* The variables that the policy keeps, and TMPDIR. With `other`, that user's HOME and name. */
void make_environment(const struct policy_settings *settings, char *const *variables,
		      const struct user *other, const char *tmpdir, string_list *out);
