// SPDX-License-Identifier: Apache-2.0
/* The steps from a request to a live run. Everything that can be refused is, before it begins. */
#pragma once

#include "record/session_state.h"

/* What is only needed until the run has begun. */
struct setup {
	const struct run_request *request;
	struct session *session;
	struct ruling ruling;
	json_t *unenforced;
	enum backend_kind backend;
	struct confinement *confinement;
	int helper; /* with which a client's child joins the run's mounts */
	struct probe_result probes[PROBE_KINDS];
	struct spawn_request spawn;
	struct buffer command; /* each argument with its NUL */
	pid_t viewer;	       /* the process whose view of the files an adopted run takes, or 0 */
	int target;	       /* a pidfd for that one */
	int target_cgroup;
	bool made_output;
};

typedef int setup_step(struct setup *setup, struct error *error);

/* Each list ends with NULL. */
extern setup_step *const command_steps[], *const client_steps[], *const watch_steps[];

/* Sets the plan's workspace to the real path of `folder`. */
int setup_workspace(struct setup *setup, const char *folder, struct error *error);

/* For a run with a command: the first two are parts of the steps below, and the last is one. */
setup_step setup_plan_protection, setup_temporary_folder, setup_warden;

/* The steps that every run takes, in this order. */
setup_step setup_policy, setup_need_root, setup_folder, setup_live_file, setup_kernel, setup_log,
	setup_announce;
