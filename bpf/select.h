// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Covers processes by their cgroup, user or program, in the very call that makes them match. */
#pragma once

#include "cover.h"
#include "selection.h"

/* Each select_ function returns 1 if it covered a thread, else 0; or -1 if a match could not be. */
int select_by_program(u64 task, u64 file, bool existing);

/* Also brings the host's run up to date, so it comes after the others. */
int select_by_user(u64 task, u32 uid, bool existing);

/* For what a new process's inherited label does not already say. */
int select_new_process(u64 task);

/* Returns the same for one cgroup that the task is beneath, with this bit if that is an admin's. */
#define ADMIN_CGROUP 2
int cover_by_ancestor(u64 task, u64 id, bool existing);

/* Tells the runs that watch an ancestor from CGROUP_DEPTH_MAX on that they have missed a process.
 */
int admit_too_deep(u64 cgroup);

int set_exemption(u64 task, u32 bit, bool on);

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, u32);
	__type(value, struct selections);
} selections __weak SEC(".maps");

/* Slots that the daemon has made ready, for the kernel to start runs in. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, RUNS_MAX);
	__type(value, u32);
} spare_runs __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, CGROUPS_SELECTED_MAX);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, u64);
	__type(value, struct selected_cgroup);
} selected_cgroups __weak SEC(".maps");

/* By cgroup id: the runs of `sworn watch`. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, RUNS_MAX);
	__type(key, u64);
	__type(value, struct coverage);
} watched_cgroups __weak SEC(".maps");

INLINE struct selections *all_selections(void)
{
	u32 zero = 0;

	return bpf_map_lookup_elem(&selections, &zero);
}

INLINE const struct selection *current_selection(void)
{
	const struct selections *all = all_selections();
	u64 current;

	if (!all || !all->home)
		return NULL;
	current = all->current;
	BOUND(current, 1);
	return &all->both[current];
}

INLINE int count_failure(int outcome)
{
	struct selections *all = all_selections();

	if (outcome < 0 && all)
		__sync_fetch_and_add(&all->failed, 1);
	return outcome;
}

INLINE u32 exemptions_of(u64 task)
{
	const struct label *label = label_of(leader_of(task));

	return label ? label->exempt : 0;
}

INLINE bool is_selectable(u64 task)
{
	return PEEK(struct task_struct, task, tgid) != 1 &&
	       !(PEEK(struct task_struct, task, flags) & PF_KTHREAD) &&
	       !(exemptions_of(task) & (EXEMPT_WITNESS | EXEMPT_UNTIL_EXEC));
}

INLINE u64 ancestor_id(u64 cgroup, u64 level)
{
	struct cgroup *ancestor = NULL;

	bpf_probe_read_kernel(
		&ancestor, sizeof(u64),
		(void *)(cgroup + FIELD_OFFSET(struct cgroup, ancestors) + 8 * level));
	return BPF_CORE_READ(ancestor, kn, id);
}

/* Inline in the hooks that need it, since calls nest only eight deep. */
INLINE int cover_by_ancestors(u64 task, u64 cgroup, bool existing)
{
	int depth = PEEK(struct cgroup, cgroup, level);
	int outcome = 0;

	for (int level = 0; level < CGROUP_DEPTH_MAX && level <= depth; level++)
		outcome |= cover_by_ancestor(task, ancestor_id(cgroup, level), existing);
	if (depth >= CGROUP_DEPTH_MAX)
		admit_too_deep(cgroup);
	return outcome;
}

INLINE int select_by_cgroup(u64 task, u64 cgroup, bool existing)
{
	int outcome;

	if (!is_selectable(task))
		return 0;
	outcome = cover_by_ancestors(task, cgroup, existing);
	set_exemption(task, EXEMPT_ADMIN_CGROUP, outcome > 0 && outcome & ADMIN_CGROUP);
	return outcome < 0 ? -1 : outcome & 1;
}

INLINE u32 standing_for(const struct selection *selection, u32 rank)
{
	u64 index = RANK_RULE(rank) - FIRST_RULE;

	if (!allows(rank))
		return 0;
	BOUND(index, SELECTORS_MAX - 1);
	return selection->standing[index];
}

INLINE u64 cgroup_of(u64 task)
{
	u64 set = LOAD(struct task_struct, task, cgroups);

	return LOAD(struct css_set, set, dfl_cgrp);
}
