// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Remembers a folder's path, and where it leaves the automaton, so that a file in it costs only its
 * own name. Each scratch slot has its own entries, so they need no lock.
 *
 * An entry holds for as long as nothing on the host is renamed or mounted, and the folder's inode
 * is not freed. The last matters because a new folder often gets the dentry's and the inode's
 * addresses of one just removed, without either sequence count moving. Only an LSM hook tells of
 * it.
 */
#pragma once

#include "match.h"

extern u64 mount_lock_address;

/* If the folder of `scratch->place` is known, completes the name and its match, and returns true.
 */
int recall_folder(struct scratch *scratch, struct run *run);

/* After recall_folder() failed and the name was walked: matches it, and keeps its folder. */
int match_and_keep_folder(struct scratch *scratch);
