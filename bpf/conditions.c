// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "conditions.h"

#define OWN_FILES_MAX 4096
#define PID_LEVELS 4
#define GIT_NAME ('g' | 'i' << 8 | 't' << 16)

/* By number, since an inode that is not in use may leave memory and come back elsewhere. */
struct own_file {
	u64 sb;
	u64 number;
	u32 generation;
	u32 run;
};

/* A file that drops out is hidden like any other. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, OWN_FILES_MAX);
	__type(key, struct own_file);
	__type(value, u8);
} own_files SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, EXIT_TIMES);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, u32);
	__type(value, u64);
} exits SEC(".maps");

INLINE struct own_file key_of(const struct run *run, u64 inode)
{
	return (struct own_file){ (u64)PEEK(struct inode, inode, i_sb),
				  PEEK(struct inode, inode, i_ino),
				  PEEK(struct inode, inode, i_generation), handle_of(run) };
}

GLOBAL int own_hidden_file(struct run *run, u64 inode)
{
	struct own_file key;
	u8 present = true;

	if (!run || !inode)
		return 0;
	key = key_of(run, inode);
	bpf_map_update_elem(&own_files, &key, &present, BPF_ANY);
	return 0;
}

/*
 * This is no boundary, since git can be made to write anything: the warden checks what it wrote.
 * It only gives every other program a refusal in place of a change that is taken back.
 */
INLINE bool caller_is_git(void)
{
	const u8 *name = PEEK(struct task_struct, bpf_get_current_task(), mm, exe_file,
			      f_path.dentry, d_name.name);
	u32 start = 0;

	bpf_probe_read_kernel(&start, sizeof(start), name);
	return start == GIT_NAME;
}

INLINE u32 rank_mask(const struct scratch *scratch, u32 rank)
{
	if (RANK_EFFECT(rank) >= EFFECT_DENY)
		return rank;
	if (scratch->access == ACCESS_READ)
		return ALLOWED(REASON_MASK);
	return is_hidden(scratch) ? rank_of(scratch, ACCESS_CONDITION) : DENIED(REASON_MASK);
}

/* A folder and a link hold no secret, and neither does a name that nothing has yet. */
INLINE u32 rank_hidden(const struct scratch *scratch, struct run *run, u32 rank)
{
	const struct place *place = &scratch->place;
	struct own_file key;
	bool made;

	if (RANK_EFFECT(rank) >= EFFECT_DENY || place->type == S_IFDIR)
		return rank;
	if (!view_of(handle_of(run)))
		return rank_of(scratch, ACCESS_CONDITION);
	if (place->type == S_IFLNK)
		return rank;
	made = !place->inode || scratch->record.op == OP_CREATE ||
	       scratch->record.flags & RECORD_CREATED;
	key = key_of(run, place->inode);
	if (made || bpf_map_lookup_elem(&own_files, &key))
		return allows(rank) ? ALLOWED(REASON_OWN_FILE) : rank;
	return rank_of(scratch, ACCESS_CONDITION);
}

GLOBAL u32 rank_conditions(struct scratch *scratch, struct run *run, u32 rank)
{
	u32 condition;

	if (!scratch || !run)
		return DENIED(REASON_NO_NAME);
	condition = rank_of(scratch, ACCESS_CONDITION);
	if (is_mask(&scratch->place, run))
		return rank_mask(scratch, rank);
	if (is_hidden(scratch))
		return rank_hidden(scratch, run, rank);
	if (RANK_EFFECT(condition) == CONDITION_SWITCHABLE &&
	    RANK_EFFECT(rank) == EFFECT_READ_ONLY && caller_is_git())
		return ALLOWED(REASON_SWITCH);
	return rank;
}

GLOBAL int is_anyones_mask(const struct coverage *coverage, const struct place *place)
{
	if (!coverage || !place || place->magic != TMPFS_MAGIC)
		return false;
	ROLLED
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		const struct view *view = view_of(coverage->runs[i]);

		if (view && view->mask_device == PEEK(struct super_block, place->sb, s_dev))
			return true;
	}
	return false;
}

/* The warden may be in any of the process's pid namespaces. */
GLOBAL int note_exit(const struct coverage *coverage, u64 pid)
{
	u64 now = bpf_ktime_get_boot_ns();
	bool has_warden = false;

	if (!coverage)
		return 0;
	for (int i = 0; i < RUNS_PER_TASK; i++)
		has_warden |= view_of(coverage->runs[i]) != NULL;
	ROLLED
	for (u32 level = 0; has_warden && level < PID_LEVELS; level++) {
		u32 index = (u32)pid_at_level((struct pid *)pid, level) % EXIT_TIMES;
		u64 *time = bpf_map_lookup_elem(&exits, &index);

		if (time)
			*time = now;
		if (level == PEEK(struct pid, pid, level))
			break;
	}
	return 0;
}

GLOBAL int take_stood_in(const struct coverage *coverage)
{
	if (!coverage)
		return false;
	ROLLED
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct view *view = view_of(coverage->runs[i]);

		if (view && view->stood_in > 0) {
			__sync_fetch_and_add(&view->stood_in, -1);
			return true;
		}
	}
	return false;
}
