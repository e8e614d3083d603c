// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the tracepoint backend keeps in a label and in a scratch slot. */
#pragma once

#include "types.h"

/* The call under way. All zeros between calls, and unused on `lsm`. */
struct trace_state {
	u64 closing; /* the writable file whose descriptor the call takes away */
	u64 endpoint[2];
	u32 type;  /* of what had the first name before the call */
	s16 error; /* how the call ended, while `afterwards` */
	u16 port;
	u16 hook;      /* the op and action that a cgroup program has judged, at that endpoint */
	u8 traced;     /* of enum traced */
	bool entered;  /* the call got past seccomp and any tracer, so the kernel ran it */
	bool stood_in; /* the warden made the call, and has judged it */
	bool replaces; /* something had the second name before the call */
	bool afterwards;
	bool refused; /* `error` is how this backend refuses such a call; or the hook refused it */
};

#define STAND_IN_HEAD 128
#define STAND_IN_NAME 1024

/* Laid out as the start of a dentry, for a name that has none, so that it is named like any. */
struct stand_in {
	u64 head[STAND_IN_HEAD / 8];
	char name[STAND_IN_NAME];
};

/* A descent from a folder to a name, through the dentries that the kernel has cached. */
struct lookup {
	/* The request. */
	int base;     /* a descriptor, or AT_FDCWD */
	u32 patience; /* how many of a folder's dentries to search for the last name */
	bool follow;
	bool second; /* fills `to`, not `at` */

	u8 done; /* not bool, whose range the verifier would not know */
	u8 links;
	u8 in_proc;
	u32 flags; /* EVENT_UNVERIFIED if the end of the name is as typed, and EVENT_PATH_CUT */
	u32 cursor;
	u32 size;  /* of the name being searched for */
	u64 mount; /* a struct vfsmount */
	u64 dentry;
	u64 link;
	u64 found;
	u64 wanted[32];
	u64 seen[32];
	struct stand_in stand_ins[2];
	u16 address[56]; /* a copy of a socket address */
};
