// SPDX-License-Identifier: Apache-2.0
/* The git commit that a folder is at, found by reading files: git would run the repository's code.
 */
#pragma once

#include <jansson.h>

#include "host/user.h"

/* Reads with the user's rights. JSON null outside a repository, or before its first commit. */
json_t *revision_of(const char *workspace, const struct user *user);

bool is_in_repository(const char *workspace, const struct user *user);
