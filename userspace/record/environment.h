// SPDX-License-Identifier: Apache-2.0
/* The environment variables that a run's command gets. */
#pragma once

#include "host/user.h"
#include "policy/policy.h"

/* The variables that the policy keeps, and TMPDIR. With `other`, that user's HOME and name. */
void make_environment(const struct policy_settings *settings, char *const *variables,
		      const struct user *other, const char *tmpdir, string_list *out);

/* Tells tools where their caches are, if they could not find that out from within a run. */
void add_cache_variables(const struct table *table, const struct user *user, const char *workspace,
			 string_list *environment);
