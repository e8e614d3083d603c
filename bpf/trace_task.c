// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A tracepoint cannot refuse a fork. A child that finds no room for its label stays under Landlock
 * and in its cgroup, but is not recorded: the record says so, and the run is ended.
 */
#include "task.h"
#include "trace.h"

/* Runs' own cgroups that hold such a child. An id is never used again. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, RUNS_MAX);
	__type(key, u64);
	__type(value, u32);
} stray_cgroups SEC(".maps");

GLOBAL int lose_child(struct label *parent)
{
	u64 cgroup = bpf_get_current_cgroup_id();

	if (!parent)
		return 0;
	count_as_lost(parent);
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct run *run = run_of(parent->coverage.runs[i]);

		if (!run || !run->confined)
			continue;
		run->exhausted = REASON_BUDGET_PROCESSES;
		bpf_map_update_elem(&stray_cgroups, &cgroup, &run->last_handle, BPF_ANY);
	}
	return 0;
}

GLOBAL int is_stray(void)
{
	u64 cgroup = bpf_get_current_cgroup_id();

	return bpf_map_lookup_elem(&stray_cgroups, &cgroup) != NULL;
}
