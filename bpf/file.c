// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hooks through which files are opened and changed. */
#include "file.h"

#include "net.h"

/* The same as find_place(), by direct loads: this one runs for every open. */
INLINE void find_open_file(struct place *place, const struct file *file)
{
	const struct inode *inode = file->f_inode;
	const struct super_block *sb = inode->i_sb;

	place->mount = (u64)file->f_path.mnt;
	place->dentry = (u64)file->f_path.dentry;
	place->inode = (u64)inode;
	place->sb = (u64)sb;
	place->magic = (u32)sb->s_magic;
	place->type = inode->i_mode & S_IFMT;
	place->device = place->type == S_IFCHR ? inode->i_rdev : 0;
}

/*
 * A program and its script interpreters are judged as an exec, a little later. The dynamic loader,
 * which an ELF file names, is a library like any other.
 */
INLINE bool opens_program(const struct file *file, struct label *label)
{
	if (!(file->f_flags & O_FOR_EXEC) || !is_exec_call(current_call()))
		return false;
	if (label->exec_stage != EXEC_ELF)
		return true;
	label->exec_stage = EXEC_ELF_DYNAMIC;
	return false;
}

/* Returns false if the file's close ought to be told and cannot be. */
INLINE bool track_write(struct scratch *scratch, struct label *label, const struct file *file)
{
	const struct place *place = &scratch->at;
	bool ordinary = place->type == S_IFREG && !is_kernel_filesystem(place->magic);

	if (!(file->f_mode & FMODE_WRITE) || (!ordinary && place->device != DEVICE_PTMX))
		return true;
	if (ordinary && is_internal_mount(place))
		return true;
	if (ordinary)
		scratch->attempt.flags |= RECORD_TRACKED;
	return track_file(label, address_of(file), place->type);
}

/*
 * An open's create has a result of its own. The kernel asks for it before it has looked for a name
 * that is not cached, so the file may turn out to exist; and a new one stays if the open is
 * refused.
 */
INLINE void settle_create(struct label *label, bool created)
{
	if (!label->awaiting)
		return;
	send_result(label, created ? 0 : EEXIST);
	label->awaiting = 0;
}

APART int decide_open(struct file *file)
{
	struct label *label = look_up_label(bpf_get_current_task());
	struct scratch *scratch;
	u32 flags, mode;
	enum op op;

	if (!label)
		return 0;
	flags = file->f_flags;
	mode = file->f_mode;
	/* The first is an overlay opening the file behind one that has just been judged. */
	if ((mode & FMODE_NOACCOUNT && credentials_borrowed()) || opens_program(file, label))
		return 0;
	if (flags & O_CREAT)
		settle_create(label, mode & FMODE_CREATED);
	op = flags & (O_ACCMODE | O_TRUNC) ? OP_WRITE : OP_READ;
	scratch = begin(label, op, flags & O_TMPFILE_BIT ? ACTION_TMPFILE : ACTION_NONE);
	if (!scratch)
		return without_scratch(label, op);
	find_open_file(&scratch->at, file);
	scratch->attempt.number = (mode & FMODE_READ) | (op == OP_WRITE ? FMODE_WRITE : 0);
	if (mode & FMODE_CREATED)
		scratch->attempt.flags |= RECORD_CREATED;
	if (op == OP_WRITE && flags & O_TRUNC)
		scratch->attempt.flags |= EVENT_TRUNCATED;
	if (op == OP_WRITE && !track_write(scratch, label, file)) {
		int error = refuse_for_all(&scratch->attempt, label, REASON_MAP_FULL);

		release_scratch(scratch);
		return hook_result(error);
	}
	return decide_file(scratch, label);
}

SEC("lsm/file_open")
int BPF_PROG(on_open, struct file *file)
{
	return *bucket_of(bpf_get_current_task()) ? decide_open(file) : 0;
}

SEC("lsm/file_receive")
int BPF_PROG(on_receive, struct file *file)
{
	struct label *label = current_label();
	enum op op = file->f_mode & FMODE_WRITE ? OP_WRITE : OP_READ;
	struct scratch *scratch;

	if (!label)
		return 0;
	scratch = begin(label, op, ACTION_RECEIVE);
	if (!scratch)
		return without_scratch(label, op);
	find_open_file(&scratch->at, file);
	if (scratch->at.magic == SOCKFS_MAGIC &&
	    describe_received_socket(scratch, address_of(file)))
		return decide(scratch, label, judge_endpoint);
	scratch->attempt.number = file->f_mode & (FMODE_READ | FMODE_WRITE);
	return decide_file(scratch, label);
}

