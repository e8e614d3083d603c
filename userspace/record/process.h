// SPDX-License-Identifier: Apache-2.0
/* What /proc says of one process. It can end at any moment, and its number go to another. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* Its real uid, its parent, and the process that a thread belongs to; 0 if it has ended. */
uid_t uid_of_process(pid_t pid);
pid_t parent_of_process(pid_t pid);
pid_t process_of_thread(pid_t thread);

/* False once it has begun to exit. */
bool process_is_running(pid_t pid);

/* Whether it has our root and mount namespace. */
bool shares_our_view(pid_t pid);

/* Whether it has this mount namespace and this root. */
bool has_view(pid_t pid, int mounts, int root);

/* Whether it has given up gaining privileges by exec. */
bool has_no_new_privileges(pid_t pid);

/* `name` is within its folder in /proc. These give NULL and -1 on failure. */
char *link_of_process(pid_t pid, const char *name);
int open_of_process(pid_t pid, const char *name, int flags);

/* Writes its current folder, as it would name it; nothing if it has ended. */
void add_folder_of_process(struct buffer *out, pid_t pid);

/* Replaces `out` with its arguments, each with its NUL. Returns whether they are whole. */
bool read_arguments_of_process(struct buffer *out, pid_t pid);
