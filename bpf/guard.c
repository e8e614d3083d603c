// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps a run away from other processes, and from the kernel's own controls. */
#include "guard.h"

GLOBAL int guard_current(enum action action, u32 number)
{
	struct record attempt = { .op = OP_GUARD, .action = action, .number = number };
	struct label *label = current_label();

	if (!label)
		return 0;
	enter_call(label);
	attempt.result = EPERM;
	if (action == ACTION_BPF)
		attempt.flags = EVENT_WITNESS;
	return refuse_for_all(&attempt, label, REASON_GUARD);
}

INLINE int judge_target(struct label *label, struct run *run, u64 task, enum action action,
			u32 number)
{
	struct record record = { .op = OP_GUARD, .action = action, .number = number };
	bool inside = covers_task(run, task);

	if (inside && action != ACTION_SIGNAL)
		return 0;
	enter_call(label);
	record.result = EPERM;
	record.target = PEEK(struct task_struct, task, tgid);
	if (inside) {
		record.op = OP_SIGNAL;
		record.action = ACTION_NONE;
	} else if (record.target == run->collector) {
		record.flags = EVENT_WITNESS;
	}
	return conclude_bare(&record, label, run, inside ? ALLOWED(REASON_OWN_PROCESS) : GUARDED);
}

GLOBAL int guard_target(u64 task, enum action action, u32 number)
{
	struct label *label = current_label();

	return label ? ASK_RUNS(label, judge_target(label, run, task, action, number)) : 0;
}

SEC("lsm/task_kill")
int BPF_PROG(on_kill, struct task_struct *task, struct kernel_siginfo *info, int signal,
	     const struct cred *on_behalf)
{
	/* Signal 0 only asks whether a process exists. Runtimes interrupt their own threads all
	 * day. */
	if (!signal || !is_null(on_behalf) || task->tgid == bpf_get_current_task_btf()->tgid ||
	    !current_label() || is_job_control(task, signal))
		return 0;
	return hook_result(guard_target(address_of(task), ACTION_SIGNAL, signal));
}

/* The owner of a descriptor gets signals from it, past the hook above. */
SEC("lsm/file_fcntl")
int BPF_PROG(on_fcntl, struct file *file, u32 command, unsigned long argument)
{
	struct pid *own;

	if (command != F_SETOWN_EX && (command != F_SETOWN || !(int)argument))
		return 0;
	own = PEEK(struct task_struct, bpf_get_current_task(), group_leader, thread_pid);
	if (command == F_SETOWN && (int)argument == pid_seen_by_caller(own))
		return 0;
	return refuse_outright(ACTION_SIGNAL, 0);
}

/* Also asked for /proc/PID/mem, environ, fd and root, and for pidfd_getfd(). */
SEC("lsm/ptrace_access_check")
int BPF_PROG(on_ptrace, struct task_struct *task, u32 mode)
{
	struct label *label = current_label();

	if (!label)
		return 0;
	/* The kernel is only choosing whether to blank a field, as in /proc/PID/stat. */
	if (mode & PTRACE_MODE_NOAUDIT)
		return hook_result(ASK_RUNS(
			label,
			enforces(run, label) && !covers_task(run, address_of(task)) ? EPERM : 0));
	return hook_result(guard_target(address_of(task), ACTION_PTRACE, 0));
}

SEC("lsm/task_setrlimit")
int BPF_PROG(on_set_limit, struct task_struct *task)
{
	return hook_result(guard_target(address_of(task), ACTION_LIMIT, 0));
}

SEC("lsm/task_setnice")
int BPF_PROG(on_set_nice, struct task_struct *task)
{
	return hook_result(guard_target(address_of(task), ACTION_LIMIT, 0));
}

SEC("lsm/task_setscheduler")
int BPF_PROG(on_set_scheduler, struct task_struct *task)
{
	return hook_result(guard_target(address_of(task), ACTION_LIMIT, 0));
}

SEC("lsm/task_setioprio")
int BPF_PROG(on_set_io_priority, struct task_struct *task)
{
	return hook_result(guard_target(address_of(task), ACTION_LIMIT, 0));
}

SEC("lsm/bpf")
int BPF_PROG(on_bpf, int command)
{
	return refuse_outright(ACTION_BPF, command);
}

SEC("?lsm/perf_event_open")
int BPF_PROG(on_perf)
{
	return refuse_outright(ACTION_PERF, 0);
}

/* Keyrings hold the user's credentials, and a request for a key can start a program as root. */
SEC("?lsm/key_permission")
int BPF_PROG(on_key)
{
	return current_call() == CALL_KEYRING ? refuse_outright(ACTION_KEYRING, 0) : 0;
}