INLINE int decide_create(const struct path *dir, struct dentry *entry, u32 type, const char *text)
{
	struct label *label = current_label();
	enum action action = type == S_IFLNK ? ACTION_SYMLINK : ACTION_NONE;
	struct scratch *scratch;

	if (!label)
		return 0;
	if (type != S_IFREG && type != S_IFDIR && type != S_IFLNK)
		action = ACTION_MKNOD;
	scratch = begin(label, OP_CREATE, action);
	if (!scratch)
		return without_scratch(label, OP_CREATE);
	find_place(&scratch->at, address_of(dir->mnt), address_of(entry));
	scratch->at.type = type;
	scratch->subject = (u64)text;
	return decide_file(scratch, label);
}

/* Also for O_CREAT, before file_open: a refusal there would leave an empty file behind. */
SEC("lsm/path_mknod")
int BPF_PROG(on_mknod, const struct path *dir, struct dentry *entry, u16 mode)
{
	struct label *label = current_label();

	if (!label)
		return 0;
	if (is_open_call(current_call())) {
		/* Nothing can be made there, and `>/dev/stdout` leads through it. */
		if (dir->dentry->d_sb->s_magic == PROC_MAGIC)
			return 0;
		/* An earlier create of this call found a symlink, which led here. */
		settle_create(label, false);
	}
	return decide_create(dir, entry, mode & S_IFMT ? mode & S_IFMT : S_IFREG, NULL);
}

SEC("lsm/path_mkdir")
int BPF_PROG(on_mkdir, const struct path *dir, struct dentry *entry)
{
	return decide_create(dir, entry, S_IFDIR, NULL);
}

SEC("lsm/path_symlink")
int BPF_PROG(on_symlink, const struct path *dir, struct dentry *entry, const char *text)
{
	return decide_create(dir, entry, S_IFLNK, text);
}

SEC("lsm/path_unlink")
int BPF_PROG(on_unlink, const struct path *dir, struct dentry *entry)
{
	return decide_on(dir->mnt, entry, OP_DELETE, ACTION_NONE);
}

SEC("lsm/path_rmdir")
int BPF_PROG(on_rmdir, const struct path *dir, struct dentry *entry)
{
	return decide_on(dir->mnt, entry, OP_DELETE, ACTION_NONE);
}

/* The kernel has already made sure that both names are on one mount. */
INLINE int decide_move(u64 mount, struct dentry *from, struct dentry *to, enum op op, u32 flags)
{
	struct label *label = current_label();
	struct scratch *scratch;

	if (!label)
		return 0;
	scratch = begin(label, op, flags & RENAME_EXCHANGE ? ACTION_EXCHANGE : ACTION_NONE);
	if (!scratch)
		return without_scratch(label, op);
	find_place(&scratch->at, mount, address_of(from));
	find_place(&scratch->to, mount, address_of(to));
	if (scratch->to.inode)
		scratch->attempt.flags |= EVENT_REPLACED;
	return decide_file(scratch, label);
}

SEC("lsm/path_rename")
int BPF_PROG(on_rename, const struct path *from_dir, struct dentry *from, const struct path *to_dir,
	     struct dentry *to, u32 flags)
{
	return decide_move(address_of(to_dir->mnt), from, to, OP_RENAME, flags);
}

SEC("lsm/path_link")
int BPF_PROG(on_link, struct dentry *from, const struct path *to_dir, struct dentry *to)
{
	return decide_move(address_of(to_dir->mnt), from, to, OP_LINK, 0);
}

/* O_TRUNC comes here too, after it has been judged as part of its open. */
INLINE int decide_truncate(const struct vfsmount *mount, const struct dentry *dentry)
{
	if (is_open_call(current_call()))
		return 0;
	return decide_on(mount, dentry, OP_WRITE, ACTION_TRUNCATE);
}

SEC("lsm/path_truncate")
int BPF_PROG(on_truncate, const struct path *path)
{
	return decide_truncate(path->mnt, path->dentry);
}

SEC("?lsm/file_truncate")
int BPF_PROG(on_ftruncate, struct file *file)
{
	return decide_truncate(file->f_path.mnt, file->f_path.dentry);
}
