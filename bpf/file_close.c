// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A file is changing until its last writable descriptor or mapping is gone. Any task may be the one
 * to drop that, so who opened it is kept here.
 */
#include "file.h"

struct open_file {
	struct coverage coverage;
	struct identity who;
	u32 type;
	u64 call;
	struct object inode;
	u64 stamp;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, OPEN_FILES_MAX);
	__type(key, u64);
	__type(value, struct open_file);
} open_files SEC(".maps");

INLINE u64 modification_time(u64 inode)
{
	if (bpf_core_field_exists(struct inode, i_mtime_sec))
		return PEEK(struct inode, inode, i_mtime_sec) << 30 |
		       PEEK(struct inode, inode, i_mtime_nsec);
	if (bpf_core_field_exists(struct inode___before_6_11, __i_mtime))
		return PEEK(struct inode___before_6_11, inode, __i_mtime.tv_sec) << 30 |
		       PEEK(struct inode___before_6_11, inode, __i_mtime.tv_nsec);
	return PEEK(struct inode___before_6_7, inode, i_mtime.tv_sec) << 30 |
	       PEEK(struct inode___before_6_7, inode, i_mtime.tv_nsec);
}

INLINE u64 change_stamp(u64 inode)
{
	return modification_time(inode) + PEEK(struct inode, inode, i_size) * 0x9e3779b97f4a7c15;
}

/* Returns whether a run is past half of the map, which leaves the rest to other runs. */
INLINE bool count_open(const struct coverage *coverage, int change)
{
	bool excess = false;

	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct run *run = run_of(coverage->runs[i]);

		if (run)
			excess |= __sync_fetch_and_add(&run->open_files, change) >=
				  OPEN_FILES_MAX / 2;
	}
	return excess;
}

GLOBAL int track_file(struct label *label, u64 file, u32 type)
{
	u64 inode = (u64)PEEK(struct file, file, f_inode);
	struct open_file entry = { .type = type };

	if (!label)
		return false;
	entry.coverage = label->coverage;
	entry.who = label->who;
	entry.call = ticket(label);
	entry.inode = (struct object){ inode, PEEK(struct inode, inode, i_ino) };
	entry.stamp = change_stamp(inode);
	if (!count_open(&label->coverage, 1) &&
	    !bpf_map_update_elem(&open_files, &file, &entry, BPF_ANY))
		return true;
	count_open(&label->coverage, -1);
	return false;
}

GLOBAL int owns_file(struct run *run, u64 file)
{
	const struct open_file *entry = bpf_map_lookup_elem(&open_files, &file);

	return run && entry && covers(run, &entry->coverage);
}

INLINE void report_close(const struct open_file *entry)
{
	struct record record = { .op = OP_CLOSE, .who = entry->who, .call = entry->call };

	/* The file has let go of its inode, which for a deleted one may be gone by now. */
	if (PEEK(struct inode, entry->inode.address, i_ino) == entry->inode.inode_number &&
	    change_stamp(entry->inode.address) != entry->stamp)
		record.flags = EVENT_MODIFIED;
	report_to_all(&record, &entry->coverage);
}

INLINE void release(u64 file, const struct open_file *entry, bool opened)
{
	if (opened && entry->type == S_IFREG)
		report_close(entry);
	count_open(&entry->coverage, -1);
	bpf_map_delete_elem(&open_files, &file);
}

GLOBAL int untrack_file(u64 file, u64 inode)
{
	const struct open_file *entry = bpf_map_lookup_elem(&open_files, &file);

	if (!entry || entry->inode.address == inode)
		return !entry;
	release(file, entry, true);
	return true;
}

APART int release_writable(u64 file, u32 mode)
{
	const struct open_file *entry = bpf_map_lookup_elem(&open_files, &file);

	if (entry)
		release(file, entry, mode & FMODE_OPENED);
	return 0;
}

SEC("lsm/file_free_security")
int BPF_PROG(on_file_free, struct file *file)
{
	u32 mode = file->f_mode;

	if (mode & FMODE_WRITE)
		release_writable((u64)file, mode);
	return 0;
}
