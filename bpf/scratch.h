// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Working memory for one decision: a program's stack has only 512 bytes. */
#pragma once

#include "automaton.h"
#include "net_state.h"

#define NAME_BYTES (PATH_BYTES_MAX + 1)

/* Two names, and room before them for copies that overshoot. */
#define TEXT_MARGIN 64
#define TEXT_END (TEXT_MARGIN + 2 * NAME_BYTES + 64)

/* A file, or a name about to become one. All are kernel addresses but the last three. */
struct place {
	u64 mount; /* a struct vfsmount; 0 where the hook is not given one */
	u64 dentry;
	u64 inode; /* 0 if nothing has the name */
	u64 sb;
	u32 magic;
	u32 device;
	u32 type; /* S_IFREG and so on */
};

struct endpoint {
	u8 address[16];
	u64 socket;  /* a struct sock */
	bool own;    /* the peer is one of the run's own servers */
	bool repeat; /* a message to the peer that the socket is connected to */
};

/* A climb from a dentry to the run's root. */
struct walk {
	u64 head[HEAD_BYTES / 8]; /* a copy of the start of a dentry or a mount */
	u64 from_mount;
	u64 root_mount;
	u64 root_dentry;
	u64 proc_root;
	u64 dentry;
	u64 mount;
	u64 mount_root;
	u64 mount_parent;
	u64 mount_point;
	u64 fingerprint;
	u64 copied_fingerprint;
	u64 leaf_parent; /* 0 if the place is the root of its mount */
	u32 leaf_start;
	u32 renames;
	u32 status; /* of enum reason */
	bool checking;
	bool torn;
};

#define FOLDERS_KEPT 32
#define FOLDER_WAYS 4
#define FOLDER_PATH_BYTES 176

/* See folder_cache.h. */
struct folder_key {
	u64 dentry;
	u64 mount;
	u64 inode;
	u32 epoch;
	u32 renames;
	u32 mounts;
	u32 run;
	u64 table;
};

struct folder {
	struct folder_key key;
	struct match match;
	u32 size;
	u64 path[FOLDER_PATH_BYTES / 8]; /* with its last slash, which is the last byte */
};

/* A search among the mounts of a filesystem. */
struct search {
	u64 link;
	u64 first_named;
	u32 rank;
	bool allowed;
};

/* Reading an argument list, a piece at a time. */
struct arguments {
	u64 next;   /* the caller's next pointer */
	u64 string; /* what is left of the current argument, or 0 */
	u32 left;   /* if `packed`, how many arguments there are from `string` on */
	u32 fill;
	u32 total;
	bool packed;
	bool judging;
	bool whole;
};

struct scratch {
	char text[TEXT_END];
	struct record record; /* directly after the text, to go out in one piece with it */

	u32 busy;
	u32 start;    /* of the text in use, which grows towards the front */
	u32 name_end; /* of the name being built, after its NUL */
	u32 table;
	u32 access;
	u32 fed;
	u32 feed_end;
	struct match match;
	struct match policy_match; /* set aside while grants are tried */

	/* What the hook asks of every run. */
	struct record attempt;
	struct place at;
	struct place to;
	struct endpoint endpoint;
	u64 subject; /* what else the hook names: a link's text, a program being loaded */
	u64 call_arguments[CALL_ARGUMENTS + 1]; /* from 1, as in struct call_shape */

	struct place place; /* being named */
	struct walk walk;
	struct search search;
	struct arguments arguments;
	struct lookup lookup;
	struct naming naming;

	struct folder_key folder_key;
	u32 folder_entry; /* the one for that key */
	u32 folders_added;
	struct folder folders[FOLDERS_KEPT];
	union {
		char spare[NAME_BYTES]; /* for a string, until its length is known */
		u64 dns_reader[DNS_READER_BYTES / 8];
	};
};

_Static_assert(sizeof(struct scratch) >= 2 * TEXT_END + sizeof(struct record),
	       "the verifier adds the largest offset in the text to the largest size");

/* Userspace sets its size. Programs can be preempted, so one slot for each CPU is not enough. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct scratch);
} scratches __weak SEC(".maps");

/* Returns a slot that is now the caller's, searching past this CPU's own; or -1. */
int find_free_scratch(void);

INLINE struct scratch *claim_scratch(void)
{
	u32 slot = bpf_get_smp_processor_id();
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);

	if (scratch && !__sync_val_compare_and_swap(&scratch->busy, 0, 1))
		return scratch;
	slot = find_free_scratch();
	return bpf_map_lookup_elem(&scratches, &slot);
}

INLINE void release_scratch(struct scratch *scratch)
{
	__sync_lock_test_and_set(&scratch->busy, 0);
}

INLINE char *text_at(struct scratch *scratch, u64 offset)
{
	BOUND(offset, TEXT_END);
	return scratch->text + offset;
}

/* Starts an empty name in front of the text in use. */
INLINE void begin_name(struct scratch *scratch)
{
	scratch->name_end = scratch->start--;
	*text_at(scratch, scratch->start) = '\0';
}

/* Puts kernel memory in front of the name being built. The caller has checked that it fits. */
INLINE void prepend(struct scratch *scratch, const void *bytes, u64 size)
{
	BOUND(size, NAME_BYTES);
	scratch->start -= size;
	bpf_probe_read_kernel(text_at(scratch, scratch->start), size, bytes);
}

/* Makes a name of the string that a helper has read into `spare`, given the helper's result. */
INLINE void add_read_name(struct scratch *scratch, long size)
{
	begin_name(scratch);
	if (size > 0)
		prepend(scratch, scratch->spare, size - 1);
}

INLINE void add_kernel_string(struct scratch *scratch, u64 address)
{
	add_read_name(scratch,
		      bpf_probe_read_kernel_str(scratch->spare, NAME_BYTES, (void *)address));
}

INLINE u64 call_argument(const struct scratch *scratch, u64 position)
{
	BOUND(position, CALL_ARGUMENTS);
	return scratch->call_arguments[position];
}

INLINE void load_call_arguments(struct scratch *scratch)
{
	struct task_struct *task = bpf_get_current_task_btf();

	read_arguments(task, user_registers(task), scratch->call_arguments + 1);
}

INLINE const struct call_shape *shape_of(u64 call)
{
	BOUND(call, CALL_END - 1);
	return &call_shapes[call];
}
