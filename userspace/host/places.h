// SPDX-License-Identifier: Apache-2.0
/* Files and folders that root makes or removes where a watched process may have been. */
#pragma once

#include "base/error.h"
#include "host/user.h"

/* Opens the run folder that the user asked for, or makes it. Follows no link in the workspace. */
int open_output_folder(const char *path, const char *workspace, bool *created, struct error *error);

/* Takes it for a run, if it is empty, and gives its real path. */
int claim_output_folder(int dir, const char *workspace, uid_t reader, char **absolute,
			struct error *error);

/* Makes an empty file, with the same care. It only replaces one that is empty too. */
int make_ready_file(const char *path, const char *workspace, struct error *error);

int make_private_tmpdir(const char *path, const struct user *user, struct error *error);

void empty_folder(int dir);

/* Removes a folder of any depth, without following links. It is no failure if it is not there. */
int remove_tree(const char *path);

/* What a link, or a descriptor, leads to; or NULL. */
char *path_of_link(const char *link);
char *path_of_descriptor(int fd);

/* As document_open(), with the rights of the user who called sudo. */
int open_as_caller(const char *path, bool named, char **real);

/* The real path of a folder as a process with that root sees it, or NULL. */
char *folder_within(int root, const char *path);

/* Paths in another mount namespace come as it sees them, but those of a mere chroot do not. */
const char *path_within_root(const char *path, const char *root);
