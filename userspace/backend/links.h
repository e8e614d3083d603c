// SPDX-License-Identifier: Apache-2.0
/* Programs on a run's cgroups. Their links are pinned, so that they outlive its collector. */
#pragma once

#include "backend/backend.h"

/* `type` is of enum bpf_attach_type, and `purpose` tells a run's cgroups apart. */
int attach_pinned(const struct backend *backend, const char *program_name, int cgroup, int type,
		  const char *purpose, struct error *error);

/* Takes all programs off all of the run's cgroups. */
void detach_pinned(const struct backend *backend);
