// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which runs cover a task. */
#pragma once

#include "arch.h"
#include "load.h"
#include "record.h"
#include "run.h"
#include "trace_state.h"

enum label_flag {
	LABEL_PROBE = 1 << 0,
	LABEL_LOADER = 1 << 1,	       /* the program may be a dynamic loader, run directly */
	LABEL_LOADED = 1 << 2,	       /* and it has mapped the program that it was given */
	LABEL_MOUNTS_PRIVATE = 1 << 3, /* what it mounts cannot spread to the run's namespace */
	LABEL_ON_OVERLAY = 1 << 4,     /* it has changed a file on an overlay */
	LABEL_CUTTING_OFF = 1 << 7,    /* LABEL_MOUNTS_PRIVATE is due if this call succeeds */
};

enum exec_stage {
	EXEC_NONE,
	EXEC_SCRIPT,	  /* an interpreter comes next */
	EXEC_ELF,	  /* a file opened now is the dynamic loader */
	EXEC_ELF_DYNAMIC, /* and it was */
};

struct coverage {
	u32 runs[RUNS_PER_TASK]; /* handles, or 0 */
};

/* A run's decision on an exec, kept until the event can be written. */
struct exec_verdict {
	u32 rank; /* 0 if there is nothing left to write */
	u32 table;
	u32 states[2]; /* where `args` rules go on, for the program and for its interpreter */
};

struct label {
	struct coverage coverage;
	struct identity who;
	u64 born; /* the task's start time, which tells it from the last one at its address */
	u32 thread;
	u32 exited;  /* in the leader's label: the process's exit has been written */
	u32 counted; /* there too: a bit for each run that counts the process */
	u32 exempt;  /* there too: of enum exemption */
	u8 flags;

	/* The call under way. */
	u8 call;
	u8 awaiting; /* a bit for each run that wants the result */
	u8 turn;     /* which run is being asked */
	u32 calls;
	u32 denied_by;
	struct object socket; /* to remember as a server if the call succeeds */
	struct exec_verdict exec[RUNS_PER_TASK];
	u8 exec_stage;
	struct trace_state trace;
};

/*
 * Keyed by the task's address, and preallocated. Task storage would be the usual choice, but on
 * Linux 6.1 a look-up there can fail under preemption, and a task without a label is allowed.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TASKS_MAX);
	__type(key, u64);
	__type(value, struct label);
} labels __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, RUNS_MAX);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, u32);
	__type(value, struct run);
} runs __weak SEC(".maps");

INLINE u64 spread(u64 address, u64 buckets)
{
	return (address * 0x9e3779b97f4a7c15 >> 40) & (buckets - 1);
}

#define LABEL_BUCKETS 8192

/*
 * A look-up in `labels` costs more than all else that most hooks do. The low half of a bucket is
 * never less than the labels whose task leads to it, and the high half than those among them that
 * a hook has spoken for in a CALL_OTHER.
 */
extern u32 label_counts[LABEL_BUCKETS];
#define ONE_IN_OTHER_CALL (1 << 16)
_Static_assert(TASKS_MAX < ONE_IN_OTHER_CALL, "neither half overflows");

INLINE u32 *bucket_of(u64 task)
{
	return &label_counts[spread(task, LABEL_BUCKETS)];
}

/* For a caller that has looked at the bucket. */
INLINE struct label *look_up_label(u64 task)
{
	return bpf_map_lookup_elem(&labels, &task);
}

INLINE struct label *label_of(u64 task)
{
	return *bucket_of(task) ? look_up_label(task) : NULL;
}

INLINE struct label *current_label(void)
{
	return label_of(bpf_get_current_task());
}

/* NULL for 0, and for a run that has ended. */
INLINE struct run *run_of(u32 handle)
{
	u32 slot = RUN_SLOT(handle);
	struct run *run;

	if (!handle)
		return NULL;
	run = bpf_map_lookup_elem(&runs, &slot);
	return run && run->handle == handle ? run : NULL;
}

/* Not `handle`, which changes if the run is retired in the middle of a decision. */
INLINE u32 handle_of(const struct run *run)
{
	return run->last_handle;
}

INLINE bool covers(const struct run *run, const struct coverage *coverage)
{
	for (int i = 0; i < RUNS_PER_TASK; i++)
		if (coverage->runs[i] == handle_of(run))
			return true;
	return false;
}

INLINE bool covers_task(const struct run *run, u64 task)
{
	const struct label *label = label_of(task);

	return label && covers(run, &label->coverage);
}

INLINE bool enforces(const struct run *run, const struct label *label)
{
	return !run->observe || label->flags & LABEL_PROBE;
}

INLINE u64 ticket(const struct label *label)
{
	return (u64)label->thread << 32 | label->calls;
}

INLINE u32 uid_of(u64 task)
{
	return PEEK(struct task_struct, task, real_cred, uid.val);
}

/* `lsm` is tuned for each call, the other backend for its start: see PEEK(). */
INLINE u32 current_uid(void)
{
	if (on_lsm)
		return bpf_get_current_task_btf()->real_cred->uid.val;
	return uid_of(bpf_get_current_task());
}

/* Counts a task in or out of its bucket's high half. The other backend looks at every call. */
INLINE void count_other_call(u64 task, int change)
{
	if (on_lsm)
		__sync_fetch_and_add(bucket_of(task), change * ONE_IN_OTHER_CALL);
}

/* This and the next are for the current task's own label. */
INLINE void reset_call(struct label *label)
{
	if (label->call == CALL_OTHER)
		count_other_call(bpf_get_current_task(), -1);
	label->calls++;
	label->call = CALL_NONE;
	label->awaiting = 0;
	label->denied_by = 0;
	label->socket.address = 0;
}

/* Notes that a hook has spoken for the current call, so that its result is joined to the event. */
INLINE void enter_call(struct label *label)
{
	enum call call = current_call();

	if (call == CALL_NONE || call != label->call) {
		reset_call(label);
		label->call = call;
		if (call == CALL_OTHER)
			count_other_call(bpf_get_current_task(), 1);
	}
	label->who.uid = current_uid();
}

/* The kernel is acting with other credentials, as an overlay does on its layers. */
INLINE bool credentials_borrowed(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return task->cred != task->real_cred;
}

INLINE struct file *file_of(u64 task, int fd)
{
	struct fdtable *table = PEEK(struct task_struct, task, files, fdt);
	struct file *file = NULL;

	if (fd >= 0 && (u32)fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(u64), BPF_CORE_READ(table, fd) + fd);
	return file;
}

INLINE struct file *file_at(int fd)
{
	return file_of(bpf_get_current_task(), fd);
}

/* A pid's number in the current task's pid namespace, which it must be visible in. */
INLINE int pid_at_level(const struct pid *pid, u64 level)
{
	int number = 0;

	bpf_probe_read_kernel(&number, sizeof(number),
			      (char *)pid + FIELD_OFFSET(struct pid, numbers) +
				      level * bpf_core_type_size(struct upid));
	return number;
}

INLINE int pid_seen_by_caller(const struct pid *pid)
{
	return pid_at_level(pid,
			    PEEK(struct task_struct, bpf_get_current_task(), thread_pid, level));
}
