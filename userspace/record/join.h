// SPDX-License-Identifier: Apache-2.0
/*
 * How the command of an ordinary user's sworn gets into the run's mounts. That process must be the
 * client's own child to keep its terminal, and only a capability can change a mount namespace. So
 * the daemon lends a nameless copy of sworn that has the capability, and takes it back at once.
 * The copy joins the namespace that it is given, drops everything, and sets no_new_privs.
 */
#pragma once

#include "record/spawn.h"

/* What the daemon sends, in this order. */
enum join_fd {
	JOIN_HELPER,
	JOIN_MOUNTS,
	JOIN_INBOX,
	JOIN_FD_COUNT
};

/* Makes the copy on the filesystem of `folder`. Returns a descriptor or a negative errno. */
int join_helper_make(const char *folder);
void join_helper_revoke(int helper);

/* Runs the copy in place of the caller, which has one thread. Returns only a negative errno. */
int join_through_helper(const struct spawn_request *request, const char *folder, int gate);

/* Whether this process is such a copy. It must then do nothing but join_helper_main(). */
bool is_join_helper(void);
_Noreturn void join_helper_main(int argc, char **argv);
