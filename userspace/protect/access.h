// SPDX-License-Identifier: Apache-2.0
/*
 * Files as the run's user reaches them, for a caller that has borrowed the user's rights. Paths are
 * absolute, and no link in them is followed. The mode of the user's own files is overridden, since
 * a run could otherwise lock a folder to keep sworn out of it.
 */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

/* The most that is read of a configuration, a hook or a secret. */
#define CONTENT_BYTES_MAX (4 << 20)

/* Returns a descriptor or a negative errno. With O_PATH, the last name may be a link. */
int user_open(const char *path, int flags);

/* Opens nothing but a regular file. */
int user_open_file(const char *path, int flags);

int user_stat(const char *path, struct stat *status);

/* S_IFREG and the like, or 0 if there is no such file. */
mode_t user_type(const char *path);

/* Gives a regular file's bytes or a link's text. `status` is set even if that fails. */
int user_read(const char *path, struct stat *status, struct buffer *content);

/* Whether any process has the file open for writing. */
bool is_being_written(const char *path);

/* Makes a new file, link or folder, as the type in `mode` says. */
int user_create(const char *path, mode_t mode, struct text content);

/* Makes the folders that lead to `path`, as far as it can. */
void user_create_parents(const char *path);

/* Removes anything but a folder that is not empty. */
int user_remove(const char *path);

/* The folder that `path` is in, to be freed. */
char *parent_path(const char *path);

/* The path of `name` in `folder`, to be freed. */
char *child_path(const char *folder, const char *name);
