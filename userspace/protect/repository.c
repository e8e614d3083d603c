// SPDX-License-Identifier: Apache-2.0
/*
 * Keeps the run from leaving anything in a git folder that the user's git would run. git knows such
 * a folder by its contents and not by its name, and so does this.
 */
#include <fcntl.h>
#include <fnmatch.h>

#include "history/paths.h"
#include "protect/state.h"

#define POINTER_LABEL "gitdir: "

static bool has(const char *folder, const char *name)
{
	AUTO_FREE char *path = child_path(folder, name);

	return user_type(path);
}

/* `git init` keeps what it finds in a folder of the usual name, and a worktree needs no HEAD above.
 */
bool is_git_folder(const char *path)
{
	if (!strcmp(basename(path), ".git") || (has(path, "commondir") && has(path, "HEAD")))
		return true;
	return has(path, "refs") && has(path, "objects") &&
	       (has(path, "HEAD") || has(path, "worktrees"));
}

static bool is_guarded(struct match match)
{
	return RANK_EFFECT(match.ranks[ACCESS_CONDITION]) == CONDITION_REPOSITORY;
}

/* The same after a move, unless that gives it another name. */
static char *identity_of(const char *git)
{
	AUTO_FD int folder = user_open(git, O_PATH);
	struct statx status = { 0 };

	statx(folder, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
	return format_string("%llu %lld.%u %s", status.stx_ino, status.stx_btime.tv_sec,
			     status.stx_btime.tv_nsec, basename(git));
}

/* What the workspace's own repository has is in force already, so a copy may have it too. */
void repository_scopes(const struct protection *protection, const char *git, string_list *out)
{
	array_push(out, copy_string(git));
	array_push(out, identity_of(git));
	array_push(out, child_path(protection->workspace, ".git"));
}

static bool is_own_repository(const struct protection *protection, const char *git)
{
	AUTO_FREE char *own = child_path(protection->workspace, ".git");

	return !strcmp(git, own);
}

/* Other repositories' folders of hooks get no mount, which would keep them from being removed. */
static void cover_hooks(struct protection *protection, const char *git)
{
	AUTO_FREE char *hooks = child_path(git, "hooks");
	AUTO_FREE char *hook = child_path(hooks, ANY_NAME);

	if (user_type(hooks) == S_IFDIR &&
	    !journal_has(&protection->journal, RECORD("way to except", hooks)) &&
	    !rank_allows(match_path(&protection->table, text_of(hook)).ranks[ACCESS_WRITE]))
		add_cover(protection, hooks, COVER_READ_ONLY, false);
}

void note_repository(struct protection *protection, const char *path, enum actor actor)
{
	AUTO_FREE char *identity = is_git_folder(path) ? identity_of(path) : NULL;

	if (!identity)
		return;
	journal_add(&protection->journal, RECORD("repository", path, identity));
	watch_folder(protection, path, true);
	if (protection->landlock && actor == BY_OUTSIDER && is_own_repository(protection, path))
		cover_hooks(protection, path);
}

bool completes_repository(const struct protection *protection, const struct entry *entry)
{
	AUTO_FREE char *folder = NULL;
	AUTO_FREE char *identity = NULL;

	if (!is_guarded(entry->match) ||
	    !is_one_of(text_of(basename(entry->path)), "HEAD refs objects worktrees commondir"))
		return false;
	folder = parent_path(entry->path);
	identity = is_git_folder(folder) ? identity_of(folder) : NULL;
	return identity &&
	       !journal_has(&protection->journal, RECORD("repository", folder, identity));
}

static void check_hook(struct protection *protection, const char *git, const struct entry *entry)
{
	SCOPED(strings_free) string_list scopes = { 0 };
	AUTO_FREE char *version = version_of(entry->path, 64);
	const char *name = entry->path + strlen(git);
	size_t trusted;

	repository_scopes(protection, git, &scopes);
	if (entry->actor == BY_OUTSIDER) {
		trust_version(protection, entry->path);
		for (size_t i = 0; i < OWN_SCOPES; i++)
			journal_add(&protection->journal,
				    RECORD("hook", scopes.items[i], name, version));
		return;
	}
	/* Where a rule refuses the write with BPF LSM, not even a copy of the user's hook may stay.
	 */
	trusted = rank_allows(entry->match.ranks[ACCESS_WRITE]) ? scopes.count : OWN_SCOPES;
	for (size_t i = 0; i < trusted; i++)
		if (journal_has(&protection->journal,
				RECORD("hook", scopes.items[i], name, version)))
			return;
	take_back(protection, entry->path, "git hook");
}

char *follow_without_links(const char *folder, struct text path)
{
	AUTO_FREE char *reached = copy_string(path.size && path.data[0] == '/' ? "/" : folder);
	struct text name;

	while (path_next_name(&path, &name)) {
		AUTO_FREE char *above = MOVE(reached);
		AUTO_FREE char *step = copy_bytes(name.data, name.size);

		if (!strcmp(step, ".."))
			reached = parent_path(above);
		else
			reached = strcmp(step, ".") != 0 ? child_path(above, step) : MOVE(above);
		if (user_type(reached) == S_IFLNK)
			return NULL;
	}
	return MOVE(reached);
}

char *pointer_target(const char *pointer)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	AUTO_FREE char *folder = parent_path(pointer);
	size_t start = strlen(POINTER_LABEL);
	struct stat status;

	if (user_read(pointer, &status, &content) || !S_ISREG(status.st_mode) ||
	    !text_starts_with(buffer_text(&content), text_of(POINTER_LABEL)) ||
	    strlen(content.data) != content.size)
		return NULL;
	while (content.size > start && strchr("\r\n", content.data[content.size - 1]))
		content.size--;
	return follow_without_links(folder,
				    (struct text){ content.data + start, content.size - start });
}

