// SPDX-License-Identifier: Apache-2.0
/* The paths that a task names. They are written and matched as a policy's are. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"
#include "policy/policy.h"

/* All zeros is a set of nothing. */
struct path_set {
	string_list written;
	string_list roots; /* of each pattern, the leading names that have no wildcard */
	struct table table;
	bool shallow; /* a path with no wildcard stands for itself, and not for all beneath it */
};

/* Compiles `written`. If one of those is at fault, `*culprit` is its position. */
int path_set_compile(struct path_set *set, const struct policy_context *context, size_t *culprit,
		     struct error *error);
void path_set_free(struct path_set *set);

bool path_set_has(const struct path_set *set, struct text path);

/* Whether the path is a by-product that the set does not name as one, as a.o and *.o would. */
bool path_set_skips(const struct path_set *set, struct text path);

/* Whether anything beneath the folder could be in the set. */
bool path_set_reaches(const struct path_set *set, struct text folder);

/* `status` is NULL, and `code` an errno, for a name that could not be looked into. */
typedef int path_visitor(void *context, const char *path, const struct stat *status, int code);

/*
 * Visits the set's regular files that are on the disk now, and the folders searched for them. It
 * follows no link. A file can come twice. Stops at the first visit that does not return 0.
 */
int path_set_walk(const struct path_set *set, path_visitor *visit, void *context);
