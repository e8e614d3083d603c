// SPDX-License-Identifier: Apache-2.0
/*
 * The folder that the user's own core.hooksPath names. Tools such as husky write the same files
 * there at every install, so a write is not refused, and only an unknown version is taken back.
 */
#include <fcntl.h>

#include "evidence/folder.h"
#include "history/paths.h"
#include "protect/state.h"

static void trust_contents(struct protection *protection, const char *folder)
{
	int dir = user_open(folder, O_RDONLY | O_DIRECTORY);
	AUTO(listing_free) DIR *listing = dir < 0 ? NULL : fdopendir(dir);
	const char *name;

	while (listing && (name = listing_next(listing))) {
		AUTO_FREE char *path = child_path(folder, name);

		if (user_type(path) != S_IFDIR)
			trust_version(protection, path);
	}
}

/* A link in place of any folder on the way would bring other files under these names. */
static void guard_folder(struct protection *protection, const char *top, const char *folder)
{
	AUTO_FREE char *step = copy_string(folder);

	if (!strcmp(folder, top) || !path_within(text_of(folder), text_of(top)) ||
	    !journal_add(&protection->journal, RECORD("hooks folder", folder)))
		return;
	trust_contents(protection, folder);
	for (; strlen(step) > strlen(top); *strrchr(step, '/') = '\0')
		journal_add(&protection->journal, RECORD("way to hooks", step));
}

void guard_hooks_path(struct protection *protection, const char *git, const char *value)
{
	AUTO_FREE char *top = parent_path(git);
	AUTO_FREE char *folder = follow_without_links(top, text_of(value));
	AUTO_FREE char *above = folder ? parent_path(folder) : NULL;

	if (!folder || strcmp(basename(git), ".git") != 0 ||
	    path_within(text_of(folder), text_of(git)))
		return;
	guard_folder(protection, top, folder);
	/* husky's hooks are in a folder of this name, and run the scripts beside that. */
	if (!strcmp(basename(folder), "_"))
		guard_folder(protection, top, above);
}

bool is_in_hooks_path(const struct protection *protection, const struct entry *entry)
{
	AUTO_FREE char *folder = parent_path(entry->path);

	return journal_has(&protection->journal, RECORD("hooks folder", folder)) ||
	       (entry->type == S_IFLNK &&
		journal_has(&protection->journal, RECORD("way to hooks", entry->path)));
}
