// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cover.h"

#include "conditions.h"
#include "name.h"

/* Two CPUs may both fill one in. They write the same, and no run is in it before `process` is. */
GLOBAL int ensure_label(u64 task)
{
	u64 leader = leader_of(task);
	const struct label *kin = label_of(leader == task ? parent_of(task) : leader);
	struct label *label = label_of(task);

	if (!label) {
		add_blank_label(task, BPF_NOEXIST);
		label = label_of(task);
	}
	if (!label || label->who.process)
		return label != NULL;
	__sync_val_compare_and_swap(&label->thread, 0, next_identifier());
	label->born = PEEK(struct task_struct, task, start_time);
	label->who.pid = PEEK(struct task_struct, task, tgid);
	if (kin) {
		label->who.parent = leader == task ? kin->who.process : kin->who.parent;
		label->who.image = leader == task ? 0 : kin->who.image;
	}
	__sync_lock_test_and_set(&label->who.process,
				 kin && leader != task ? kin->who.process : label->thread);
	return true;
}

/* Ordinary users must not be able to fill a label, and so keep the host's runs out of it. */
INLINE bool has_its_share_of_users(const struct label *label)
{
	u32 count = 0;

	for (int i = 0; i < RUNS_PER_TASK; i++) {
		const struct run *run = run_of(label->coverage.runs[i]);

		count += run && run->owner;
	}
	return count >= USERS_RUNS_PER_TASK;
}

/* A warden knows one policy only, so it must not act for a process that is under two. */
INLINE void mark_shared(const struct label *label, const struct run *joining)
{
	ROLLED
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct view *theirs = view_of(label->coverage.runs[i]);
		struct view *ours = view_of(handle_of(joining));

		if (theirs)
			theirs->shared = true;
		if (ours && run_of(label->coverage.runs[i]))
			ours->shared = true;
	}
}

GLOBAL int join_run(struct label *label, struct run *run)
{
	if (!label || !run)
		return -1;
	if (covers(run, &label->coverage))
		return 0;
	if (run->owner && has_its_share_of_users(label))
		return -1;
	mark_shared(label, run);
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		u32 old = label->coverage.runs[i];
		u32 found;

		if (run_of(old))
			continue;
		__sync_fetch_and_and(&label->counted, ~(1U << i));
		label->exec[i] = (struct exec_verdict){};
		found = __sync_val_compare_and_swap(&label->coverage.runs[i], old, handle_of(run));
		if (found == handle_of(run))
			return 0;
		if (found != old)
			continue;
		__sync_fetch_and_add(&run->tasks, 1);
		return 1;
	}
	return -1;
}

INLINE void leave_run(struct label *label, struct run *run)
{
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		if (__sync_val_compare_and_swap(&label->coverage.runs[i], handle_of(run), 0) !=
		    handle_of(run))
			continue;
		__sync_fetch_and_add(&run->tasks, -1);
		if (__sync_fetch_and_and(&label->counted, ~(1U << i)) >> i & 1)
			__sync_fetch_and_add(&run->processes, -1);
	}
}

int move_thread(u64 task, struct run *run, bool joining);

GLOBAL int move_thread(u64 task, struct run *run, bool joining)
{
	struct label *label = !joining || ensure_label(task) ? label_of(task) : NULL;

	if (!run || !label)
		return joining ? -1 : 0;
	if (joining)
		return join_run(label, run);
	leave_run(label, run);
	return 0;
}

struct threads {
	struct run *run;
	u64 leader;
	u64 link;
	u64 changed;
	u64 failed;
	u64 joining;
};

static long move_next_thread(u32 count, struct threads *threads)
{
	u64 task;

	threads->link = (u64)PEEK(struct list_head, threads->link, next);
	task = (u64)CONTAINER(threads->link, struct task_struct, thread_node);
	/* The list's head is in no task, so that is where this ends. */
	if (threads->link == (u64)PEEK(struct task_struct, threads->leader, signal) +
				     FIELD_OFFSET(struct signal_struct, thread_head) ||
	    leader_of(task) != threads->leader)
		return 1;
	/* As bits, so that the verifier need not count along. */
	task = (u32)move_thread(task, threads->run, threads->joining);
	threads->changed |= task;
	threads->failed |= task >> 31;
	return 0;
}

INLINE int move_threads(u64 leader, struct run *run, bool joining)
{
	struct threads threads = { run, leader, .joining = joining };

	threads.link = (u64)PEEK(struct task_struct, leader, signal) +
		       FIELD_OFFSET(struct signal_struct, thread_head);
	bpf_loop(TASKS_MAX, move_next_thread, &threads, 0);
	return threads.failed ? -1 : threads.changed != 0;
}

INLINE void announce(u64 task, struct label *label, struct run *run, bool existing)
{
	struct scratch *scratch = claim_scratch();

	if (!scratch) {
		count_loss(run);
		return;
	}
	label->who.uid = uid_of(task);
	scratch->record = (struct record){ .op = OP_EXEC, .action = ACTION_ADOPT };
	scratch->record.flags = existing ? RECORD_EXISTING : 0;
	scratch->start = TEXT_END;
	scratch->table = run->table;
	scratch->access = ACCESS_READ;
	find_file(&scratch->place, PEEK(struct task_struct, task, mm, exe_file));
	if (scratch->place.dentry)
		rank_place(scratch, run);
	scratch->record.path_size = TEXT_END - scratch->start;
	report(scratch, label, run);
	release_scratch(scratch);
}

/* The number alone may have gone to another process, if the collector is dead. */
INLINE bool is_collector(u64 leader, const struct run *run)
{
	const struct label *label = label_of(leader);

	return label && label->exempt & EXEMPT_WITNESS &&
	       PEEK(struct task_struct, leader, tgid) == (int)run->collector;
}

GLOBAL int cover_process(u64 task, u32 handle, bool existing)
{
	struct run *run = run_of(handle);
	u64 leader = leader_of(task);
	struct label *label;
	int first, rest;

	if (!run || is_collector(leader, run) ||
	    !PEEK(struct task_struct, leader, signal, live.counter))
		return 0;
	first = move_thread(leader, run, true);
	label = label_of(leader);
	if (first < 0 || !label)
		return -1;
	if (first) {
		__sync_val_compare_and_swap(&run->first_process, 0, label->who.process);
		count_process(label, true);
		/* One that has yet to run is about to get its fork event. */
		if (existing || !(PEEK(struct task_struct, leader, __state) & TASK_NEW))
			announce(leader, label, run, existing);
		/* It may have begun to exit before it had the label. */
		if (!PEEK(struct task_struct, leader, signal, live.counter))
			count_process(label, false);
	} else if (!existing) {
		return 0;
	}
	rest = move_threads(leader, run, true);
	return rest < 0 ? -1 : first | rest;
}

GLOBAL int uncover_process(u64 task, u32 handle)
{
	struct run *run = run_of(handle);
	u64 leader = leader_of(task);

	if (run && covers_task(run, leader))
		move_threads(leader, run, false);
	return 0;
}

GLOBAL int start_with(u64 task, struct run *run)
{
	struct label *label = ensure_label(task) ? label_of(task) : NULL;

	if (!run || !label || join_run(label, run) < 0)
		return ENOSPC;
	take_view(run, task);
	take_streams(run, task);
	run->first_process = label->who.process;
	count_process(label, true);
	__sync_fetch_and_and(&label->exempt, ~EXEMPT_WITNESS);
	return 0;
}
