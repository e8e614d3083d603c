// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Programs that userspace runs, in its own context, rather than attaches. */
#include "folder_cache.h"
#include "select.h"
#include "walk.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile bool on_lsm = false;

INLINE u64 symbol_address(const char *name, int size)
{
	u64 address = 0;

	return bpf_kallsyms_lookup_name(name, size, 0, &address) ? 0 : address;
}

/* Run once after loading. Reading /proc/kallsyms would take longer than all the rest. */
SEC("syscall")
int prepare(void *ctx)
{
	char rename_lock[] = "rename_lock";
	char mount_lock[] = "mount_lock";
	char always[] = "schedule";
	char fix[] = "__bpf_prog_enter_recur";

	rename_lock_address = symbol_address(rename_lock, sizeof(rename_lock));
	mount_lock_address = symbol_address(mount_lock, sizeof(mount_lock));
	/* Before this function came, LSM programs could be skipped under preemption. */
	if (symbol_address(always, sizeof(always)) && !symbol_address(fix, sizeof(fix)))
		return EOPNOTSUPP;
	return 0;
}

INLINE int enrol_collector(struct run *run, u64 task)
{
	run->collector = PEEK(struct task_struct, task, tgid);
	if (!run->root_dentry)
		take_view(run, task);
	return set_exemption(task, EXEMPT_WITNESS, true);
}

/* Puts the caller, which has one thread, into a run. Returns 0 or an errno. */
SEC("syscall")
int enrol(struct enrolment *request)
{
	struct run *run = run_of(request->handle);
	u64 task = bpf_get_current_task();
	struct label *label;

	if (!run)
		return ESRCH;
	if (request->role == ROLE_COLLECTOR)
		return enrol_collector(run, task);
	label = ensure_label(task) ? label_of(task) : NULL;
	if (!label)
		return ENOSPC;
	/* This very call began outside the run, and is no attempt of the run's. */
	label->trace.entered = false;
	if (request->role == ROLE_COMMAND)
		return start_with(task, run);
	if (join_run(label, run) < 0)
		return ENOSPC;
	label->flags |= LABEL_PROBE;
	return 0;
}

/* Lists the covered tasks that are still running, wherever their cgroup is now. */
SEC("iter/task")
int list_members(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	const struct label *label = task ? label_of(address_of(task)) : NULL;
	struct member member;

	if (!label || task->flags & PF_EXITING)
		return 0;
	__builtin_memcpy(member.runs, label->coverage.runs, sizeof(member.runs));
	member.pid = pid_seen_by_caller(BPF_CORE_READ(task, group_leader, thread_pid));
	bpf_seq_write(ctx->meta->seq, &member, sizeof(member));
	return 0;
}
