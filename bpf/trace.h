// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The tracepoint backend learns of an attempt when its call returns, and then asks the same judges
 * as an LSM hook would have asked before.
 */
#pragma once

#include "arguments.h"
#include "name.h"

/*
 * Each reports the call that has just ended, and returns false if only its typed name is known.
 * Calls nest only eight deep on older kernels, and these use the other seven, so only a program
 * itself may call them.
 */
int trace_opened(struct scratch *scratch, struct label *label, u64 file);
int trace_file_call(struct scratch *scratch, struct label *label);
int trace_file_request(struct scratch *scratch, struct label *label); /* an ioctl */
int trace_ip_call(struct scratch *scratch, struct label *label, u32 size);
int trace_unix_call(struct scratch *scratch, struct label *label);
int trace_failed_exec(struct scratch *scratch, struct label *label);
int trace_mapping(struct scratch *scratch, struct label *label);

/* Starts the attempt of a socket call. Returns the length of its address; 0 if it gave none. */
int describe_socket_call(struct scratch *scratch, struct label *label);

enum unix_name {
	UNIX_NAME_TYPED, /* nothing more is known */
	UNIX_NAME_NONE,	 /* the call is no attempt */
	UNIX_NAME_FOUND, /* for trace_unix_call() */
};

int find_unix_name(struct scratch *scratch, struct label *label, u32 size);

/* Reports a call that reached past the boundary, or tried to. */
int trace_guarded_call(struct scratch *scratch, struct label *label);

/* Asks every run about `scratch->at`, for the attempt as it stands. Returns true. */
int judge_place(struct scratch *scratch, struct label *label);

/* Notes what a delete or a rename is about to destroy. */
int trace_names_before(struct scratch *scratch, struct label *label);

/* Follows a file that was opened for writing. Returns whether its close will be told. */
int hold_file(struct label *label, u64 file, u32 type);

/* Tells the close of each such file that has been released, or of just this one. */
int sweep_files(u64 only);

/* Whether the caller is a run's child that could not be labelled. */
int is_stray(void);

/* Finds the name in `spare`, given the result of the helper that read it. See struct lookup. */
int look_up(struct scratch *scratch, long size);

#define SEARCH_WHOLE_FOLDER (1 << 17)

INLINE void aim_lookup(struct scratch *scratch, int base, bool follow, bool second)
{
	scratch->lookup.base = base;
	scratch->lookup.patience = SEARCH_WHOLE_FOLDER;
	scratch->lookup.follow = follow;
	scratch->lookup.second = second;
}

/* With no name, as in fchmod(), the descriptor is the file. False if nothing could be found. */
INLINE bool look_up_typed(struct scratch *scratch, u64 name)
{
	scratch->spare[0] = '\0';
	if (!look_up(scratch, name ? read_user_string(scratch->spare, NAME_BYTES, name) : 1))
		return false;
	scratch->attempt.flags |= scratch->lookup.flags;
	return true;
}

INLINE int base_argument(const struct scratch *scratch, u8 position)
{
	return position ? (int)call_argument(scratch, position) : AT_FDCWD;
}

INLINE u32 at_flags(const struct scratch *scratch, enum traced traced)
{
	if (traced == TRACED_NO_FOLLOW)
		return AT_SYMLINK_NOFOLLOW;
	if (traced < TRACED_FLAGS_3 || traced > TRACED_FLAGS_5)
		return 0;
	return call_argument(scratch, 3 + traced - TRACED_FLAGS_3);
}

/* Asks each run and keeps the slot, since one call can make several events. */
INLINE void judge_afterwards(struct scratch *scratch, struct label *label, judge_function *judge)
{
	ASK_RUNS(label, take_turn(scratch, label, run, judge));
}

/* How a read-only mount refuses a change, and a mount point its removal. */
INLINE bool is_refusal_by_mount(int error)
{
	return error == EROFS || error == EBUSY;
}

INLINE void begin_afterwards(struct label *label, int error)
{
	label->trace.afterwards = true;
	label->trace.error = (s16)error;
	label->trace.refused = error == EACCES || is_refusal_by_mount(error);
	label->who.uid = current_uid();
}

INLINE u64 socket_at(int fd)
{
	struct file *file = file_at(fd);

	if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) != SOCKFS_MAGIC)
		return 0;
	return (u64)PEEK(struct socket, BPF_CORE_READ(file, private_data), sk);
}
