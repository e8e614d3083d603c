// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Puts a process that already exists into a run, or takes it out. */
#pragma once

#include "task.h"

enum exemption {
	EXEMPT_WITNESS = 1 << 0, /* sworn itself, or a helper that the kernel started */
	EXEMPT_UNTIL_EXEC =
		1 << 1, /* PID 1's child, still setting up the service that it will be */
	EXEMPT_ADMIN_USER = 1 << 2,
	EXEMPT_ADMIN_PROGRAM = 1 << 3,
	EXEMPT_ADMIN_CGROUP = 1 << 4,
};

/* Gives a task a label with no run in it, if it has none. Returns whether it has one now. */
int ensure_label(u64 task);

/* Adds a run to a label. Returns 1, 0 if it was there, or -1 if there is no room. */
int join_run(struct label *label, struct run *run);

/*
 * Covers every thread of the task's process, and writes an event that says so. `existing` is for a
 * process that is found, not caught in the act of matching. Returns 1 if any was new, else 0; or
 * -1.
 */
int cover_process(u64 task, u32 handle, bool existing);

/* For an outcome of that which nothing can refuse: the process goes on outside the run. */
INLINE int admit_miss(int outcome, u32 handle)
{
	struct run *run = outcome < 0 ? run_of(handle) : NULL;

	if (run)
		run->missed_process = true;
	return outcome;
}

int uncover_process(u64 task, u32 handle);

/* Paths in the run are to be as this task sees them. */
INLINE void take_view(struct run *run, u64 task)
{
	struct vfsmount *root = PEEK(struct task_struct, task, fs, root.mnt);

	run->root_mount = (u64)CONTAINER(root, struct mount, mnt);
	run->root_dentry = (u64)PEEK(struct task_struct, task, fs, root.dentry);
	run->mount_namespace = (u64)PEEK(struct task_struct, task, nsproxy, mnt_ns);
	run->user_level = PEEK(struct task_struct, task, real_cred, user_ns, level);
}

INLINE void take_streams(struct run *run, u64 task)
{
	for (int fd = 0; fd < STREAM_COUNT; fd++) {
		struct file *file = file_of(task, fd);
		struct inode *inode = BPF_CORE_READ(file, f_inode);

		run->streams[fd] = (struct object){ (u64)inode, BPF_CORE_READ(inode, i_ino) };
		run->stream_modes[fd] = BPF_CORE_READ(file, f_mode);
	}
}

/* Makes a task that has one thread, and has yet to exec, the first of a run. Returns 0 or an errno.
 */
int start_with(u64 task, struct run *run);

INLINE u64 leader_of(u64 task)
{
	return LOAD(struct task_struct, task, group_leader);
}

INLINE u64 parent_of(u64 task)
{
	return (u64)PEEK(struct task_struct, task, real_parent);
}
