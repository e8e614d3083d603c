// SPDX-License-Identifier: Apache-2.0
/*
 * Finds the protected files that differ between the workspace's branches or recent commits. A
 * checkout or a rebase has to replace those, so git may write them, and each version that git has
 * at the start is trusted.
 */
#include "protect/query.h"
#include "protect/state.h"

/* The most recently changed. */
#define BRANCHES_MAX 1000
#define COMMITS_MAX "1000"

typedef ARRAY(const char *) word_list;

struct tracked {
	struct map versions;
	size_t trees; /* that have it */
};

static void list_protected(const struct protection *protection, string_list *names)
{
	size_t start = strlen(protection->workspace) + 1;

	array_for_each(rule, &protection->policy->rules) {
		array_for_each(pattern, &rule->paths) {
			AUTO_FREE char *prefix =
				rule_is_reversible(rule) ? pattern_prefix(pattern) : NULL;

			if (prefix && strlen(prefix) > start &&
			    path_within(text_of(prefix), text_of(protection->workspace)))
				array_push(names, copy_string(prefix + start));
		}
	}
}

/* Writes a line for each tree, that asks how it differs from the empty one. Returns their number.
 */
static size_t list_trees(const struct protection *protection, const struct checkout *checkout,
			 struct buffer *pairs, size_t *digits)
{
	static const char *const arguments[] = { "rev-list", "--no-walk", "--all", "--format=%T",
						 NULL };
	static const char *const empty_trees[] = {
		"4b825dc642cb6eb9a060e54bf8d69288fbee4904",
		"6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
	};
	SCOPED(buffer_free) struct buffer lines = { 0 };
	size_t count = 0;

	git_ask(checkout, protection->user, &(struct git_query){ .arguments = arguments }, &lines);
	for (char *rest = lines.data; rest && count < BRANCHES_MAX;) {
		const char *line = strsep(&rest, "\n");

		if (strlen(line) != 40 && strlen(line) != 64)
			continue;
		*digits = strlen(line);
		buffer_printf(pairs, "%s %s\n", empty_trees[*digits == 64], line);
		count++;
	}
	return count;
}

static void add_version(struct tracked *file, const char *mode, const char *id, size_t digits)
{
	AUTO_FREE char *version = format_string(
		"%s%.*s", strncmp(mode, "12", 2) != 0 ? "" : "link ", (int)digits, id);

	intern(&file->versions, text_of(strncmp(mode, "00", 2) != 0 ? version : "none"));
}

/*
 * Each file is ":MODE MODE ID ID STATUS", a NUL, its name and a NUL. A line before it may name
 * trees. The first mode and id say what a commit changed, and nothing for a whole tree.
 */
static void read_files(const struct protection *protection, struct text rest, size_t digits,
		       bool of_commits, struct map *files)
{
	size_t mode = strlen("100644 "), ids = 1 + 2 * mode;
	struct text fields, name;

	while (text_next_item(&rest, &fields) && text_next_item(&rest, &name)) {
		const char *start = strchr(fields.data, ':');
		AUTO_FREE char *path = child_path(protection->workspace, name.data);
		struct tracked *file;

		if (!start || strlen(start) < ids + 2 * digits + 1)
			return;
		file = map_get(files, text_of(path), sizeof(*file));
		add_version(file, start + 1 + mode, start + ids + digits + 1, digits);
		if (of_commits)
			add_version(file, start + 1, start + ids, digits);
		else
			file->trees++;
	}
}

static bool may_be_taken_back(const struct protection *protection, const char *path)
{
	u32 rank = match_path(&protection->table, text_of(path)).ranks[ACCESS_WRITE];
	const struct rule *rule = policy_rule_of(protection->policy, rank);

	return rule && rule_is_reversible(rule) && roots_grant(protection, path) & MAY_WRITE;
}

/* git also makes and removes the folders that lead to it. */
static void make_switchable(struct protection *protection, const char *file)
{
	AUTO_FREE char *path = copy_string(file);

	journal_add(&protection->journal, RECORD("switchable file", path));
	for (; may_be_taken_back(protection, path); *strrchr(path, '/') = '\0')
		journal_add(&protection->journal, RECORD("switchable", path));
}

/* A forged tree can hold any name, such as one with ".." in it. */
static bool is_plain(const char *path)
{
	AUTO_FREE char *padded = format_string("%s/", path);

	return !strstr(padded, "/../") && !strstr(padded, "/./") && !strstr(padded, "//") &&
	       !strstr(padded, "/.git/");
}

