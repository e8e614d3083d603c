// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Covers what is running already. Userspace repeats a pass over all tasks until one adds nothing; a
 * child that is born meanwhile gets its label from its parent.
 */
#include "select.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct adoption);
} adoptions SEC(".maps");

/* The runs that the daemon has started for its parent. */
INLINE int follow_parent(u64 task)
{
	const struct label *parent = label_of(leader_of(parent_of(task)));
	int outcome = 0;

	for (int i = 0; parent && i < RUNS_PER_TASK; i++) {
		const struct run *run = run_of(parent->coverage.runs[i]);

		if (run && run->standing)
			outcome |= admit_miss(cover_process(task, handle_of(run), true),
					      handle_of(run));
	}
	return outcome;
}

/* A process that was there before the rules: what it would have inherited is its parent's. */
INLINE int select_existing(u64 task)
{
	u32 inherited = exemptions_of(parent_of(task));
	int outcome;

	if (PEEK(struct task_struct, parent_of(task), flags) & PF_KTHREAD || !is_selectable(task))
		return 0;
	set_exemption(task, EXEMPT_ADMIN_USER, inherited & EXEMPT_ADMIN_USER);
	set_exemption(task, EXEMPT_ADMIN_PROGRAM, inherited & EXEMPT_ADMIN_PROGRAM);
	outcome = follow_parent(task);
	outcome |= select_by_cgroup(task, cgroup_of(task), true);
	outcome |= select_by_program(task, (u64)PEEK(struct task_struct, task, mm, exe_file), true);
	return outcome | select_by_user(task, uid_of(task), true);
}

INLINE bool may_adopt(const struct run *run, u64 task)
{
	const struct cred *cred = PEEK(struct task_struct, task, real_cred);

	return !run->owner || (BPF_CORE_READ(cred, uid.val) == run->owner &&
			       BPF_CORE_READ(cred, euid.val) == run->owner &&
			       BPF_CORE_READ(cred, suid.val) == run->owner);
}

INLINE int adopt_into_tree(struct adoption *request, u64 task)
{
	struct run *run = run_of(request->handle);
	u64 leader = leader_of(task);
	bool named;

	if (!run)
		return 0;
	named = !request->found &&
		pid_seen_by_caller(PEEK(struct task_struct, leader, thread_pid)) == request->pid &&
		PEEK(struct task_struct, task, fs);
	if (covers_task(run, task) ||
	    !(named || covers_task(run, leader) || covers_task(run, parent_of(leader))))
		return 0;
	if (!may_adopt(run, task))
		return -1;
	if (named) {
		request->found = true;
		take_view(run, task);
		take_streams(run, task);
	}
	if (named && request->mode == ADOPT_COMMAND)
		return start_with(task, run) ? -1 : 1;
	return request->mode == ADOPT_TREE ? cover_process(task, handle_of(run), true) : 0;
}

SEC("iter/task")
int adopt(struct bpf_iter__task *ctx)
{
	u64 task = address_of(ctx->task);
	u32 zero = 0;
	struct adoption *request = bpf_map_lookup_elem(&adoptions, &zero);
	int outcome;

	if (!request || !task || PEEK(struct task_struct, task, flags) & (PF_KTHREAD | PF_EXITING))
		return 0;
	if (request->mode < ADOPT_CGROUPS)
		outcome = adopt_into_tree(request, task);
	else if (request->mode == ADOPT_CGROUPS)
		outcome = select_by_cgroup(task, cgroup_of(task), true);
	else
		outcome = select_existing(task);
	request->added += outcome > 0;
	request->failed += outcome < 0;
	return 0;
}
