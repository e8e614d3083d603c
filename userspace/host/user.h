// SPDX-License-Identifier: Apache-2.0
/* The user that a command runs as, and acting with that user's rights. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct user {
	uid_t uid;
	gid_t gid;
	char *name;
	char *home; /* free of symlinks, if it exists */
	gid_t *groups;
	int group_count;
};

/* `name` is a user's name or number; NULL means who called sudo, or else the caller. */
int user_find(const char *name, struct user *out, struct error *error);
void user_by_uid(uid_t uid, struct user *out);

/* Takes `home`, which the user chose, in place of the account's, if the user can reach it. */
void user_choose_home(struct user *user, const char *home);

void user_free(struct user *user);

/* Becomes the user for good. */
int user_become(const struct user *user);

/*
 * Has the kernel check this thread's file accesses as the user's, until rights_restore(). For paths
 * that the user chose or could have tampered with.
 */
struct rights {
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	bool lent;    /* false if there is nothing to restore */
	bool all_ids; /* the real, effective and saved ids are the user's too */
};

struct rights rights_borrow(const struct user *user);

/*
 * Tries whether root is kept out of the workspace, as it is of a user's FUSE mount. That goes by
 * all of a caller's ids, so from then on rights_borrow() changes them all, and rights_to_look()
 * borrows.
 */
void rights_adapt_to(const char *workspace);
struct rights rights_to_look(const struct user *user);

void rights_restore(struct rights *rights);

/*
 * While rights are borrowed, has the kernel ignore files' modes if `wanted`, until override_end()
 * is given the result.
 */
bool override_begin(bool wanted);
void override_end(const bool *begun);
