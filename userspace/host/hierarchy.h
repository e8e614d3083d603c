// SPDX-License-Identifier: Apache-2.0
/* The host's cgroup v2 hierarchy, and where systemd puts its units there. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "types.h"

/* Where the cgroup v2 hierarchy is mounted, or NULL. */
const char *cgroup_root(void);

/* Calls `visit` for each cgroup, with its path within the hierarchy ("" for the root) and its id.
 */
void cgroup_walk(void (*visit)(void *context, const char *path, u64 id), void *context);

/* Gives the full path of a systemd unit's cgroup. */
int cgroup_of_unit(const char *unit, char **path, struct error *error);
