// SPDX-License-Identifier: Apache-2.0
/*
 * A /tmp and a /dev/shm of the run's own, where a preset grants those. Each is backed by a folder
 * in the real one, FOLDER/sworn.ID/files, which stays if the run leaves anything in it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "evidence/folder.h"
#include "policy/glob.h"
#include "protect/state.h"

static const char *const candidates[] = { "/tmp", "/dev/shm" };

static char *holder_of(const char *run_id, const char *folder)
{
	return format_string("%s/sworn.%s", folder, run_id);
}

char *private_backing(const char *run_id, const char *folder, const char *path)
{
	return format_string("%s/sworn.%s/files%s", folder, run_id, path + strlen(folder));
}

char *protect_real_path(const char *run_id, const char *path)
{
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		AUTO_FREE char *folder = realpath(candidates[i], NULL);
		AUTO_FREE char *real = folder && path_within(text_of(path), text_of(folder))
					       ? private_backing(run_id, folder, path)
					       : NULL;
		struct stat status;

		if (real && !lstat(real, &status))
			return MOVE(real);
	}
	return NULL;
}

static bool names(const struct rule *rule, const char *folder)
{
	array_for_each(pattern, &rule->paths) {
		AUTO_FREE char *prefix = pattern_prefix(pattern);

		if (pattern->recursive && !strcmp(prefix, folder) &&
		    glob_is_whole_prefix(pattern->glob, true))
			return true;
	}
	return false;
}

static struct rule *find_rule(struct policy *policy, const char *folder, bool preset)
{
	array_for_each(rule, &policy->rules)
		if (rule->preset == preset &&
		    (preset ? rule->kind == RULE_WRITE : !rule_restricts(rule)) &&
		    names(rule, folder))
			return rule;
	return NULL;
}

static void add_named(const struct pattern *pattern, const char *folder, string_list *named)
{
	SCOPED(strings_free) string_list found = { 0 };

	glob_find_matches(pattern->glob, &found);
	if (glob_is_whole_prefix(pattern->glob, pattern->recursive))
		array_push(&found, pattern_prefix(pattern));
	array_for_each(path, &found) {
		mode_t type = strcmp(*path, folder) != 0 ? user_type(*path) : 0;

		if (type && (type != S_IFDIR || pattern->recursive))
			array_push(named, MOVE(*path));
	}
}

/* A name that is not there yet cannot be mounted, so what the run makes of it is moved afterwards.
 */
static void find_named(struct protection *protection, const char *folder, string_list *named)
{
	array_for_each(rule, &protection->policy->rules) {
		if (rule_restricts(rule) || rule_is_conditional(rule))
			continue;
		array_for_each(pattern, &rule->paths) {
			AUTO_FREE char *prefix = pattern_prefix(pattern);

			if (!path_within(text_of(prefix), text_of(folder)))
				continue;
			add_named(pattern, folder, named);
			if (rule->kind == RULE_WRITE && !rule->preset)
				journal_add(&protection->journal,
					    RECORD("deliver", folder, pattern->glob, prefix));
		}
	}
	strings_sort(named);
}

bool is_shared(const struct journal *journal, const char *path)
{
	AUTO_FREE char *folder = copy_string(path);

	for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0')
		if (journal_has(journal, RECORD("shared", folder)))
			return true;
	return false;
}

static void make_private(struct protection *protection, const char *folder)
{
	SCOPED(strings_free) string_list named = { 0 };
	AUTO_FREE char *holder = holder_of(protection->run_id, folder);

	array_push(&protection->private_folders, copy_string(folder));
	journal_add(&protection->journal, RECORD("private", folder, holder));
	find_named(protection, folder, &named);
	array_for_each(path, &named)
		if (!is_shared(&protection->journal, *path))
			journal_add(&protection->journal, RECORD("shared", *path));
}

void private_choose(struct protection *protection)
{
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		AUTO_FREE char *folder = realpath(candidates[i], NULL);

		if (folder && find_rule(protection->policy, folder, true) &&
		    strcmp(folder, protection->workspace) != 0 &&
		    !find_rule(protection->policy, folder, false))
			make_private(protection, folder);
	}
}

/* The preset's grant is for the run's own folder, so the real things in it are left out of that. */
void private_amend(const struct journal *journal, struct policy *policy)
{
	journal_for_each(private, journal, "private") {
		struct rule *rule = find_rule(policy, private.fields[0], true);

		if (!rule)
			continue;
		rule_spare(rule, private.fields[1], true);
		journal_for_each(shared, journal, "shared")
			if (path_within(text_of(shared.fields[0]), text_of(private.fields[0])))
				rule_spare(rule, shared.fields[0], true);
	}
}

const char *private_folder_of(const struct protection *protection, const char *path)
{
	array_for_each(folder, &protection->private_folders)
		if (path_within(text_of(path), text_of(*folder)))
			return *folder;
	return NULL;
}

