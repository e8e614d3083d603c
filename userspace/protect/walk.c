// SPDX-License-Identifier: Apache-2.0
/*
 * Goes through the folders in which a rule could match, watches each, and hands every name to the
 * parts that have a say in it. The same walk serves the start, each change, and `sworn recover`.
 */
#include <dirent.h>
#include <fcntl.h>

#include "base/clock.h"
#include "evidence/folder.h"
#include "protect/state.h"

struct folder {
	char *path;
	enum actor actor;
	u32 granted;
	u32 cover;
};

struct walk {
	struct protection *protection;
	ARRAY(struct folder) folders; /* that have yet to be listed */
};

u32 fence_of(const struct protection *protection, const char *path)
{
	return match_beneath(&protection->table, text_of(path)).ranks[ACCESS_FENCE];
}

static bool is_kernels(const char *path)
{
	return path_within(text_of(path), text_of("/proc")) ||
	       path_within(text_of(path), text_of("/sys"));
}

static bool may_hold_hidden(const struct protection *protection, const char *path)
{
	array_for_each(folder, &protection->hidden_folders)
		if (path_within(text_of(path), text_of(*folder)))
			return true;
	return false;
}

static bool is_worth_entering(const struct protection *protection, const struct entry *entry,
			      u32 cover)
{
	struct match beneath = match_beneath(&protection->table, text_of(entry->path));
	bool writable = entry->granted & MAY_WRITE;

	if (is_kernels(entry->path) || RANK_EFFECT(beneath.ranks[ACCESS_READ]) >= EFFECT_DENY)
		return false;
	if (match_hides(beneath))
		return true;
	if (beneath.ranks[ACCESS_FENCE] && (writable || may_hold_hidden(protection, entry->path)))
		return true;
	if (is_protected(protection, entry))
		return !cover;
	return writable && RANK_EFFECT(beneath.ranks[ACCESS_CONDITION]) == CONDITION_REPOSITORY;
}

/* Without a pid to go by, what the run could not have changed is somebody else's doing. */
static enum actor narrow_down(const struct protection *protection, const struct entry *entry)
{
	struct stat status;

	if (journal_has(&protection->journal, RECORD("covered", entry->path)))
		return BY_OUTSIDER;
	if (protection->run_over && entry->type != S_IFDIR && !user_stat(entry->path, &status) &&
	    (u64)status.st_ctim.tv_sec * SECOND >= protection->run_over)
		return BY_OUTSIDER;
	return BY_UNKNOWN;
}

/* A folder that the run made has no mount on it, whatever the rules say. */
static u32 cover_in_force(const struct protection *protection, const struct entry *folder)
{
	u32 cover = cover_for(protection, folder);

	if (!cover || folder->actor == BY_OUTSIDER)
		return cover;
	return view_examine(&protection->view, folder->path).read_only ? cover : 0;
}

static void visit(struct walk *walk, struct entry *entry)
{
	struct protection *protection = walk->protection;
	u32 cover = cover_for(protection, entry);
	bool of_repository;

	if (entry->actor == BY_UNKNOWN)
		entry->actor = narrow_down(protection, entry);
	protection->excludes_stale |= !strcmp(basename(entry->path), "exclude");
	of_repository = check_repository_part(protection, entry);
	if (!of_repository && is_protected(protection, entry))
		check_protected(protection, entry);
	if (entry->actor == BY_OUTSIDER && cover != entry->inherited)
		add_cover(protection, entry->path, cover, !of_repository);
	if (hide_entry(protection, entry) || entry->type != S_IFDIR)
		return;
	cover = cover_in_force(protection, entry);
	if (is_worth_entering(protection, entry, cover))
		array_push(&walk->folders, (struct folder){ copy_string(entry->path), entry->actor,
							    entry->granted, cover });
}

static void visit_child(struct walk *walk, const struct folder *folder, const struct dirent *child)
{
	const struct protection *protection = walk->protection;
	AUTO_FREE char *path = child_path(folder->path, child->d_name);
	struct entry entry = {
		.path = path,
		.type = child->d_type == DT_UNKNOWN ? user_type(path) : DTTOIF(child->d_type),
		.actor = folder->actor,
		.match = match_unhidden(&protection->table, text_of(path)),
		.granted = folder->granted | root_grants(protection, path),
		.inherited = folder->cover,
	};
	const struct root *root = map_find(&protection->roots, text_of(path));

	if (entry.type && !(root && root->private))
		visit(walk, &entry);
}

static void watch(struct protection *protection, int dir, const char *path, bool closely)
{
	if (protection->closing)
		return;
	changes_watch(&protection->changes, dir, path, closely);
	if (closely)
		array_push(&protection->gated, copy_string(path));
}

void watch_folder(struct protection *protection, const char *path, bool closely)
{
	AUTO_FD int dir = user_open(path, O_RDONLY | O_DIRECTORY);

	if (dir >= 0)
		watch(protection, dir, path, closely);
}

/* Whether the run could put something there that others must not get to open. */
static bool needs_close_watch(const struct protection *protection, const struct folder *folder)
{
	struct match beneath = match_beneath(&protection->table, text_of(folder->path));

	if (!(folder->granted & MAY_WRITE) || folder->cover)
		return false;
	return !strcmp(basename(folder->path), "hooks") ||
	       beneath.ranks[ACCESS_FENCE] & FENCE_ANCHORED ||
	       RANK_EFFECT(beneath.ranks[ACCESS_WRITE]) == EFFECT_READ_ONLY;
}