/* A .git file may lead to any folder whose changes are checked in their turn. */
static bool is_safe_pointer(const struct protection *protection, const char *path)
{
	AUTO_FREE char *target = pointer_target(path);
	AUTO_FREE char *config = target ? child_path(target, ANY_NAME) : NULL;

	return config && is_guarded(match_unhidden(&protection->table, text_of(config)));
}

/* As `git worktree add` writes it. Any other would lead git to another configuration. */
static bool is_usual_commondir(const char *git, const char *path)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	AUTO_FREE char *above = parent_path(git);
	struct stat status;

	return !strcmp(basename(above), "worktrees") && !user_read(path, &status, &content) &&
	       S_ISREG(status.st_mode) && text_equal(buffer_text(&content), text_of("../..\n"));
}

static void check_pointer(struct protection *protection, const struct entry *entry, bool safe)
{
	struct stat status;

	journal_add(&protection->journal, RECORD("git file", entry->path));
	if (entry->actor == BY_OUTSIDER)
		trust_version(protection, entry->path);
	else if (!safe && !user_stat(entry->path, &status) && status.st_size &&
		 !has_trusted_version(protection, entry->path))
		take_back(protection, entry->path, "git pointer");
}

static bool is_sample(const char *name)
{
	return !fnmatch("*.sample", name, 0) || !fnmatch(".*.sample.*", name, 0);
}

bool is_repository_part(const char *path)
{
	AUTO_FREE char *folder = parent_path(path);

	return is_one_of(text_of(basename(path)), ".git config config.worktree commondir hooks") ||
	       (!strcmp(basename(folder), "hooks") && !is_sample(basename(path)));
}

static bool check_in_git_folder(struct protection *protection, const struct entry *entry)
{
	AUTO_FREE char *folder = parent_path(entry->path);
	bool is_hook = !strcmp(basename(folder), "hooks");
	AUTO_FREE char *git = is_hook ? parent_path(folder) : copy_string(folder);
	const char *name = basename(entry->path);

	if (!is_git_folder(git))
		return false;
	if (is_hook || !strcmp(name, "hooks"))
		check_hook(protection, git, entry);
	else if (!strcmp(name, "commondir"))
		check_pointer(protection, entry, is_usual_commondir(git, entry->path));
	else
		check_settings(protection, git, entry);
	return true;
}

bool check_repository_part(struct protection *protection, const struct entry *entry)
{
	if (entry->type == S_IFDIR || !is_guarded(entry->match) || !(entry->granted & MAY_WRITE))
		return false;
	if (!strcmp(basename(entry->path), ".git")) {
		check_pointer(protection, entry, is_safe_pointer(protection, entry->path));
		return true;
	}
	if (map_find(&protection->included, text_of(entry->path))) {
		check_settings(protection, entry->path, entry);
		return true;
	}
	if (is_in_hooks_path(protection, entry)) {
		check_protected(protection, entry);
		return true;
	}
	return is_repository_part(entry->path) && check_in_git_folder(protection, entry);
}

void recheck_repositories(struct protection *protection)
{
	journal_for_each(file, &protection->journal, "git file")
		inspect(protection, file.fields[0], BY_RUN);
}
