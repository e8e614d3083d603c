// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One name for a file: its path in the run's mount namespace, whatever chroot, bind mount or nested
 * namespace the caller reached it through.
 */
#pragma once

#include "match.h"

/* Not a rank: the kernel is using a layer of an overlay, whose own file has been judged. */
#define RANK_INTERNAL 0xffffffffU

/*
 * Adds the name of `scratch->place` to the text, leaves what the policy says of it in
 * `scratch->match`, and returns the rank for `scratch->access`.
 */
u32 rank_place(struct scratch *scratch, struct run *run);

/* Fill in a place. `mount` is a struct vfsmount or 0, and `path` the address of a struct path. */
int find_place(struct place *place, u64 mount, u64 dentry);

INLINE void find_path(struct place *place, const struct path *path)
{
	u64 address = address_of(path);

	find_place(place, LOAD(struct path, address, mnt), LOAD(struct path, address, dentry));
}

INLINE void find_file(struct place *place, const struct file *file)
{
	find_path(place, (struct path *)(address_of(file) + FIELD_OFFSET(struct file, f_path)));
}

/* The folder that a relative name starts at. */
INLINE void find_base(struct place *place, int fd)
{
	struct fs_struct *fs = (void *)LOAD(struct task_struct, bpf_get_current_task(), fs);

	if (fd == AT_FDCWD)
		find_path(place, __builtin_preserve_access_index(&fs->pwd));
	else
		find_file(place, file_at(fd));
}

/* Filesystems that a nested sandbox made, by superblock. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, u64);
	__type(value, struct coverage);
} own_mounts __weak SEC(".maps");

INLINE bool owns_filesystem(const struct run *run, u64 sb)
{
	const struct coverage *owners = bpf_map_lookup_elem(&own_mounts, &sb);

	return owners && covers(run, owners);
}

/* The struct pid that a file in /proc is about, or 0. */
INLINE u64 proc_subject(u64 inode)
{
	return (u64)PEEK(struct proc_inode, CONTAINER(inode, struct proc_inode, vfs_inode), pid);
}

/* A mount that is the kernel's own: of pipes, of memory files, or of an overlay's layer. */
INLINE bool is_internal_mount(const struct place *place)
{
	return place->mount && (u64)PEEK(struct mount, CONTAINER(place->mount, struct mount, mnt),
					 mnt_ns) == MNT_NS_INTERNAL;
}
