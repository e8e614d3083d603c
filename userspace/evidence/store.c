// SPDX-License-Identifier: Apache-2.0
#include "evidence/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "evidence/chain.h"
#include "evidence/folder.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

const char *state_dir(void)
{
	const char *chosen = secure_getenv("SWORN_STATE_DIR");

	return chosen && *chosen ? chosen : "/var/lib/sworn";
}

static char *runs_path(void)
{
	return format_string("%s/runs", state_dir());
}

int open_public_folder(const char *path, struct error *error)
{
	bool made = mkdir(path, 0755) == 0;
	AUTO_FD int dir = -1;

	if (!made && errno != EEXIST)
		return fail_system(error, errno, "cannot make %s", path);
	dir = open(path, FOLDER_FLAGS | (made ? O_NOFOLLOW : 0));
	/* The caller's umask is meant for the command, and must not hide runs from their users. */
	if (dir < 0 || (made && fchmod(dir, 0755)))
		return fail_system(error, errno, "cannot open %s", path);
	return move_fd(&dir);
}

char *run_id_new(void)
{
	u16 salt;

	if (getrandom(&salt, sizeof(salt), GRND_NONBLOCK) != sizeof(salt))
		salt = (u16)getpid();
	return run_id_at(clock_now(CLOCK_REALTIME), salt);
}

static int make_run_folder(int runs, const char *id, uid_t reader)
{
	AUTO_FD int dir = -1;
	int err;

	if (mkdirat(runs, id, 0700))
		return -errno;
	dir = openat(runs, id, FOLDER_FLAGS | O_NOFOLLOW);
	err = dir < 0 ? -errno : run_folder_restrict(dir, reader);
	if (!err)
		return move_fd(&dir);
	unlinkat(runs, id, AT_REMOVEDIR);
	return err;
}

int store_add_run(const char *id, const char *output, uid_t reader, char **folder,
		  struct error *error)
{
	AUTO_FREE char *path = runs_path();
	AUTO_FREE char *absolute = NULL;
	AUTO_FD int state = open_public_folder(state_dir(), error);
	AUTO_FD int runs = state < 0 ? state : open_public_folder(path, error);
	int result;

	if (runs < 0)
		return runs;
	absolute = realpath(path, NULL);
	if (!absolute)
		return fail_system(error, errno, "cannot resolve %s", path);
	if (output)
		result = symlinkat(output, runs, id) ? -errno : 0;
	else
		result = make_run_folder(runs, id, reader);
	if (result < 0)
		return fail_system(error, result, "cannot make %s/%s", path, id);
	*folder = output ? copy_string(output) : format_string("%s/%s", absolute, id);
	return result;
}

static void remove_stored(const char *shelf, const char *id)
{
	AUTO_FREE char *path = format_string("%s/%s/%s", state_dir(), shelf, id);
	AUTO_FD int dir = open(path, FOLDER_FLAGS | O_NOFOLLOW);
	AUTO(listing_free) DIR *listing = dir < 0 ? NULL : listing_open(dir);
	const char *name;

	while (listing && (name = listing_next(listing)))
		unlinkat(dir, name, 0);
	unlinkat(AT_FDCWD, path, dir < 0 ? 0 : AT_REMOVEDIR);
}

void store_remove_run(const char *id)
{
	remove_stored("runs", id);
}

void store_remove_quarantine(const char *id)
{
	remove_stored(QUARANTINE_FOLDER, id);
}

/* A link may lead to a folder that has since been removed or emptied. */
static bool may_read_run(int runs, const char *id)
{
	AUTO_FD int dir = openat(runs, id, FOLDER_FLAGS);
	AUTO(listing_free) DIR *listing = dir < 0 ? NULL : listing_open(dir);
	const char *name;

	while (listing && (name = listing_next(listing)))
		if (segment_number(name) || !strcmp(name, CLOSE_FILE))
			return true;
	return false;
}

static char *newest_readable(const char *path)
{
	AUTO_FD int runs = open(path, FOLDER_FLAGS);
	AUTO(listing_free) DIR *listing = runs < 0 ? NULL : listing_open(runs);
	char *newest = NULL;
	const char *id;

	while (listing && (id = listing_next(listing))) {
		if ((newest && strcmp(id, newest) < 0) || !may_read_run(runs, id))
			continue;
		free(newest);
		newest = copy_string(id);
	}
	return newest;
}

size_t store_list_runs(struct buffer *ids)
{
	AUTO_FREE char *path = runs_path();
	AUTO_FD int runs = open(path, FOLDER_FLAGS);
	AUTO_FREE struct dirent **entries = NULL;
	int count = runs < 0 ? 0 : scandirat(runs, ".", &entries, NULL, alphasort);
	size_t closed = 0;

	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];

		if (entry->d_name[0] == '.')
			continue;
		if (may_read_run(runs, entry->d_name))
			buffer_add(ids, entry->d_name, strlen(entry->d_name) + 1);
		else
			closed += errno == EACCES;
	}
	return closed;
}

static bool could_be_id(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}

char *store_id_of(const char *name)
{
	AUTO_FREE char *runs = runs_path();
	AUTO_FREE char *path = format_string("%s/%s", runs, name);
	struct stat status;

	if (!strcmp(name, "last"))
		return newest_readable(runs);
	return could_be_id(name) && !lstat(path, &status) ? copy_string(name) : NULL;
}

int store_open_run(const char *name, char **folder, struct error *error)
{
	AUTO_FREE char *runs = runs_path();
	/* The store comes first: a watched command can make a folder named after its own run. */
	AUTO_FREE char *id = store_id_of(name);
	AUTO_FREE char *path = id ? format_string("%s/%s", runs, id) : copy_string(name);
	int dir;

	if (!id && !strcmp(name, "last"))
		return fail(error, ENOENT, "%s has no run that you may read", runs);
	dir = open(path, FOLDER_FLAGS);
	if (dir < 0 && errno == ENOENT && !id && could_be_id(name))
		return fail(error, ENOENT, "%s is neither a folder nor a run in %s", name, runs);
	if (dir < 0)
		return fail_system(error, errno, "cannot open the run folder %s", path);
	*folder = realpath(path, NULL);
	if (!*folder)
		*folder = copy_string(path);
	return dir;
}
