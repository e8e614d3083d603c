// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Calls on files, judged when they return. */
#include "conditions.h"
#include "file.h"
#include "outcome.h"
#include "trace.h"

/* Only a socket's or a pipe's type depends on this, and emptying a huge folder must stay linear. */
#define SEARCH_FOR_DELETE 256

INLINE u32 type_or(const struct place *place, u32 otherwise)
{
	return place->inode ? place->type : otherwise;
}

INLINE bool find_second_name(struct scratch *scratch, const struct call_shape *shape)
{
	aim_lookup(scratch, base_argument(scratch, shape->to_dir), false, true);
	return look_up_typed(scratch, call_argument(scratch, shape->to));
}

GLOBAL int trace_names_before(struct scratch *scratch, struct label *label)
{
	const struct call_shape *shape;

	if (!scratch || !label)
		return 0;
	shape = shape_of(current_call());
	load_call_arguments(scratch);
	if (shape->op == OP_RENAME) {
		label->trace.replaces = find_second_name(scratch, shape) && scratch->to.inode;
		return 0;
	}
	aim_lookup(scratch, base_argument(scratch, shape->dir), false, false);
	scratch->lookup.patience = SEARCH_FOR_DELETE;
	if (look_up_typed(scratch, call_argument(scratch, shape->name)))
		label->trace.type = type_or(&scratch->at, 0);
	return 0;
}

GLOBAL int judge_place(struct scratch *scratch, struct label *label)
{
	if (!scratch || !label)
		return false;
	if (!scratch->at.type)
		scratch->at.type = S_IFREG;
	scratch->attempt.flags |= flags_of_place(&scratch->at);
	judge_afterwards(scratch, label, judge_file);
	return true;
}

INLINE void describe_open(struct record *attempt, u32 flags)
{
	attempt->op = flags & (O_ACCMODE | O_TRUNC) ? OP_WRITE : OP_READ;
	attempt->action = flags & O_TMPFILE_BIT ? ACTION_TMPFILE : ACTION_NONE;
	attempt->number = (flags & O_ACCMODE) == O_WRONLY ? 0 : FMODE_READ;
	if (attempt->op == OP_WRITE)
		attempt->number |= FMODE_WRITE;
	if (flags & O_TRUNC)
		attempt->flags |= EVENT_TRUNCATED;
}

INLINE void hold_if_written(struct scratch *scratch, struct label *label, u64 file)
{
	const struct place *place = &scratch->at;
	bool ordinary = place->type == S_IFREG && !is_kernel_filesystem(place->magic) &&
			!is_internal_mount(place);

	if (!ordinary && place->device != DEVICE_PTMX)
		return;
	if (!hold_file(label, file, place->type))
		count_as_lost(label); /* its close */
	else if (ordinary)
		scratch->attempt.flags |= RECORD_TRACKED;
}

INLINE u32 flags_asked(const struct scratch *scratch, const struct label *label)
{
	if (label->call == CALL_CREAT)
		return O_WRONLY | O_CREAT | O_TRUNC;
	return open_flags(label->call, call_argument(scratch, shape_of(label->call)->extra));
}

/* All but O_TRUNC, which the kernel has dropped by now, comes from the file itself. */
GLOBAL int trace_opened(struct scratch *scratch, struct label *label, u64 file)
{
	u32 mode = PEEK(struct file, file, f_mode), flags = PEEK(struct file, file, f_flags);

	if (!scratch || !label || flags & O_PATH)
		return true;
	scratch->attempt = (struct record){};
	find_file(&scratch->at, (struct file *)file);
	if (mode & FMODE_CREATED && !(flags & O_TMPFILE_BIT)) {
		scratch->attempt.op = OP_CREATE;
		judge_place(scratch, label);
	}
	describe_open(&scratch->attempt, flags | (flags_asked(scratch, label) & O_TRUNC));
	if (mode & FMODE_WRITE)
		hold_if_written(scratch, label, file);
	return judge_place(scratch, label);
}

/* Refused; or another thread has closed the descriptor already. */
INLINE bool report_open(struct scratch *scratch, struct label *label)
{
	const struct call_shape *shape = shape_of(label->call);
	u32 flags = flags_asked(scratch, label);

	if (flags & O_PATH)
		return true;
	aim_lookup(scratch, base_argument(scratch, shape->dir), !(flags & O_NOFOLLOW), false);
	if (!shape->name || !look_up_typed(scratch, call_argument(scratch, shape->name)))
		return false;
	if (flags & O_CREAT && !scratch->at.inode && !scratch->lookup.flags)
		scratch->attempt.op = OP_CREATE;
	else
		describe_open(&scratch->attempt, flags);
	if (!label->trace.error)
		scratch->attempt.flags |= EVENT_UNVERIFIED;
	return judge_place(scratch, label);
}

/* What the call made must be there now, or the name was changed in the caller's memory. */
INLINE void expect_there(struct scratch *scratch, const struct label *label,
			 const struct place *place)
{
	if (!label->trace.error && !place->inode)
		scratch->attempt.flags |= EVENT_UNVERIFIED;
}

