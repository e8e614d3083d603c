// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "name.h"

#include "conditions.h"
#include "folder_cache.h"
#include "walk.h"

#define MOUNTS_SEARCHED 65536

GLOBAL int find_place(struct place *place, u64 mount, u64 dentry)
{
	u64 inode = LOAD(struct dentry, dentry, d_inode);
	u64 sb = LOAD(struct dentry, dentry, d_sb);

	if (!place)
		return 0;
	*place = (struct place){ mount, dentry, inode, .sb = sb };
	place->magic = (u32)LOAD(struct super_block, sb, s_magic);
	if (inode)
		place->type = (u16)LOAD(struct inode, inode, i_mode) & S_IFMT;
	if (place->type == S_IFCHR)
		place->device = PEEK(struct inode, inode, i_rdev);
	return 0;
}

INLINE u32 rank_name(struct scratch *scratch)
{
	feed(scratch, scratch->start, scratch->name_end, true);
	return rank_of(scratch, scratch->access);
}

/* For a name that the policy is not asked about. */
INLINE u32 rank_without_rules(struct scratch *scratch, u32 rank)
{
	scratch->match = (struct match){ .state = STATE_DONE };
	return rank;
}

INLINE u32 rank_unnamed(struct scratch *scratch, enum reason reason)
{
	scratch->record.flags |= EVENT_PATH_CUT;
	return rank_without_rules(scratch, DENIED(reason));
}

/* Newer kernels keep a filesystem's mounts in a chain of plain pointers, not a list. */
INLINE bool mounts_are_chained(void)
{
	return bpf_core_field_exists(struct mount___chained, mnt_next_for_sb);
}

INLINE u64 first_mount_link(u64 sb)
{
	if (mounts_are_chained())
		return (u64)PEEK(struct super_block___chained, sb, s_mounts);
	return (u64)PEEK(struct super_block, sb, s_mounts.next);
}

INLINE struct mount *take_mount(struct search *search, u64 sb)
{
	u64 link = search->link;

	if (!link)
		return NULL;
	if (mounts_are_chained()) {
		search->link = (u64)PEEK(struct mount___chained, link, mnt_next_for_sb);
		return (struct mount *)link;
	}
	if (link == sb + FIELD_OFFSET(struct super_block, s_mounts))
		return NULL;
	search->link = (u64)PEEK(struct list_head, link, next);
	return CONTAINER(link, struct mount, mnt_instance);
}

struct searching {
	struct scratch *scratch;
	struct run *run;
};

static long try_mount(u32 tried, struct searching *searching)
{
	struct scratch *scratch = searching->scratch;
	struct run *run = searching->run;
	struct search *search = &scratch->search;
	struct mount *mount = take_mount(search, scratch->place.sb);

	if (!mount)
		return 1;
	if ((u64)BPF_CORE_READ(mount, mnt_ns) != run->mount_namespace ||
	    walk_path(scratch, (u64)mount, run->root_mount, run->root_dentry))
		return 0;
	/* Without BPF LSM nearly every mount is read-only, and a stream comes from outside them. */
	if (on_lsm && scratch->access == ACCESS_WRITE &&
	    BPF_CORE_READ(mount, mnt.mnt_flags) & MNT_READONLY)
		return 0;
	if (!search->first_named)
		search->first_named = (u64)mount;
	search->rank = rank_name(scratch);
	search->allowed = allows(search->rank);
	return search->allowed;
}

/* A pipe, a memory file and the like, on a filesystem that is mounted nowhere. */
INLINE u32 rank_anonymous(struct scratch *scratch)
{
	struct place *place = &scratch->place;

	scratch->start = scratch->name_end;
	if (PEEK(struct dentry, place->dentry, d_name.len) > 1) {
		add_kernel_string(scratch, (u64)PEEK(struct dentry, place->dentry, d_name.name));
	} else {
		add_kernel_string(scratch, (u64)PEEK(struct super_block, place->sb, s_type, name));
		scratch->record.number = (u32)PEEK(struct inode, place->inode, i_ino);
		scratch->record.flags |= RECORD_INODE;
	}
	scratch->record.flags |= EVENT_SPECIAL;
	return rank_without_rules(scratch, scratch->access == ACCESS_EXEC
						   ? DENIED(REASON_ANONYMOUS)
						   : ALLOWED(REASON_ANONYMOUS));
}

