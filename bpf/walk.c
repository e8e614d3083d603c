// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A rename during the climb could give a path that never existed. If `rename_lock` stood still,
 * there was none. Any rename on the host moves it, though, so otherwise the climb is repeated
 * without copying: if it meets the same dentries with the same sequence counts, the path was true
 * in between.
 */
#include "walk.h"

#include "name.h"

#define STEPS_MAX (1 << 17)

u64 rename_lock_address;

INLINE void enter_mount(struct walk *walk, u64 mount)
{
	/* For mount 0 the read fails and leaves zeros, which match no dentry. */
	bpf_probe_read_kernel(walk->head, FIELD_OFFSET(struct mount, mnt.mnt_root) + 8,
			      (void *)mount);
	walk->mount = mount;
	walk->mount_root = HEAD(walk, u64, struct mount, mnt.mnt_root);
	walk->mount_parent = HEAD(walk, u64, struct mount, mnt_parent);
	walk->mount_point = HEAD(walk, u64, struct mount, mnt_mountpoint);
}

INLINE void start_pass(struct scratch *scratch, bool checking)
{
	struct walk *walk = &scratch->walk;

	if (!checking) {
		scratch->start = scratch->name_end - 1;
		walk->renames = read_sequence(rename_lock_address);
		walk->torn = false;
		walk->leaf_parent = 0;
	}
	walk->checking = checking;
	walk->fingerprint = 0;
	walk->dentry = scratch->place.dentry;
	enter_mount(walk, walk->from_mount);
}

/* Returns 1 if the outcome stands, or starts another pass. */
INLINE long end_pass(struct scratch *scratch, enum reason status)
{
	struct walk *walk = &scratch->walk;
	bool settled;

	if (walk->checking)
		settled = !walk->torn && walk->fingerprint == walk->copied_fingerprint;
	else
		settled =
			!(walk->renames & 1) && walk->renames == read_sequence(rename_lock_address);
	if (settled) {
		walk->status = status;
		return 1;
	}
	walk->copied_fingerprint = walk->fingerprint;
	start_pass(scratch, !walk->checking);
	return 0;
}

INLINE bool is_own_proc_entry(struct walk *walk)
{
	return proc_subject(HEAD(walk, u64, struct dentry, d_inode)) ==
	       (u64)PEEK(struct task_struct, bpf_get_current_task(), group_leader, thread_pid);
}

/* Returns whether the name fitted. */
INLINE bool add_component(struct scratch *scratch, u64 parent)
{
	struct walk *walk = &scratch->walk;
	u32 size = HEAD(walk, u32, struct dentry, d_name.len);

	if (size >= NAME_BYTES || scratch->name_end - scratch->start + size + 1 > NAME_BYTES)
		return false;
	if (parent == walk->proc_root && is_own_proc_entry(walk))
		prepend(scratch, "self", 4);
	else
		copy_name(scratch, size);
	if (walk->dentry == scratch->place.dentry) {
		walk->leaf_start = scratch->start;
		walk->leaf_parent = parent;
	}
	*text_at(scratch, --scratch->start) = '/';
	return true;
}

static long climb(u32 step, struct scratch **context)
{
	struct scratch *scratch = *context;
	struct walk *walk = &scratch->walk;
	u64 parent;
	u32 sequence;

	if (walk->dentry == walk->root_dentry && walk->mount == walk->root_mount)
		return end_pass(scratch, REASON_NONE);
	if (walk->dentry == walk->mount_root) {
		if (walk->mount_parent == walk->mount)
			return end_pass(scratch, REASON_NO_NAME);
		walk->dentry = walk->mount_point;
		enter_mount(walk, walk->mount_parent);
		return 0;
	}
	bpf_probe_read_kernel(walk->head, HEAD_BYTES, (void *)walk->dentry);
	parent = HEAD(walk, u64, struct dentry, d_parent);
	sequence = HEAD(walk, u32, struct dentry, d_seq);
	walk->torn |= sequence & 1;
	walk->fingerprint = (walk->fingerprint + walk->dentry) * 0x9e3779b97f4a7c15 + sequence;
	if (parent == walk->dentry || !parent)
		return end_pass(scratch, REASON_NO_NAME);
	if (!walk->checking && !add_component(scratch, parent)) {
		/* No second look: to refuse on a torn path is safe. */
		walk->status = REASON_PATH_TOO_LONG;
		return 1;
	}
	walk->dentry = parent;
	return 0;
}

GLOBAL int walk_path(struct scratch *scratch, u64 mount, u64 root_mount, u64 root_dentry)
{
	struct scratch *context;
	struct walk *walk;

	if (!scratch)
		return REASON_NO_NAME;
	walk = &scratch->walk;
	walk->from_mount = mount;
	walk->root_mount = root_mount;
	walk->root_dentry = root_dentry;
	walk->proc_root = 0;
	if (scratch->place.magic == PROC_MAGIC)
		walk->proc_root = (u64)PEEK(struct super_block, scratch->place.sb, s_root);
	walk->status = REASON_NAME_UNSTABLE;
	start_pass(scratch, false);
	context = scratch;
	bpf_loop(STEPS_MAX, climb, &context, 0);
	return (int)walk->status;
}