/* The holder stays root's while the run lasts, so that the paths in it can be trusted. */
static int make_holder(struct protection *protection, const char *folder, const char *inside,
		       mode_t mode, struct error *error)
{
	AUTO_FREE char *holder = holder_of(protection->run_id, folder);
	bool is_new = journal_add(&protection->journal, RECORD("holder", holder, folder));
	int err = journal_flush(&protection->journal);
	AUTO_FD int dir = -1;

	if (!err && (!is_new || !mkdir(holder, 0700)))
		dir = open(holder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (!err && (dir < 0 || mkdirat(dir, inside, 0700) || fchmodat(dir, inside, mode, 0)))
		err = -errno;
	if (!err)
		err = run_folder_restrict(dir, protection->user->uid);
	return err ? fail_system(error, err, "cannot make %s", holder) : 0;
}

int private_make_folders(struct protection *protection, char **hideout, struct error *error)
{
	AUTO_FREE char *tmp = realpath(candidates[0], NULL);
	int err = make_holder(protection, tmp ? tmp : candidates[0], "masks", 0700, error);

	array_for_each(folder, &protection->private_folders)
		if (!err)
			err = make_holder(protection, *folder, "files", 01777, error);
	if (!err)
		*hideout = format_string("%s/sworn.%s/masks", tmp, protection->run_id);
	return err;
}

/* Makes something to mount on, and the folders that lead to it, as far as the real ones exist. */
static int make_placeholder(struct protection *protection, const char *path, bool whole)
{
	const char *folder = private_folder_of(protection, path);
	int err = 0;

	for (const char *end = path + strlen(folder); *end && (!err || err == -EEXIST);) {
		AUTO_FREE char *real =
			copy_bytes(path, (size_t)((end = strchrnul(end + 1, '/')) - path));
		AUTO_FREE char *backing = private_backing(protection->run_id, folder, real);
		bool is_folder = user_type(real) == S_IFDIR;

		if (!is_folder && !whole)
			break;
		journal_add(&protection->journal, RECORD("placeholder", backing));
		err = user_create(backing, is_folder ? S_IFDIR | 0700 : S_IFREG, text_of(NULL));
	}
	return err == -EEXIST ? 0 : err;
}

static int share(struct protection *protection, const char *path, struct error *error)
{
	int err = make_placeholder(protection, path, true);

	if (!err)
		err = view_bind(&protection->view, path, path, 0);
	return err ? fail_system(error, err, "cannot mount %s for the run", path) : 0;
}

int private_mount(struct protection *protection, struct error *error)
{
	int err = 0;

	array_for_each(folder, &protection->private_folders) {
		AUTO_FREE char *backing = private_backing(protection->run_id, *folder, *folder);

		err = view_bind(&protection->view, backing, *folder, 0);
		if (err)
			return fail_system(error, err, "cannot give the run its own %s", *folder);
	}
	journal_for_each(shared, &protection->journal, "shared")
		if (!err)
			err = share(protection, shared.fields[0], error);
	journal_for_each(delivery, &protection->journal, "deliver")
		if (!is_shared(&protection->journal, delivery.fields[2]))
			make_placeholder(protection, delivery.fields[2], false);
	return err;
}

static void remove_placeholders(const struct journal *journal)
{
	SCOPED(strings_free) string_list paths = { 0 };

	journal_for_each(placeholder, journal, "placeholder")
		array_push(&paths, copy_string(placeholder.fields[0]));
	for (size_t i = paths.count; i-- > 0;)
		user_remove(paths.items[i]);
}

static void deliver(const struct protection *protection, const char *folder, const char *glob)
{
	SCOPED(strings_free) string_list made = { 0 };
	AUTO_FREE char *top = private_backing(protection->run_id, folder, folder);
	AUTO_FREE char *pattern = private_backing(protection->run_id, folder, glob);

	glob_find_matches(pattern, &made);
	if (glob_is_literal(glob))
		array_push(&made, pattern_prefix(&(struct pattern){ .glob = pattern }));
	array_for_each(path, &made) {
		AUTO_FREE char *real = format_string("%s%s", folder, *path + strlen(top));
		AUTO_FREE char *from = parent_path(*path);
		AUTO_FREE char *to = parent_path(real);
		AUTO_FD int source = user_open(from, O_PATH | O_DIRECTORY);
		AUTO_FD int target = -1;

		if (!user_type(*path))
			continue;
		user_create_parents(real);
		target = user_open(to, O_PATH | O_DIRECTORY);
		renameat2(source, basename(*path), target, basename(real), RENAME_NOREPLACE);
	}
}

static bool is_empty(int dir, const char *name)
{
	return !unlinkat(dir, name, AT_REMOVEDIR) || errno == ENOENT;
}

/* What is left becomes the user's, to look at and to remove. */
static void close_holder(struct protection *protection, const char *holder, const char *folder)
{
	AUTO_FD int dir = open(holder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_FREE char *files = child_path(holder, "files");
	const struct user *user = protection->user;

	if (dir < 0)
		return;
	unlinkat(dir, "masks", AT_REMOVEDIR);
	if (is_empty(dir, "files")) {
		if (rmdir(holder))
			note_failure(protection, "remove", holder, -errno);
		return;
	}
	journal_add(&protection->journal, RECORD("kept", folder, files));
	if (fchownat(dir, "files", user->uid, user->gid, AT_SYMLINK_NOFOLLOW) ||
	    fchown(dir, user->uid, user->gid) || fchmod(dir, 0700))
		note_failure(protection, "hand over", holder, -errno);
}

static void empty_private_folders(struct protection *protection)
{
	SCOPED(rights_restore) struct rights own = rights_borrow(protection->user);

	journal_for_each(delivery, &protection->journal, "deliver")
		deliver(protection, delivery.fields[0], delivery.fields[1]);
	remove_placeholders(&protection->journal);
}

void private_close(struct protection *protection)
{
	empty_private_folders(protection);
	journal_for_each(holder, &protection->journal, "holder")
		close_holder(protection, holder.fields[0], holder.fields[1]);
}