INLINE void describe_create(struct scratch *scratch, struct label *label)
{
	const struct call_shape *shape = shape_of(label->call);
	u32 type = shape->flags & EVENT_DIRECTORY ? S_IFDIR : S_IFLNK;

	expect_there(scratch, label, &scratch->at);
	if (shape->action == ACTION_MKNOD)
		type = call_argument(scratch, shape->name + 1) & S_IFMT;
	if (!type || type == S_IFREG)
		scratch->attempt.action = ACTION_NONE;
	scratch->at.type = type;
	if (shape->action != ACTION_SYMLINK)
		return;
	read_user_string(scratch->spare, NAME_BYTES, call_argument(scratch, shape->to));
	scratch->subject = address_of(scratch->spare);
}

int describe_move(struct scratch *scratch, struct label *label);

GLOBAL int describe_move(struct scratch *scratch, struct label *label)
{
	const struct call_shape *shape;
	u32 moved;

	if (!scratch || !label)
		return false;
	shape = shape_of(label->call);
	if (label->trace.error && scratch->at.sb != scratch->to.sb &&
	    !is_anyones_mask(&label->coverage, &scratch->at) &&
	    !is_anyones_mask(&label->coverage, &scratch->to))
		return false;
	/* Within one filesystem, this is Landlock or the run's mounts refusing the move. */
	label->trace.refused |= label->trace.error == EXDEV;
	expect_there(scratch, label, &scratch->to);
	if (shape->op == OP_LINK)
		return true;
	if (shape->extra && call_argument(scratch, shape->extra) & RENAME_EXCHANGE)
		scratch->attempt.action = ACTION_EXCHANGE;
	if (label->trace.replaces || scratch->attempt.action == ACTION_EXCHANGE)
		scratch->attempt.flags |= EVENT_REPLACED;
	if (label->trace.error)
		return true;
	moved = scratch->to.type;
	scratch->to.type = scratch->at.type;
	scratch->at.type = moved;
	if (scratch->attempt.action != ACTION_EXCHANGE)
		scratch->at.inode = scratch->to.inode;
	return true;
}

INLINE bool follows_link(const struct scratch *scratch, const struct label *label, enum op op)
{
	u32 flags = at_flags(scratch, label->trace.traced);

	if (op == OP_LINK)
		return flags & AT_SYMLINK_FOLLOW;
	return (op == OP_WRITE || op == OP_METADATA) && !(flags & AT_SYMLINK_NOFOLLOW);
}

/* Any other error means that the call failed before a rule would have been asked. */
INLINE bool reached_rules(int error)
{
	return !error || error == EACCES || error == EPERM || error == EXDEV ||
	       error == ENOTEMPTY || is_refusal_by_mount(error);
}

/* A device stands in for a denied file, and truncate() fails on it with this error. */
INLINE bool cuts_a_device(const struct label *label)
{
	return label->trace.error == EINVAL && !is_open_call(label->call) &&
	       shape_of(label->call)->op == OP_WRITE;
}

GLOBAL int trace_file_call(struct scratch *scratch, struct label *label)
{
	const struct call_shape *shape;

	if (!scratch || !label || !(reached_rules(label->trace.error) || cuts_a_device(label)))
		return false;
	shape = shape_of(label->call);
	scratch->attempt = (struct record){ .op = shape->op, .action = shape->action };
	if (is_open_call(label->call))
		return report_open(scratch, label);
	aim_lookup(scratch, base_argument(scratch, shape->dir),
		   follows_link(scratch, label, shape->op), false);
	if (shape->op == OP_DELETE || (shape->op == OP_RENAME && !label->trace.error))
		scratch->lookup.patience = SEARCH_FOR_DELETE;
	if (!look_up_typed(scratch, shape->name ? call_argument(scratch, shape->name) : 0))
		return false;
	if (label->trace.error == EINVAL) {
		if (!is_anyones_mask(&label->coverage, &scratch->at))
			return false;
		label->trace.refused = true;
	}
	/* A read-only mount answers before the name is looked up. */
	if (label->trace.error == EROFS && shape->op == OP_DELETE && !label->trace.type)
		return false;
	if (shape->op == OP_CREATE)
		describe_create(scratch, label);
	else if (shape->op == OP_DELETE)
		scratch->at.type =
			removes_folder(scratch, label->call) ? S_IFDIR : label->trace.type;
	else if (shape->to && !(find_second_name(scratch, shape) && describe_move(scratch, label)))
		return false;
	/* Landlock has no say in these, so any other refusal was an ordinary one. */
	if (shape->op == OP_METADATA)
		label->trace.refused = is_refusal_by_mount(label->trace.error);
	return judge_place(scratch, label);
}

GLOBAL int trace_file_request(struct scratch *scratch, struct label *label)
{
	struct file *file;

	if (!scratch || !label || !reached_rules(label->trace.error))
		return true;
	file = file_at((int)call_argument(scratch, 1));
	if (!file)
		return true;
	scratch->attempt = (struct record){ .op = OP_METADATA, .action = ACTION_IOCTL };
	label->trace.refused = is_refusal_by_mount(label->trace.error);
	find_file(&scratch->at, file);
	return judge_place(scratch, label);
}
