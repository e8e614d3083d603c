// SPDX-License-Identifier: Apache-2.0
/*
 * Finds the parts of a git repository that lie outside the workspace. It only reads files, and
 * takes nothing in the workspace on trust: running git there would run the repository's code.
 */
#pragma once

#include "policy/policy.h"

/* Real paths. Each is NULL or empty where it does not apply. */
struct repository {
	char *worktree;		   /* the workspace is a linked worktree: its own git folder */
	char *shared;		   /* and the git folder of the main checkout */
	char *outer;		   /* the workspace is a subfolder of a checkout: its git folder */
	string_list outer_folders; /* and the folders from its top to the workspace's parent */
};

void repository_find(const struct policy_context *context, struct repository *out);
void repository_free(struct repository *repository);

/* The absolute form of the path that a file of git's holds after `label`, or NULL. */
char *repository_pointer(const char *folder, const char *name, const char *label);
