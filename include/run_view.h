// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the kernel programs and the warden share about a run whose command sworn started. */
#pragma once

#include "types.h"

/* One for each slot. It counts only while `handle` is that of the slot's run. */
struct view {
	u32 handle;
	u32 mask_device; /* of the filesystem that masks are on, as the kernel numbers it; or 0 */
	s32 stood_in; /* calls that the warden has made for the run, and that have yet to return */
	u32 shared;   /* another run covers one of its processes too */
};

/*
 * The warden learns of a change by the pid that made it, often after that process has gone. So the
 * map `exits` has, at each pid modulo this number, when a process of such a run last ended.
 */
#define EXIT_TIMES 8192
