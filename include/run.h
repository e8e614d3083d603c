// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A live run as the kernel programs see it. Userspace maps the array of these into its memory. */
#pragma once

#include "bounds.h"
#include "types.h"

/* A handle is a slot and a generation, so that a label left by an ended run matches no later one.
 */
#define RUN_SLOT(handle) ((handle) % RUNS_MAX)

enum table_size {
	TABLE_SMALL,
	TABLE_MEDIUM,
	TABLE_LARGE,
	TABLE_SIZES
};

/* Matches no label, and keeps the slot taken. */
#define HANDLE_RETIRED 1

#define GRANTS_MAX 6

/* A slot has two places for tables, to switch its policy between, and one for each grant. */
#define TABLES_PER_RUN (2 + GRANTS_MAX)

/* Says which table in one word, so that a policy is switched in one store. */
#define TABLE_ID(generation, size, index) ((generation) << 18 | (size) << 16 | (index))
#define TABLE_GENERATION_OF(id) ((id) >> 18)
#define TABLE_SIZE_OF(id) ((id) >> 16 & 3)
#define TABLE_INDEX_OF(id) ((id)&0xffff)

#define STREAM_COUNT 3
#define RECENT_SOCKETS 8
#define RUN_ID_BYTES 48
#define CGROUP_NAME_BYTES 128

/* A kernel object by address, with a number that tells it from a later one at the same address. */
struct object {
	u64 address;
	u64 inode_number;
};

struct grant {
	u64 until; /* CLOCK_BOOTTIME */
	u64 table;
};

struct run {
	/* Set by userspace, `handle` last. */
	u32 handle;	 /* 0 while the slot is free */
	u32 last_handle; /* the same, but it stays when the run is retired or ends */
	u32 ring;	 /* the slot whose ring buffer it writes to */
	u32 ring_bytes;
	u32 collector; /* its pid */
	u32 owner;     /* the ordinary user who asked for the run, or 0 */
	u64 deadline;  /* CLOCK_BOOTTIME; 0 for none, as for the limits below */

	/* From here to `standing`, a run that the kernel starts is a copy of its rule's. */
	u32 table;
	u32 previous_table; /* stays in the kernel until the next switch */
	u64 wall_limit;
	u64 sent_max;
	u32 execs_max;
	u32 processes_max;
	u8 observe;
	u8 nested_sandboxes;
	u8 deny_on_loss;
	u8 confined;	  /* tracepoint backend: Landlock and seccomp are on the command */
	u8 without_rules; /* it has no policy, so events have no verdict */
	u8 ambient;	  /* it covers a user or the host, not one agent */
	u16 user_level;	  /* how deep the run's user namespace is nested */
	u64 root_mount;	  /* paths start at this root, in this mount namespace */
	u64 root_dentry;
	u64 mount_namespace;

	u32 standing; /* the handle of the run that it is a copy of; see selection.h */
	u32 first_process;
	u64 subject; /* the pid or the cgroup id that it was started for */
	struct object streams[STREAM_COUNT];
	u32 stream_modes[STREAM_COUNT];
	u32 granted; /* whether there has ever been a grant */
	struct grant grants[GRANTS_MAX];

	/* Kept by the programs. */
	u64 attempted;
	u64 lost;
	u64 sent;
	u32 execs;
	s32 processes;
	s32 tasks;
	s32 open_files;
	u32 exhausted; /* the reason of the budget that ran out */
	u32 next_socket;
	struct object recent_sockets[RECENT_SOCKETS];

	char id[RUN_ID_BYTES];
	char cgroup[CGROUP_NAME_BYTES]; /* that a copy was started for, which may soon be gone */
	u64 started; /* CLOCK_BOOTTIME of a copy; in the daemon's own slot, the wall clock at boot
		      */
	u16 used_io_uring;    /* tracepoint backend, which cannot see what was done with it */
	u16 missed_process;   /* one joined its cgroup or was found, and could not be covered */
	u32 tables_installed; /* userspace's: a bit for each of the slot's places and sizes */
};

_Static_assert(sizeof(struct run) == 640, "runs do not share cache lines");

enum role {
	ROLE_COMMAND,
	ROLE_PROBE,	/* always enforced, and kept out of the run's counts */
	ROLE_COLLECTOR, /* not covered by the run; just known to it */
};

/* The argument of the `enrol` program, with which a process joins a run. */
struct enrolment {
	u32 handle;
	u32 role;
};

/* What the `list_members` iterator writes for each thread. */
struct member {
	u32 runs[RUNS_PER_TASK];
	s32 pid; /* of its process, in the reader's pid namespace */
};
