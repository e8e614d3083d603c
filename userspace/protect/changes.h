// SPDX-License-Identifier: Apache-2.0
/*
 * Learns of new and rewritten names in chosen folders, and of who made them. Where a filesystem
 * gives fanotify no handles, inotify stands in, and does not tell who.
 */
#pragma once

#include <sys/types.h>

#include "history/map.h"

#define NO_PID (-1)

struct changes {
	int fanotify;
	int inotify;
	struct map folders; /* each one's path, by its handle or its watch */
	bool incomplete;    /* a folder could not be watched */
};

#define CHANGES_NONE                          \
	{                                     \
		.fanotify = -1, .inotify = -1 \
	}

/* `closely` also asks for removals, and for every write, not only for the close that follows. */
void changes_watch(struct changes *changes, int dir, const char *path, bool closely);

/* `path` is NULL if changes were missed. `pid` is 0 for a process in another pid namespace. */
typedef void change_handler(void *context, const char *path, pid_t pid);

/* Reports what is waiting, in order. Returns false if there was nothing. */
bool changes_read(struct changes *changes, change_handler *handler, void *context);

void changes_free(struct changes *changes);