static void trust_each(struct protection *protection, const char *path, const struct map *versions)
{
	for (const void *each = map_first(versions); each; each = map_next(each))
		journal_add(&protection->journal, RECORD("version", path, map_key(each).data));
}

static void trust_branches(struct protection *protection, struct map *files, size_t trees,
			   size_t digits)
{
	struct tracked *file;

	map_for_each(file, files) {
		SCOPED(map_free) struct map versions = file->versions;
		const char *path = map_key(file).data;
		AUTO_FREE char *present = version_of(path, digits);

		intern(&versions, text_of(present));
		if (file->trees < trees)
			intern(&versions, text_of("none"));
		if (map_count(&versions) < 2 || !is_plain(path + strlen(protection->workspace)) ||
		    !may_be_taken_back(protection, path))
			continue;
		make_switchable(protection, path);
		trust_each(protection, path, &versions);
	}
}

/* `lines` name commits, or pairs of trees. */
static void ask_differences(const struct protection *protection, const struct checkout *checkout,
			    const string_list *names, struct text lines, struct buffer *out)
{
	static const char *const command[] = { "--literal-pathspecs",
					       "diff-tree",
					       "--stdin",
					       "--no-commit-id",
					       "--root",
					       "-m",
					       "-r",
					       "-z",
					       "--" };
	word_list arguments = { 0 };

	for (size_t i = 0; i < COUNT_OF(command); i++)
		array_push(&arguments, command[i]);
	array_for_each(name, names)
		array_push(&arguments, *name);
	array_push(&arguments, NULL);
	git_ask(checkout, protection->user, &(struct git_query){ arguments.items, lines, false },
		out);
	array_free(&arguments);
}

static void read_commits(const struct protection *protection, const struct checkout *checkout,
			 const string_list *names, size_t digits, struct map *files)
{
	static const char *const arguments[] = { "rev-list", "--all", "-n", COMMITS_MAX, NULL };
	SCOPED(buffer_free) struct buffer commits = { 0 };
	SCOPED(buffer_free) struct buffer listed = { 0 };

	git_ask(checkout, protection->user, &(struct git_query){ .arguments = arguments },
		&commits);
	ask_differences(protection, checkout, names, buffer_text(&commits), &listed);
	read_files(protection, buffer_text(&listed), digits, true, files);
}

/* Finds git's versions of all that is beneath `names`. Returns the number of branches. */
static size_t read_branches(const struct protection *protection, const string_list *names,
			    struct map *files, size_t *digits)
{
	SCOPED(checkout_free) struct checkout checkout = { 0 };
	SCOPED(buffer_free) struct buffer pairs = { 0 };
	SCOPED(buffer_free) struct buffer listed = { 0 };
	size_t trees;

	if (!names->count || !checkout_find(&protection->table, protection->workspace, &checkout) ||
	    strcmp(checkout.top, protection->workspace) != 0)
		return 0;
	trees = list_trees(protection, &checkout, &pairs, digits);
	if (!trees)
		return 0;
	ask_differences(protection, &checkout, names, buffer_text(&pairs), &listed);
	read_files(protection, buffer_text(&listed), *digits, false, files);
	/* Most projects track no such file, and their start is spared this. */
	if (map_count(files))
		read_commits(protection, &checkout, names, *digits, files);
	return trees;
}

void find_switchable(struct protection *protection)
{
	SCOPED(strings_free) string_list names = { 0 };
	SCOPED(map_free) struct map files = { 0 };
	size_t trees, digits = 0;

	list_protected(protection, &names);
	trees = read_branches(protection, &names, &files, &digits);
	trust_branches(protection, &files, trees, digits);
}

/* No rule refuses a write there, so git needs no leave to switch these. */
void trust_committed_hooks(struct protection *protection)
{
	SCOPED(strings_free) string_list names = { 0 };
	SCOPED(map_free) struct map files = { 0 };
	size_t start = strlen(protection->workspace) + 1, digits = 0;
	struct tracked *file;

	journal_for_each(folder, &protection->journal, "hooks folder")
		if (strlen(folder.fields[0]) > start &&
		    path_within(text_of(folder.fields[0]), text_of(protection->workspace)))
			array_push(&names, copy_string(folder.fields[0] + start));
	read_branches(protection, &names, &files, &digits);
	map_for_each(file, &files) {
		trust_each(protection, map_key(file).data, &file->versions);
		map_free(&file->versions);
	}
}
