// SPDX-License-Identifier: Apache-2.0
/*
 * What another process needs to take a run over, kept in RUNTIME_DIR for as long as the run is in
 * the kernel. The collector holds a lock on the file, which is how others tell that it is alive.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "policy/policy.h"

struct live_file {
	int fd;
	char *path;
};

int live_create(const char *run_id, struct live_file *out, struct error *error);

/* Adds facts, which it takes over, as one line: a crash leaves the earlier ones whole. */
int live_add(const struct live_file *file, json_t *facts, struct error *error);

/* Like live_add(), but in place of the last amendment, so that many take no more room than one. */
int live_amend(const struct live_file *file, json_t *facts, struct error *error);

/* Files that lie beside the live file, and go with it. */
#define LIVE_HANDOVER "handover"
#define LIVE_NEXT_HANDOVER "handover-next"

/* The path of such a file, or NULL if there is no live file. */
char *live_beside(const struct live_file *file, const char *ending);

/* -ENOENT if the run is not live. */
int live_open(const char *run_id, struct live_file *out, struct error *error);

/* The pid of the process that holds the run, or 0. */
pid_t live_holder(const struct live_file *file);

/* Takes the lock, once any holder is gone, and returns the facts. NULL if the run ended meanwhile.
 */
json_t *live_take(const struct live_file *file);

void live_remove(const struct live_file *file);
void live_close(struct live_file *file);

bool live_exists(const char *run_id);

/* Appends the id of every live run. */
void live_list(string_list *ids);
