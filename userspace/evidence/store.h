// SPDX-License-Identifier: Apache-2.0
/*
 * The host's stored runs. STATE/runs/ID is a run's folder, or a link to one that the user placed
 * elsewhere.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"

/* $SWORN_STATE_DIR, or /var/lib/sworn. */
const char *state_dir(void);

/* Makes `path` if it is absent, so that all can pass through it, and returns a descriptor. */
int open_public_folder(const char *path, struct error *error);

/* A unique id, such as "20260102-150405-123456-9f3a". Later ones sort after earlier ones. */
char *run_id_new(void);

/*
 * Makes STATE/runs/ID, readable by `reader`, and returns its descriptor. Given `output`, an
 * absolute folder that the caller has made, only links to it and returns 0. Either way `*folder`
 * is the run folder's absolute path, to be freed.
 */
int store_add_run(const char *id, const char *output, uid_t reader, char **folder,
		  struct error *error);

/* Forgets a run that never started: removes its folder with the files in it, or only the link. */
void store_remove_run(const char *id);

/* This folder in the state folder has one for each run that had something taken back. */
#define QUARANTINE_FOLDER "quarantine"

void store_remove_quarantine(const char *id);

/*
 * Returns a descriptor for RUN, and its path in `*folder`, to be freed. RUN is `last` (the newest
 * run that the caller may read), a folder, or an id.
 */
int store_open_run(const char *name, char **folder, struct error *error);

/* The id of the stored run that RUN stands for, to be freed, or NULL if it stands for none. */
char *store_id_of(const char *name);

/*
 * Appends the ids of the stored runs that the caller may read, oldest first and each with its NUL.
 * Returns how many others there are that the caller may not.
 */
size_t store_list_runs(struct buffer *ids);
