// SPDX-License-Identifier: Apache-2.0
/* What a run needs of the tracepoint backend's programs, beyond its slot. No-ops on `lsm`. */
#pragma once

#include "backend/backend.h"

/* The programs whose being skipped would leave a hole in the record. */
#define TRACE_RECORDERS "trace_call_start", "trace_call_end", "trace_exec", "trace_signal"

/* Puts the network programs on a cgroup, pinned. `purpose` tells a run's cgroups apart. */
int trace_attach(const struct backend *backend, int cgroup, const char *purpose,
		 struct error *error);

/* Writes the closes that no later call of the run has brought to light. */
void trace_settle(const struct backend *backend);
