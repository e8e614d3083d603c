// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "file.h"

#include "conditions.h"

/* Reopening a standard stream, as /dev/stderr does, gives nothing that the run did not have. */
INLINE bool is_stream(const struct scratch *scratch, const struct run *run)
{
	u32 needed = scratch->attempt.number;

	if (scratch->attempt.op != OP_READ && scratch->attempt.op != OP_WRITE)
		return false;
	if (scratch->attempt.action == ACTION_TRUNCATE)
		needed = FMODE_WRITE;
	for (int i = 0; i < STREAM_COUNT; i++)
		if (run->streams[i].address == scratch->at.inode &&
		    (run->stream_modes[i] & needed) == needed &&
		    run->streams[i].inode_number == PEEK(struct inode, scratch->at.inode, i_ino))
			return true;
	return false;
}

/* Matches what could lie beneath the newest name. */
INLINE void match_beneath(struct scratch *scratch)
{
	scratch->text[0] = '/';
	scratch->text[1] = '\0';
	feed(scratch, scratch->start, scratch->name_end - 1, true);
	feed(scratch, 0, 2, false);
}

#define FENCE_UNWRITABLE (1ULL << 62)
#define FENCE_NO_EXEC (1ULL << 61)

/*
 * Sums up the rules that would stop applying to the newest name, or start to, if it were moved. A
 * folder whose contents are not all writable cannot be moved at all.
 */
INLINE u64 fence_of_name(struct scratch *scratch, bool folder)
{
	u64 fence = 0;

	if (scratch->record.flags & EVENT_PRIVATE)
		return 0;
	if (RANK_EFFECT(rank_of(scratch, ACCESS_EXEC)) >= EFFECT_DENY)
		fence = FENCE_NO_EXEC;
	/* A state here means that an `args` rule is about this very file. */
	if (!folder)
		return fence | scratch->match.state;
	match_beneath(scratch);
	if (!allows(rank_of(scratch, ACCESS_WRITE)))
		fence |= FENCE_UNWRITABLE;
	return fence | rank_of(scratch, ACCESS_FENCE);
}

/* A link to a folder would put that folder's contents under the rules for this name. */
INLINE bool symlink_crosses_rule(struct scratch *scratch)
{
	return fence_of_name(scratch, true) & FENCE_ANCHORED;
}

INLINE u32 rank_move(struct scratch *scratch, struct run *run, u32 rank)
{
	bool folder = scratch->at.type == S_IFDIR ||
		      (scratch->attempt.action == ACTION_EXCHANGE && scratch->to.type == S_IFDIR);
	bool symlink = scratch->at.type == S_IFLNK ||
		       (scratch->attempt.action == ACTION_EXCHANGE && scratch->to.type == S_IFLNK);
	u64 from = fence_of_name(scratch, folder);
	bool crosses = symlink && symlink_crosses_rule(scratch);
	u32 to_rank;

	scratch->place = scratch->to;
	/* Afterwards, what has the new name is the file that was moved. */
	if (!on_lsm && scratch->to.inode == scratch->at.inode)
		scratch->record.flags |= RECORD_CREATED;
	to_rank = rank_guarded_place(scratch, run);
	if (!allows(rank) || !allows(to_rank))
		return allows(to_rank) || (!allows(rank) && rank > to_rank) ? rank : to_rank;
	if (to_rank == ALLOWED(REASON_OWN_FILE))
		own_hidden_file(run, scratch->at.inode);
	crosses |= from & FENCE_UNWRITABLE || from != fence_of_name(scratch, folder);
	if (!crosses && !(symlink && symlink_crosses_rule(scratch)))
		return to_rank;
	/* It was the kernel that refused, or the warden that looked at each name and made it. */
	if (!on_lsm && scratch->at.mount != scratch->to.mount)
		return to_rank;
	/* As between filesystems, so that `mv` copies instead, and each file is judged. */
	scratch->record.result = EXDEV;
	return DENIED(REASON_CROSSES_RULE);
}

GLOBAL int judge_file(struct scratch *scratch, struct label *label, struct run *run)
{
	struct record *record;
	u32 rank;

	if (!scratch || !label || !run)
		return EACCES;
	record = &scratch->record;
	scratch->access = record->op == OP_READ ? ACCESS_READ : ACCESS_WRITE;
	scratch->place = scratch->at;
	rank = rank_guarded_place(scratch, run);
	if (rank == RANK_INTERNAL)
		return 0;
	record->path_size = TEXT_END - scratch->start;
	if (record->op != OP_READ && scratch->at.magic == OVERLAYFS_MAGIC)
		label->flags |= LABEL_ON_OVERLAY;

	if (record->op == OP_RENAME || record->op == OP_LINK) {
		rank = rank_move(scratch, run, rank);
		if (!on_lsm && label->trace.stood_in && allows(rank))
			rank = ALLOWED(REASON_WARDEN);
	} else if (record->action == ACTION_SYMLINK) {
		if (allows(rank) && symlink_crosses_rule(scratch))
			rank = DENIED(REASON_CROSSES_RULE);
		add_kernel_string(scratch, scratch->subject);
	} else if (rank == ALLOWED(REASON_OWN_FILE)) {
		own_hidden_file(run, scratch->at.inode);
	}
	if (record->flags & EVENT_SPECIAL && !is_stream(scratch, run) && guard_file(scratch, run))
		rank = GUARDED;
	else if (RANK_EFFECT(rank) == EFFECT_NONE && is_stream(scratch, run))
		rank = ALLOWED(REASON_STREAM);
	mark_guard(record, rank, record->op == OP_READ ? ACTION_READ : ACTION_WRITE);
	return conclude(scratch, label, run, rank);
}
