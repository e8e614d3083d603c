// SPDX-License-Identifier: Apache-2.0
/* The cgroup that a run's command starts in, for freezing, killing and measuring it as a whole. */
#pragma once

#include <sys/types.h>

#include "host/hierarchy.h"

/* Whether this host can limit a cgroup's memory. */
bool cgroup_limits_memory(void);

/*
 * Chooses the path: beneath the cgroup of `caller`, a pid, so that its limits still apply. A
 * cgroup with processes cannot give its children controllers, so for a memory limit it is at the
 * top.
 */
int cgroup_choose(const char *run_id, pid_t caller, bool limit_memory, char **path,
		  struct error *error);

/* Makes it and returns a descriptor. `memory` is a limit in bytes, or 0. */
int cgroup_make(const char *path, u64 memory, struct error *error);

/* Removes it with any that were made beneath it, as a run within the run does. */
int cgroup_remove(const char *path);

/* The full path of a process's cgroup, or NULL. */
char *cgroup_of_process(pid_t pid);

/* A process other than the caller in that cgroup or beneath it, or 0. */
pid_t cgroup_first_process(const char *path);

/* Whether a process was killed because the cgroup had reached its own limit. */
bool cgroup_ran_out_of_memory(int cgroup);

/* The number after `key` in one of the cgroup's files; 0 if it has none. */
u64 cgroup_figure(int cgroup, const char *file, const char *key);
