// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "select.h"

#include "name.h"

GLOBAL int set_exemption(u64 task, u32 bit, bool on)
{
	u64 leader = leader_of(task);
	struct label *label = !on || ensure_label(leader) ? label_of(leader) : NULL;

	if (label && on)
		__sync_fetch_and_or(&label->exempt, bit);
	else if (label)
		__sync_fetch_and_and(&label->exempt, ~bit);
	return 0;
}

/* Counts one process more, so that the daemon cannot close the run while a real one joins it. */
INLINE bool hold(struct run *run)
{
	return run && __sync_fetch_and_add(&run->processes, 1) >= 0;
}

int start_run(u32 standing, u64 subject, const struct selected_cgroup *cgroup);

/* Returns the handle of a run that is held; the standing one if there is no spare. */
GLOBAL int start_run(u32 standing, u64 subject, const struct selected_cgroup *cgroup)
{
	struct run *pattern = run_of(standing);
	struct run *run = NULL;
	u32 handle = 0;

	if (!pattern)
		return 0;
	if (!bpf_map_pop_elem(&spare_runs, &handle))
		run = run_of(handle);
	if (!run) {
		hold(pattern);
		return (int)standing;
	}
	__builtin_memcpy(&run->table, &pattern->table,
			 __builtin_offsetof(struct run, standing) -
				 __builtin_offsetof(struct run, table));
	if (run->wall_limit)
		run->deadline = bpf_ktime_get_boot_ns() + run->wall_limit;
	run->started = bpf_ktime_get_boot_ns();
	run->subject = subject;
	if (cgroup)
		bpf_probe_read_kernel(run->cgroup, sizeof(run->cgroup), cgroup->path);
	run->processes = 1;
	/* This is how the daemon finds it. */
	__sync_lock_test_and_set(&run->standing, standing);
	return (int)handle;
}

/* A hook can refuse the call that makes a process match by program or user, if it is under way. */
INLINE int cover_match(u64 task, u32 handle, bool existing, bool refusable)
{
	int outcome = cover_process(task, handle, existing);

	return refusable ? outcome : admit_miss(outcome, handle);
}

INLINE int cover_and_release(u64 task, u32 handle, bool existing, bool refusable)
{
	struct run *run = run_of(handle);
	int outcome = cover_match(task, handle, existing, refusable);

	if (run)
		__sync_fetch_and_add(&run->processes, -1);
	return count_failure(outcome);
}

INLINE int cover_selected_cgroup(u64 task, u64 id, struct selected_cgroup *entry, bool existing)
{
	u32 handle = entry->handle;
	struct run *run = run_of(handle);

	if (!run || (run->standing != entry->standing && handle != entry->standing) || !hold(run)) {
		handle = start_run(entry->standing, id, entry);
		entry->handle = handle;
	}
	return cover_and_release(task, handle, existing, false);
}

GLOBAL int cover_by_ancestor(u64 task, u64 id, bool existing)
{
	const struct coverage *watchers = bpf_map_lookup_elem(&watched_cgroups, &id);
	struct selected_cgroup *entry = bpf_map_lookup_elem(&selected_cgroups, &id);
	int outcome = 0;

	for (int i = 0; watchers && i < RUNS_PER_TASK; i++)
		outcome |= cover_match(task, watchers->runs[i], existing, false);
	if (!entry || !current_selection())
		return outcome;
	if (entry->standing == SELECT_ADMIN)
		return outcome | ADMIN_CGROUP;
	return outcome | cover_selected_cgroup(task, id, entry, existing);
}

static long admit_at_level(u32 index, u64 *cgroup)
{
	u64 id = ancestor_id(*cgroup, CGROUP_DEPTH_MAX + (u64)index);
	const struct coverage *watchers = bpf_map_lookup_elem(&watched_cgroups, &id);

	for (int i = 0; watchers && i < RUNS_PER_TASK; i++)
		admit_miss(-1, watchers->runs[i]);
	return 0;
}

/* Userspace refuses such a watch, except in a cgroup namespace, which hides the levels above. */
GLOBAL int admit_too_deep(u64 cgroup)
{
	u64 context = cgroup;

	bpf_loop(PEEK(struct cgroup, cgroup, level) - CGROUP_DEPTH_MAX + 1, admit_at_level,
		 &context, 0);
	return 0;
}

INLINE bool in_run_of(u64 task, u32 standing)
{
	const struct label *label = label_of(leader_of(task));

	for (int i = 0; label && i < RUNS_PER_TASK; i++) {
		const struct run *run = run_of(label->coverage.runs[i]);

		if (run && (run->standing == standing || handle_of(run) == standing))
			return true;
	}
	return false;
}

GLOBAL int select_by_program(u64 task, u64 file, bool existing)
{
	const struct selection *selection = current_selection();
	const struct selections *all = all_selections();
	struct run *home = all ? run_of(all->home) : NULL;
	struct scratch *scratch;
	u32 standing;

	if (!selection || !home || !file || !is_selectable(task))
		return 0;
	scratch = claim_scratch();
	if (!scratch)
		return count_failure(-1);
	scratch->start = TEXT_END;
	scratch->table = selection->table;
	scratch->access = ACCESS_EXEC;
	find_file(&scratch->place, (struct file *)file);
	standing = standing_for(selection, rank_place(scratch, home));
	release_scratch(scratch);
	if (standing == SELECT_ADMIN)
		return set_exemption(task, EXEMPT_ADMIN_PROGRAM, true);
	if (!standing || in_run_of(task, standing))
		return 0;
	return cover_and_release(task,
				 start_run(standing, PEEK(struct task_struct, task, tgid), NULL),
				 existing, !existing);
}

GLOBAL int select_by_user(u64 task, u32 uid, bool existing)
{
	const struct selection *selection = current_selection();
	int outcome = 0;

	if (!selection || !is_selectable(task))
		return 0;
	/* An admin who uses sudo is still the admin. */
	if (uid)
		set_exemption(task, EXEMPT_ADMIN_USER, false);
	for (u32 i = 0; i < SELECTORS_MAX && i < selection->users; i++) {
		if (selection->user[i].uid != uid)
			continue;
		if (selection->user[i].standing == SELECT_ADMIN)
			set_exemption(task, EXEMPT_ADMIN_USER, true);
		else
			outcome |=
				cover_match(task, selection->user[i].standing, existing, !existing);
	}
	if (exemptions_of(task))
		uncover_process(task, selection->host);
	else
		outcome |= cover_match(task, selection->host, existing, !existing);
	return count_failure(outcome);
}

GLOBAL int select_new_process(u64 task)
{
	u64 parent = bpf_get_current_task();

	/* Without the hook that ends it, an exemption until exec would last for good. */
	if (on_lsm && PEEK(struct task_struct, parent, tgid) == 1)
		return set_exemption(task, EXEMPT_UNTIL_EXEC, true);
	if (cgroup_of(task) == cgroup_of(parent))
		return 0;
	select_by_cgroup(task, cgroup_of(task), false);
	return select_by_user(task, uid_of(task), false);
}
