// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A label goes from parent to child, and lasts until the task is freed. */
#include "task.h"

#include "conditions.h"
#include "guard.h"
#include "select.h"

u32 label_counts[LABEL_BUCKETS];

static u32 identifiers;

GLOBAL int add_blank_label(u64 task, u64 flags)
{
	static const struct label blank;
	u32 *count = bucket_of(task);

	__sync_fetch_and_add(count, 1);
	if (!bpf_map_update_elem(&labels, &task, &blank, flags))
		return true;
	__sync_fetch_and_add(count, -1);
	return false;
}

GLOBAL int next_identifier(void)
{
	return (int)__sync_add_and_fetch(&identifiers, 1);
}

GLOBAL int count_task(const struct coverage *coverage, int change)
{
	bool excess = false;

	if (!coverage)
		return false;
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct run *run = run_of(coverage->runs[i]);

		/* Half, so that one run's fork bomb cannot stop the others from forking. */
		if (run)
			excess |= __sync_fetch_and_add(&run->tasks, change) >= TASKS_MAX / 2;
	}
	return excess;
}

GLOBAL int count_process(struct label *label, bool alive)
{
	if (!label)
		return 0;
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct run *run = run_of(label->coverage.runs[i]);
		u32 bit = 1U << i;

		if (run && alive && !(__sync_fetch_and_or(&label->counted, bit) & bit))
			__sync_fetch_and_add(&run->processes, 1);
		if (run && !alive && __sync_fetch_and_and(&label->counted, ~bit) & bit)
			__sync_fetch_and_add(&run->processes, -1);
		/* Only where no hook could refuse the fork. */
		if (run && run->processes_max &&
		    run->processes > (s32)run->processes_max + !!run->standing)
			run->exhausted = REASON_BUDGET_PROCESSES;
	}
	return 0;
}

/* NULL also if all of its runs have ended: such a label is not worth passing on. */
INLINE struct label *label_to_inherit(void)
{
	struct label *label = current_label();

	if (!label)
		return NULL;
	for (int i = 0; i < RUNS_PER_TASK; i++)
		if (run_of(label->coverage.runs[i]))
			return label;
	return exemptions_of(bpf_get_current_task()) ? label : NULL;
}

INLINE int refuse_fork(struct label *label, struct run *run, enum reason reason)
{
	struct record record = { .op = OP_GUARD, .action = ACTION_FORK, .result = EAGAIN };

	enter_call(label);
	return conclude_bare(&record, label, run, DENIED(reason));
}

int judge_fork(struct label *label, struct run *run);

GLOBAL int judge_fork(struct label *label, struct run *run)
{
	if (!label || !run)
		return EAGAIN;
	if (run->processes_max && run->processes >= (s32)run->processes_max) {
		run->exhausted = REASON_BUDGET_PROCESSES;
		return refuse_fork(label, run, REASON_BUDGET_PROCESSES);
	}
	if (run->deny_on_loss && enforces(run, label) && !has_room(run))
		return refuse_fork(label, run, REASON_NO_ROOM);
	return 0;
}

INLINE bool inherit(const struct label *parent, u64 task, bool thread)
{
	struct label *child;

	if (count_task(&parent->coverage, 1) || !add_blank_label(task, BPF_ANY)) {
		count_task(&parent->coverage, -1);
		return false;
	}
	child = label_of(task);
	if (!child)
		return false;
	child->coverage = parent->coverage;
	child->flags = parent->flags;
	child->exempt = exemptions_of(bpf_get_current_task());
	child->who = parent->who;
	child->thread = next_identifier();
	if (!thread) {
		child->who.process = child->thread;
		child->who.parent = parent->who.process;
	}
	return true;
}

INLINE void forget_task(u64 task)
{
	const struct label *label = label_of(task);

	if (!label)
		return;
	count_task(&label->coverage, -1);
	if (label->call == CALL_OTHER)
		count_other_call(task, -1);
	if (!bpf_map_delete_elem(&labels, &task))
		__sync_fetch_and_add(bucket_of(task), -1);
}

SEC("lsm/task_alloc")
int BPF_PROG(on_new_task, struct task_struct *task, unsigned long flags)
{
	struct label *parent = label_to_inherit();
	int error;

	/* In case the last task at this address could not be removed. */
	forget_task(address_of(task));
	if (!parent)
		return 0;
	/* Root could start a child in another cgroup, out of the budgets, without opening a file.
	 */
	if (flags & CLONE_INTO_CGROUP && guard_current(ACTION_NAMESPACE, 0))
		return -EPERM;
	error = flags & CLONE_THREAD ? 0 : ASK_RUNS(parent, judge_fork(parent, run));
	if (error || inherit(parent, address_of(task), flags & CLONE_THREAD))
		return hook_result(error);
	/* Refused even where nothing else is: the task would be outside the run. */
	ASK_RUNS(parent, refuse_fork(parent, run, REASON_MAP_FULL));
	return -EAGAIN;
}

SEC("lsm/task_free")
int BPF_PROG(on_task_gone, struct task_struct *task)
{
	forget_task(address_of(task));
	return 0;
}

/* The parent may have been adopted into one more run while the child was being made. */
INLINE void catch_up(struct label *child, const struct label *parent)
{
	for (int i = 0; i < RUNS_PER_TASK; i++)
		if (child->coverage.runs[i] != parent->coverage.runs[i])
			admit_miss(join_run(child, run_of(parent->coverage.runs[i])),
				   parent->coverage.runs[i]);
}

/*
 * Labels what task_alloc did not: every task on the tracepoint backend, and on `lsm` a child that
 * was half made when its parent was adopted. The child has not run yet.
 */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_task_made, struct task_struct *task, unsigned long flags)
{
	struct label *parent = label_to_inherit();
	struct label *label = label_of(address_of(task));

	if (label && label->born && label->born != task->start_time) {
		forget_task(address_of(task));
		label = NULL;
	}
	if (!label && parent && !inherit(parent, address_of(task), flags & CLONE_THREAD))
		lose_child(parent);
	if (!label && parent)
		label = label_of(address_of(task));
	if (label)
		label->born = task->start_time;
	if (label && parent)
		catch_up(label, parent);
	return 0;
}

SEC("tp_btf/sched_process_free")
int BPF_PROG(trace_task_gone, struct task_struct *task)
{
	forget_task(address_of(task));
	return 0;
}

INLINE void report_process(struct label *label, enum op op, u32 status)
{
	struct record record = { .op = op, .number = status, .call = ticket(label) };

	record.who = label->who;
	record.who.uid = current_uid();
	if (label->flags & LABEL_PROBE)
		return;
	report_to_all(&record, &label->coverage);
	/* After the exit is written, since the daemon closes a run that has no process left. */
	count_process(label, op == OP_FORK);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *task)
{
	struct label *label = label_of(address_of(task));

	if (!label || task->pid != task->tgid)
		return 0;
	label->who.pid = task->tgid;
	report_process(label, OP_FORK, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct signal_struct *signal = task->signal;
	struct label *leader;
	int status;

	if (signal->live.counter)
		return 0;
	/* Two threads can each find that they were the last. */
	leader = label_of(address_of(task->group_leader));
	if (!leader || __sync_val_compare_and_swap(&leader->exited, 0, 1))
		return 0;
	status = signal->group_exit_code;
	if (!(signal->flags & SIGNAL_GROUP_EXIT))
		status = BPF_CORE_READ(task, group_leader, exit_code);
	note_exit(&leader->coverage, (u64)BPF_CORE_READ(task, group_leader, thread_pid));
	report_process(leader, OP_EXIT, status);
	return 0;
}
