// SPDX-License-Identifier: Apache-2.0
/* The kernel's Landlock, at whichever version it has. Its headers here may be older than that. */
#pragma once

#include <stdbool.h>

#include "types.h"

/* The first version that governs each. */
#define LANDLOCK_ABI_RENAME 2
#define LANDLOCK_ABI_TRUNCATE 3
#define LANDLOCK_ABI_SCOPES 6 /* signals, and abstract unix sockets */
#define LANDLOCK_ABI_UNIX 9   /* unix sockets that have a path */

/* Beside the ACCESS_BIT()s of a policy: Landlock tells listing a folder from reading a file. */
#define ACCESS_LISTING (1U << 16)

/* 0 if Landlock is off, or so old that it would refuse every move between folders. */
int landlock_abi(void);

/*
 * Returns a ruleset that refuses all that this kernel can, but for TCP, which the cgroup's programs
 * judge, and ioctls on a device that may be opened.
 */
int landlock_new(void);

/* Grants accesses to the file, or beneath the folder, that a descriptor leads to. */
int landlock_grant(int ruleset, int fd, bool folder, u32 accesses);

/* Safe between clone and exec. The caller must have set no_new_privs. -E2BIG past 16 layers. */
int landlock_enter(int ruleset);
