// SPDX-License-Identifier: Apache-2.0
#include "record/environment.h"

#include <fnmatch.h>

#include "policy/match.h"
#include "protect/access.h"

#define PNPM_STORE "pnpm_config_store_dir="

static bool is_kept(const struct policy_settings *settings, const char *name)
{
	array_for_each(pattern, &settings->keep_env)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return false;
}

/* What describes the caller would be wrong for another user, as root's is after sudo. */
static const char *users_own(const struct user *user, const char *name)
{
	if (!user)
		return NULL;
	if (!strcmp(name, "HOME"))
		return user->home;
	return !strcmp(name, "USER") || !strcmp(name, "LOGNAME") ? user->name : NULL;
}

void make_environment(const struct policy_settings *settings, char *const *variables,
		      const struct user *other, const char *tmpdir, string_list *out)
{
	static const char *const personal[] = { "HOME", "USER", "LOGNAME" };

	for (char *const *variable = variables; *variable; variable++) {
		AUTO_FREE char *name = copy_bytes(*variable, strcspn(*variable, "="));

		if (is_kept(settings, name) && !users_own(other, name) &&
		    strcmp(name, "TMPDIR") != 0)
			array_push(out, copy_string(*variable));
	}
	for (size_t i = 0; i < COUNT_OF(personal); i++)
		if (users_own(other, personal[i]) && is_kept(settings, personal[i]))
			array_push(out, format_string("%s=%s", personal[i],
						      users_own(other, personal[i])));
	array_push(out, format_string("TMPDIR=%s", tmpdir));
}

static bool chooses_pnpm_store(const struct user *user, const char *workspace,
			       const string_list *environment)
{
	AUTO_FREE char *path = child_path(workspace, "pnpm-workspace.yaml");
	SCOPED(rights_restore) struct rights rights = rights_borrow(user);
	SCOPED(buffer_free) struct buffer settings = { 0 };
	struct stat status;

	array_for_each(variable, environment)
		if (!strncasecmp(*variable, PNPM_STORE, strlen(PNPM_STORE)))
			return true;
	return !user_read(path, &status, &settings) && settings.size &&
	       strstr(settings.data, "storeDir:");
}

/*
 * Left to itself, pnpm uses its store only if it can make a hard link beside it, in the folder that
 * has the user's global programs. Otherwise it starts a new store in the project, and then refuses
 * to work there outside the run.
 */
void add_cache_variables(const struct table *table, const struct user *user, const char *workspace,
			 string_list *environment)
{
	AUTO_FREE char *store = child_path(user->home, ".local/share/pnpm/store");
	u32 rank = match_beneath(table, text_of(store)).ranks[ACCESS_WRITE];

	if (RANK_EFFECT(rank) == EFFECT_ALLOW && !chooses_pnpm_store(user, workspace, environment))
		array_push(environment, format_string(PNPM_STORE "%s", store));
}
