// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "folder_cache.h"

#include "walk.h"

#define EPOCHS 1024

u64 mount_lock_address;

/* Each counts the folders freed among the inodes whose address leads to it. */
static u32 epochs[EPOCHS];

SEC("lsm/inode_free_security")
int BPF_PROG(on_inode_gone, struct inode *inode)
{
	if ((inode->i_mode & S_IFMT) == S_IFDIR)
		__sync_fetch_and_add(&epochs[spread(address_of(inode), EPOCHS)], 1);
	return 0;
}

/* As read_sequence(). */
INLINE u32 load_sequence(u64 address)
{
	return address ? (u32)load_word(address) : 1;
}

INLINE bool same_key(const struct folder_key *a, const struct folder_key *b)
{
	const u64 *left = (const u64 *)a, *right = (const u64 *)b;
	u64 difference = 0;

	for (u32 i = 0; i < sizeof(*a) / sizeof(u64); i++)
		difference |= left[i] ^ right[i];
	return !difference;
}

/*
 * With one place for each, two of the five folders that starting a program takes would often keep
 * pushing each other out.
 */
INLINE u32 choose_entry(struct scratch *scratch, u64 dentry)
{
	u32 first = spread(dentry, FOLDERS_KEPT / FOLDER_WAYS) * FOLDER_WAYS;

	for (u32 way = 0; way < FOLDER_WAYS; way++)
		if (scratch->folders[first + way].key.dentry == dentry)
			return first + way;
	return first + scratch->folders_added++ % FOLDER_WAYS;
}

/* Read back from memory, so that the verifier follows what comes next once for all ways. */
INLINE struct folder *chosen_entry(struct scratch *scratch)
{
	return &scratch->folders[*(volatile u32 *)&scratch->folder_entry % FOLDERS_KEPT];
}

/* In whole pieces from its end, which is cheaper than a helper. What precedes it does no harm. */
INLINE void prepend_folder(struct scratch *scratch, const struct folder *folder)
{
	u64 first = FOLDER_PATH_BYTES - folder->size;
	u64 *to = (u64 *)text_at(scratch, scratch->start - FOLDER_PATH_BYTES);

	scratch->start -= folder->size;
#pragma unroll
	for (int word = FOLDER_PATH_BYTES / 8 - 1; word >= 0; word--) {
		to[word] = folder->path[word];
		if (word % 4 == 0 && (u64)word * 8 <= first)
			break;
	}
}

GLOBAL int recall_folder(struct scratch *scratch, struct run *run)
{
	struct folder_key *key;
	struct folder *folder;
	struct walk *walk;
	u32 leaf;

	if (!scratch || !run)
		return false;
	key = &scratch->folder_key;
	walk = &scratch->walk;
	key->dentry = 0;
	/* Names in /proc depend on who asks. */
	if (scratch->place.magic == PROC_MAGIC)
		return false;
	load_head((struct head *)walk->head, scratch->place.dentry);
	leaf = HEAD(walk, u32, struct dentry, d_name.len);
	if (leaf > NAME_MAX || HEAD(walk, u64, struct dentry, d_parent) == scratch->place.dentry)
		return false;
	walk->dentry = scratch->place.dentry;
	copy_name(scratch, leaf);
	key->dentry = HEAD(walk, u64, struct dentry, d_parent);
	scratch->folder_entry = choose_entry(scratch, key->dentry);
	key->mount = scratch->place.mount;
	key->inode = LOAD(struct dentry, key->dentry, d_inode);
	key->epoch = epochs[spread(key->inode, EPOCHS)];
	key->run = handle_of(run);
	key->table = scratch->table;
	/* Last, so that they vouch for what was read above as well. */
	key->renames = load_sequence(rename_lock_address);
	key->mounts = load_sequence(mount_lock_address);

	folder = chosen_entry(scratch);
	if (!same_key(key, &folder->key))
		return false;
	scratch->match = folder->match;
	feed(scratch, scratch->start, scratch->name_end, false);
	prepend_folder(scratch, folder);
	return true;
}

GLOBAL int match_and_keep_folder(struct scratch *scratch)
{
	struct folder_key *key;
	struct folder *folder;
	u64 size;

	if (!scratch)
		return 0;
	key = &scratch->folder_key;
	size = scratch->walk.leaf_start - scratch->start;
	/* The walk must have begun at the parent that the key has, with nothing moved since. */
	if (!key->dentry || key->dentry != scratch->walk.leaf_parent || size > FOLDER_PATH_BYTES ||
	    (key->renames | key->mounts) & 1 || key->renames != scratch->walk.renames ||
	    scratch->walk.checking || key->mounts != read_sequence(mount_lock_address))
		return feed(scratch, scratch->start, scratch->name_end, true);
	feed(scratch, scratch->start, scratch->walk.leaf_start, true);
	folder = chosen_entry(scratch);
	folder->key = *key;
	folder->match = scratch->match;
	folder->size = size;
	bpf_probe_read_kernel(folder->path, FOLDER_PATH_BYTES,
			      text_at(scratch, scratch->walk.leaf_start - FOLDER_PATH_BYTES));
	return feed(scratch, scratch->walk.leaf_start, scratch->name_end, false);
}
