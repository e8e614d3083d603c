// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Devices and kernel files that stay out of reach whatever a policy grants, and under any name. */
#include "file.h"

#include "conditions.h"

/* A pseudo-terminal is the run's own if the run opened its master side. */
INLINE bool owns_terminal(const struct place *place, struct run *run)
{
	struct tty_struct *slave = PEEK(struct dentry, place->dentry, d_fsdata);
	struct tty_struct *master = BPF_CORE_READ(slave, link);
	struct list_head *holder = BPF_CORE_READ(master, tty_files.next);

	return owns_filesystem(run, place->sb) ||
	       owns_file(run, (u64)PEEK(struct tty_file_private,
					CONTAINER(holder, struct tty_file_private, list), file));
}

INLINE bool is_about_own_task(const struct place *place, const struct run *run)
{
	u64 link = (u64)PEEK(struct pid, proc_subject(place->inode), tasks[0].first);

	return link && covers_task(run, (u64)CONTAINER(link, struct task_struct, pid_links[0]));
}

INLINE bool guards_kernel_file(const struct place *place, const struct run *run, bool reading)
{
	if (reading)
		return place->magic == BPF_FS_MAGIC || place->magic == DEBUGFS_MAGIC ||
		       place->magic == TRACEFS_MAGIC;
	return place->magic != PROC_MAGIC || !is_about_own_task(place, run);
}

/* Write access to /dev/null is not meant to include removing it. */
INLINE bool guards_device(const struct scratch *scratch, struct run *run)
{
	const struct record *attempt = &scratch->attempt;

	if (scratch->at.magic == DEVPTS_MAGIC && scratch->at.device != DEVICE_PTMX)
		return !owns_terminal(&scratch->at, run);
	return attempt->op != OP_READ && attempt->op != OP_WRITE && attempt->action != ACTION_TIMES;
}

GLOBAL u32 guard_file(struct scratch *scratch, struct run *run)
{
	const struct place *place;

	if (!scratch || !run)
		return GUARDED;
	place = &scratch->at;
	if (place->type == S_IFBLK ||
	    (is_kernel_filesystem(place->magic) &&
	     guards_kernel_file(place, run, scratch->attempt.op == OP_READ))) {
		scratch->record.flags |= EVENT_WITNESS;
		return GUARDED;
	}
	/* The mask of a denied file is a device that cannot be opened. */
	if (is_mask(place, run))
		return 0;
	return place->type == S_IFCHR && guards_device(scratch, run) ? GUARDED : 0;
}
