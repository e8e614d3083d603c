// SPDX-License-Identifier: Apache-2.0
/*
 * A run's own mount namespace, made and changed from outside. Nothing that is mounted in it reaches
 * the host. The caller has borrowed the user's rights, and paths are as access.h takes them.
 */
#pragma once

#include <sys/mount.h>

#include "base/text.h"
#include "types.h"

/* A mount namespace, and the root folder that its users have in it. */
struct view_handle {
	int mounts;
	int root;
};

struct mount_view {
	struct view_handle own;
	struct view_handle host;
	int masks; /* a tmpfs in the namespace, out of the run's reach */
};

#define MOUNT_VIEW_NONE                    \
	{                                  \
		{ -1, -1 }, { -1, -1 }, -1 \
	}

/* Copies the caller's namespace, and mounts the tmpfs for masks on the folder `hideout`. */
int view_create(struct mount_view *view, const char *hideout);
void view_close(struct mount_view *view);

/* Moves the calling thread for good. Safe between clone and exec. */
int view_join(struct view_handle handle);

/* Moves the calling thread into the view until view_leave(). Does nothing if there is no view. */
struct view_visit {
	const struct mount_view *view;
	int folder;
};

struct view_visit view_enter(const struct mount_view *view);
void view_leave(struct view_visit *visit);

/* Each mounts something on `path`, with the MOUNT_ATTR_* flags in `limits`. */
int view_bind(const struct mount_view *view, const char *source, const char *path, u64 limits);
int view_mask(const struct mount_view *view, const char *mask, const char *path, u64 limits);

/* Makes `path` a mount point, which cannot be renamed or removed. */
int view_pin(const struct mount_view *view, const char *path);

/* Puts a read-only overlay on a folder. Its names stay, and no socket in it can be reached. */
int view_overlay(const struct mount_view *view, const char *path);

/* Makes every mount read-only, but for /proc, the terminals and the masks. */
int view_freeze(const struct mount_view *view);

struct view_status {
	bool is_mount;
	bool is_mask;
	bool is_hosts; /* the same file as the host has at that path */
	bool read_only;
};

/* All false if the view has no such path. */
struct view_status view_examine(const struct mount_view *view, const char *path);