static bool is_first_visit(struct protection *protection, const char *path)
{
	bool *seen = protection->starting ? map_get(&protection->visited, text_of(path), 1) : NULL;

	if (seen && *seen)
		return false;
	if (seen)
		*seen = true;
	return true;
}

/* The watch comes first, so that a name is either listed or reported. */
static void list_folder(struct walk *walk, const struct folder *folder)
{
	struct protection *protection = walk->protection;
	int dir = is_first_visit(protection, folder->path)
			  ? user_open(folder->path, O_RDONLY | O_DIRECTORY)
			  : -1;
	AUTO(listing_free) DIR *listing = dir < 0 ? NULL : fdopendir(dir);
	const struct dirent *child;
	bool may_be_git = !strcmp(basename(folder->path), ".git");

	if (!listing)
		return;
	watch(protection, dir, folder->path, needs_close_watch(protection, folder));
	while ((child = readdir(listing))) {
		if (!strcmp(child->d_name, ".") || !strcmp(child->d_name, ".."))
			continue;
		may_be_git |= !strcmp(child->d_name, "refs") || !strcmp(child->d_name, "commondir");
		visit_child(walk, folder, child);
	}
	if (may_be_git && folder->granted & MAY_WRITE)
		note_repository(protection, folder->path, folder->actor);
}

static struct entry describe_alone(const struct protection *protection, const char *path,
				   enum actor actor)
{
	return (struct entry){ .path = path,
			       .type = user_type(path),
			       .actor = actor,
			       .match = match_unhidden(&protection->table, text_of(path)),
			       .granted = roots_grant(protection, path) };
}

struct entry describe_entry(const struct protection *protection, const char *path, enum actor actor)
{
	struct entry entry = describe_alone(protection, path, actor);
	AUTO_FREE char *parent = parent_path(path);
	struct entry folder = { .path = parent, .type = S_IFDIR };

	folder.actor = protection->starting ? BY_OUTSIDER : BY_UNKNOWN;
	folder.match = match_unhidden(&protection->table, text_of(parent));
	folder.granted = roots_grant(protection, parent);
	entry.inherited = cover_in_force(protection, &folder);
	return entry;
}

void inspect(struct protection *protection, const char *path, enum actor actor)
{
	struct entry entry = describe_entry(protection, path, actor);
	AUTO_FREE char *parent = parent_path(path);
	struct walk walk = { protection, { 0 } };

	if (!entry.type)
		note_removal(protection, &entry);
	if (entry.type && completes_repository(protection, &entry))
		entry = describe_entry(protection, parent, actor);
	if (entry.type)
		visit(&walk, &entry);
	while (walk.folders.count) {
		struct folder folder = walk.folders.items[--walk.folders.count];

		list_folder(&walk, &folder);
		free(folder.path);
	}
	array_free(&walk.folders);
}

void inspect_everything(struct protection *protection, enum actor actor)
{
	SCOPED(strings_free) string_list starts = { 0 };
	struct text last = { 0 };

	journal_for_each(start, &protection->journal, "start")
		array_push(&starts, copy_string(start.fields[0]));
	array_for_each(start, &starts) {
		struct text path = { *start, strlen(*start) };

		/* At the start, `visited` keeps a folder from being listed twice. */
		if (!protection->starting && path_within(path, last))
			continue;
		inspect(protection, *start, actor);
		last = path;
	}
}

/* A name that is not there yet will come in the nearest folder that is. */
static void watch_for(struct protection *protection, const char *path)
{
	AUTO_FREE char *folder = parent_path(path);

	while (!user_type(folder) && folder[1]) {
		AUTO_FREE char *below = MOVE(folder);

		folder = parent_path(below);
	}
	watch_folder(protection, folder, false);
}

static void add_start(struct protection *protection, const struct rule *rule,
		      const struct pattern *pattern, string_list *starts)
{
	AUTO_FREE char *prefix = pattern_prefix(pattern);
	bool hides = rule->kind == RULE_HIDE && protection->mounts;
	u32 granted = roots_grant(protection, prefix);

	if (*pattern->glob == '@' || is_kernels(prefix) || !(hides || granted & MAY_WRITE))
		return;
	if (hides)
		array_push(&protection->hidden_folders, copy_string(prefix));
	if (hides && user_type(prefix) != S_IFDIR)
		watch_for(protection, prefix);
	array_push(starts, MOVE(prefix));
}

/* With BPF LSM, the kernel sees to all the other rules by itself. */
static const pattern_list *patterns_to_find(const struct protection *protection,
					    const struct rule *rule)
{
	static const pattern_list none;

	if (rule->kind == RULE_HIDE || rule->kind == RULE_REPOSITORY)
		return &rule->paths;
	if (!protection->landlock || rule->args.count)
		return &none;
	return rule_restricts(rule) ? &rule->paths : &rule->excepts;
}

void find_starts(struct protection *protection)
{
	SCOPED(strings_free) string_list starts = { 0 };
	const struct root *root;

	array_for_each(rule, &protection->policy->rules)
		array_for_each(pattern, patterns_to_find(protection, rule))
			add_start(protection, rule, pattern, &starts);
	map_for_each(root, &protection->roots)
		if (protection->landlock && root_grants(protection, map_key(root).data) & MAY_WRITE)
			array_push(&starts, copy_string(map_key(root).data));
	strings_sort(&starts);
	array_for_each(start, &starts)
		journal_add(&protection->journal, RECORD("start", *start));
}
