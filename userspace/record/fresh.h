// SPDX-License-Identifier: Apache-2.0
/* The copy of a workspace in which a `fresh` check runs. */
#pragma once

#include "host/user.h"
#include "policy/policy.h"

/*
 * Copies files and symlinks, with the user's rights, into the new folder `to`. `names` is a list of
 * paths from the workspace, and is not trusted. What the policy hides from the run is left out.
 */
int copy_workspace(const char *workspace, struct text names, struct policy *policy,
		   const struct user *user, const char *to, struct error *error);
