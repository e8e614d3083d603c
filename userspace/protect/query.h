// SPDX-License-Identifier: Apache-2.0
/*
 * Asks the system's git about a checkout. A repository can make git run code and read other files,
 * so git runs as the user, with no network and no other process in sight, and sees nothing but the
 * system's programs and the checkout's git folders. The caller has borrowed the user's rights.
 */
#pragma once

#include "host/user.h"
#include "policy/policy.h"

/* Real paths. */
struct checkout {
	char *top;
	char *git;
	char *common; /* the same as `git`, except in a linked worktree */
};

/* Finds the checkout that `folder` is in. False if there is none that the policy lets the run read.
 */
bool checkout_find(const struct table *table, const char *folder, struct checkout *out);
void checkout_free(struct checkout *checkout);

struct git_query {
	const char *const *arguments; /* after "git"; ends with NULL */
	struct text input;
	bool needs_files; /* it also sees the checkout's files, so its output must not reach the run
			   */
};

/* Returns git's exit status, or a negative errno. */
int git_ask(const struct checkout *checkout, const struct user *user, const struct git_query *query,
	    struct buffer *output);

/* The id that git gives a file with these bytes, in 40 or 64 hexadecimal digits. To be freed. */
char *git_blob_id(struct text content, size_t digits);
