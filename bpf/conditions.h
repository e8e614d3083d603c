// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a path alone does not decide: masks, a run's own hidden files, and files that git switches.
 */
#pragma once

#include "match.h"
#include "run_view.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, RUNS_MAX);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, u32);
	__type(value, struct view);
} views __weak SEC(".maps");

INLINE struct view *view_of(u32 handle)
{
	u32 slot = RUN_SLOT(handle);
	struct view *view = bpf_map_lookup_elem(&views, &slot);

	return view && handle && view->handle == handle ? view : NULL;
}

/* Revises `rank`, which is what the rules say of `scratch->place` by its path. */
u32 rank_conditions(struct scratch *scratch, struct run *run, u32 rank);

INLINE bool is_hidden(const struct scratch *scratch)
{
	return RANK_EFFECT(rank_of(scratch, ACCESS_CONDITION)) == CONDITION_HIDDEN;
}

INLINE u32 with_conditions(struct scratch *scratch, struct run *run, u32 rank)
{
	if (RANK_EFFECT(rank_of(scratch, ACCESS_CONDITION)) < CONDITION_SWITCHABLE &&
	    scratch->place.magic != TMPFS_MAGIC)
		return rank;
	return rank_conditions(scratch, run, rank);
}

INLINE bool is_mask(const struct place *place, const struct run *run)
{
	const struct view *view = place->magic == TMPFS_MAGIC ? view_of(handle_of(run)) : NULL;

	return view && view->mask_device == PEEK(struct super_block, place->sb, s_dev);
}

/* The same for any of the runs that cover a process. */
int is_anyones_mask(const struct coverage *coverage, const struct place *place);

/* Remembers that the run itself put this file under a hidden name. */
int own_hidden_file(struct run *run, u64 inode);

/* Notes the end of a process for the warden. */
int note_exit(const struct coverage *coverage, u64 pid);

/* Whether the warden made the call that is returning, in the caller's place. Counts it off. */
int take_stood_in(const struct coverage *coverage);
