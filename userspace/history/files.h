// SPDX-License-Identifier: Apache-2.0
/* Plays a run's file events on a tree. history/changes.h reads the net effect from it. */
#pragma once

#include "history/open_files.h"

struct digest {
	u64 seq;
	s32 result;
	u8 sha256[SHA256_BYTES];
};

struct files {
	struct tree tree;
	struct open_files open;
	struct map digests;  /* the latest struct digest of each path */
	struct map undone;   /* paths at which the run's change was taken back */
	struct map programs; /* a pool */
	struct buffer key;
	u64 unnamed; /* changes whose path was cut or could not be found */
};

void files_init(struct files *files);
void files_free(struct files *files);

/* Takes a write, close, digest, create, delete, rename, link or metadata event. */
void files_add(struct files *files, const struct event *event);

/* The event by which the run made or last wrote the file that is now at `path`, or 0 if none. */
u64 files_written(struct files *files, struct text path);
