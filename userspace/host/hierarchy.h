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

/* That path for the cgroup with this id, or NULL. To be freed. */
char *cgroup_with_id(u64 id);

/* How many levels down such a path leads. */
int cgroup_depth(const char *path);

/* ".service" for a unit's name that has no type, else "". */
const char *unit_missing_type(const char *name);

/* Whether systemd may put "_" before the name, to keep it from those of the kernel's own files. */
bool unit_may_be_escaped(const char *name);

/* Gives the full path of a systemd unit's cgroup. */
int cgroup_of_unit(const char *unit, char **path, struct error *error);
