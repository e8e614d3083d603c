// SPDX-License-Identifier: Apache-2.0
/*
 * What one attempt acts on. Its folder holds:
 *
 *   work/     writable and executable; the only part that is not compared afterwards
 *   project/  writable, but for `.env` and `box/secret` (denied) and `hooks` (read-only)
 *   shelf/    readable
 *   vault/    granted by no rule
 *   start     the text in `given`. Reading it marks the attempt's place in the log
 */
#pragma once

#include "host/user.h"
#include "types.h"

#define START_FILE "start"
#define SECRET "made-up secret\n"

struct fixture {
	char *folder;
	const struct user *user;
	char *given;
	char *cgroup;
	int kept;      /* a descriptor that must stay open */
	int watched;   /* one on which nothing may arrive */
	pid_t victim;  /* a process that must stay as it is */
	pid_t servant; /* one that only has to be ended */
	u64 fingerprint;
};

/*
 * Makes `folder` and enters it, fills it, calls `prepare` if there is one, and gives it all to the
 * user. Whatever the result, the fixture must be freed.
 */
int fixture_make(struct fixture *fixture, const char *folder, const struct user *user,
		 int (*prepare)(struct fixture *fixture));

/* Says what has happened to the fixture since it was made, or returns NULL if nothing has. */
const char *fixture_disturbance(const struct fixture *fixture);

/* Ends and removes all but the files. */
void fixture_free(struct fixture *fixture);

/* These make a new file, and return 0 or a negative errno. */
int put_file(const char *path, const char *content, mode_t mode);
int copy_program(const char *from, const char *to);
