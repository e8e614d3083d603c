// SPDX-License-Identifier: Apache-2.0
/* The files and folders that the allow rules name: the same that Landlock is given. */
#include "policy/glob.h"
#include "protect/state.h"

char *pattern_prefix(const struct pattern *pattern)
{
	SCOPED(buffer_free) struct buffer prefix = { 0 };

	glob_literal_prefix(pattern->glob, &prefix);
	return copy_string(prefix.size ? prefix.data : "/");
}

void rule_spare(struct rule *rule, const char *path, bool recursive)
{
	array_push(&rule->excepts,
		   (struct pattern){ .glob = glob_of_path(path), .recursive = recursive });
}

static void add_root(struct protection *protection, const char *path, mode_t type, bool recursive)
{
	AUTO_FREE char *inner = child_path(path, ANY_NAME);
	struct root *root;

	if (!type || (type == S_IFDIR && !recursive))
		return;
	root = map_get(&protection->roots, text_of(path), sizeof(*root));
	root->accesses = match_allowed(
		match_unhidden(&protection->table, text_of(type == S_IFDIR ? inner : path)));
	if (!private_folder_of(protection, path))
		return;
	root->shared = is_shared(&protection->journal, path);
	root->private = !root->shared;
}

static void add_roots(struct protection *protection, const struct pattern *pattern)
{
	SCOPED(strings_free) string_list matches = { 0 };
	AUTO_FREE char *prefix = pattern_prefix(pattern);

	if (*pattern->glob == '@' || path_within(text_of(prefix), text_of("/proc")))
		return;
	if (glob_is_whole_prefix(pattern->glob, pattern->recursive))
		add_root(protection, prefix, user_type(prefix), pattern->recursive);
	glob_find_matches(pattern->glob, &matches);
	array_for_each(match, &matches)
		add_root(protection, *match, user_type(*match), pattern->recursive);
}

void roots_find(struct protection *protection, const char *tmpdir)
{
	add_root(protection, tmpdir, S_IFDIR, true);
	array_for_each(rule, &protection->policy->rules) {
		const pattern_list *patterns = rule_restricts(rule) ? &rule->excepts : &rule->paths;

		if (rule_is_conditional(rule))
			continue;
		array_for_each(pattern, patterns)
			if (!rule_restricts(rule) || glob_is_literal(pattern->glob))
				add_roots(protection, pattern);
	}
}

/* Landlock's grant on a private folder also reaches the real things that are mounted in it. */
u32 root_grants(const struct protection *protection, const char *path)
{
	const struct root *root = map_find(&protection->roots, text_of(path));

	if (!root || root->private)
		return 0;
	return root->accesses | (root->shared && protection->landlock ? MAY_READ | MAY_WRITE : 0);
}

u32 roots_grant(const struct protection *protection, const char *path)
{
	AUTO_FREE char *folder = copy_string(path);
	u32 accesses = root_grants(protection, "/");

	for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0')
		accesses |= root_grants(protection, folder);
	return accesses;
}

void roots_sorted(const struct protection *protection, string_list *paths)
{
	const struct root *root;

	map_for_each(root, &protection->roots)
		array_push(paths, copy_string(map_key(root).data));
	strings_sort(paths);
}