/* A filesystem that the run's namespace does not have. Only a nested sandbox's own get a name. */
INLINE u32 rank_unmounted(struct scratch *scratch, struct run *run)
{
	struct place *place = &scratch->place;
	u64 root = (u64)PEEK(struct super_block, place->sb, s_root);
	int failure;

	if (PEEK(struct super_block, place->sb, s_flags) & SB_KERNMOUNT)
		return rank_anonymous(scratch);
	failure = walk_path(scratch, 0, 0, root);
	if (failure || !owns_filesystem(run, place->sb))
		return rank_unnamed(scratch, failure ? failure : REASON_NO_NAME);
	if (place->magic == TMPFS_MAGIC) {
		scratch->record.flags |= EVENT_PRIVATE;
		return rank_without_rules(scratch, scratch->access == ACCESS_EXEC
							   ? DENIED(REASON_PRIVATE)
							   : ALLOWED(REASON_PRIVATE));
	}
	if (scratch->name_end - scratch->start > NAME_BYTES - sizeof("/dev/pts"))
		return rank_unnamed(scratch, REASON_PATH_TOO_LONG);
	if (place->magic == PROC_MAGIC)
		prepend(scratch, "/proc", 5);
	else if (place->magic == DEVPTS_MAGIC && place->device == DEVICE_PTMX)
		prepend(scratch, "/dev", 4);
	else if (place->magic == DEVPTS_MAGIC)
		prepend(scratch, "/dev/pts", 8);
	else
		return rank_unnamed(scratch, REASON_NO_NAME);
	return rank_name(scratch);
}

INLINE bool is_overlay_layer(const struct place *place)
{
	return is_internal_mount(place) &&
	       !(PEEK(struct super_block, place->sb, s_flags) & SB_KERNMOUNT);
}

/*
 * The mount is unknown or not the run's, so look for the file among those that are. If bind mounts
 * give it several names there, one that is allowed decides: the caller could have used that one.
 */
INLINE u32 rank_foreign(struct scratch *scratch, struct run *run)
{
	struct searching searching = { scratch, run };
	struct search *search = &scratch->search;
	int failure;

	if (is_overlay_layer(&scratch->place))
		return RANK_INTERNAL;
	*search = (struct search){ .link = first_mount_link(scratch->place.sb) };
	bpf_loop(MOUNTS_SEARCHED, try_mount, &searching, 0);
	if (search->allowed)
		return search->rank;
	if (!search->first_named)
		return rank_unmounted(scratch, run);
	failure = walk_path(scratch, search->first_named, run->root_mount, run->root_dentry);
	return failure ? rank_unnamed(scratch, failure) : rank_name(scratch);
}

INLINE u32 rank_by_policy(struct scratch *scratch, struct run *run)
{
	int failure = REASON_NO_NAME;

	begin_name(scratch);
	if (scratch->place.mount) {
		if (on_lsm && recall_folder(scratch, run))
			return rank_of(scratch, scratch->access);
		failure =
			walk_path(scratch, (u64)CONTAINER(scratch->place.mount, struct mount, mnt),
				  run->root_mount, run->root_dentry);
	}
	if (failure == REASON_NO_NAME)
		return rank_foreign(scratch, run);
	if (failure)
		return rank_unnamed(scratch, failure);
	if (!on_lsm)
		return rank_name(scratch);
	match_and_keep_folder(scratch);
	return rank_of(scratch, scratch->access);
}

GLOBAL u32 rank_place(struct scratch *scratch, struct run *run)
{
	u32 rank;

	if (!scratch || !run)
		return DENIED(REASON_NO_NAME);
	rank = rank_by_policy(scratch, run);
	rank = with_grants(scratch, run, rank, scratch->start, scratch->name_end, scratch->access);
	return rank == RANK_INTERNAL ? rank : with_conditions(scratch, run, rank);
}
