// SPDX-License-Identifier: Apache-2.0
/*
 * What the `lsm` backend's guards refuse and Landlock does not govern, as far as seccomp and the
 * capability bounding set can; and io_uring, whose requests pass no tracepoint.
 */
#pragma once

#include <stdbool.h>

/* Safe between clone and exec. The caller is root, and has set no_new_privs. */
int filter_enter(bool nested_sandboxes);

/*
 * Has each native rename wait for a listener, whose descriptor it returns. Safe between clone and
 * exec. -EBUSY if a filter that the caller is under has one already.
 */
int filter_renames(void);
