// SPDX-License-Identifier: Apache-2.0
#include "host/places.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "base/text.h"
#include "evidence/folder.h"
#include "policy/document_open.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
/* A user may pass through a folder without being allowed to list it. */
#define PASSING_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)
#define LINKS_MAX 40

char *path_of_link(const char *link)
{
	char path[PATH_MAX];
	ssize_t size = readlink(link, path, sizeof(path));

	return size < 0 ? NULL : copy_bytes(path, (size_t)size);
}

char *path_of_descriptor(int fd)
{
	AUTO_FREE char *link = format_string("/proc/self/fd/%d", fd);

	return path_of_link(link);
}

/* An earlier run may have left a link in the workspace, for root to follow. */
static bool may_follow(int dir, const char *name, const char *workspace)
{
	AUTO_FREE char *here = path_of_descriptor(dir);

	/* The kernel has its own objections, as to another user's link in /tmp. */
	return here && !path_within(text_of(here), text_of(workspace)) &&
	       !faccessat(dir, name, F_OK, AT_EACCESS);
}

/* Follows links by hand, since one outside the workspace can lead to one inside it. */
static int step_into(int *dir, const char *first, const char *workspace)
{
	AUTO_FREE char *names = copy_string(first);
	char target[PATH_MAX];
	int links = 0;

	for (char *rest = names; rest;) {
		const char *name = rest == names && *rest == '/' ? "/" : rest;
		int next, err;
		ssize_t size;

		if (!*strsep(&rest, "/") && !*name)
			continue;
		next = openat(*dir, name, PASSING_FLAGS | O_NOFOLLOW);
		if (next >= 0) {
			close(*dir);
			*dir = next;
			continue;
		}
		err = -errno;
		size = readlinkat(*dir, name, target, sizeof(target));
		if (size < 0)
			return err;
		if (++links > LINKS_MAX || !may_follow(*dir, name, workspace))
			return -ELOOP;
		rest = format_string("%.*s/%s", (int)size, target, rest ? rest : "");
		free(names);
		names = rest;
	}
	return 0;
}

/* Opens the folder that `path` is in, making those on the way. `*leaf` points into `path`. */
static int open_parent(char *path, const char *workspace, const char **leaf)
{
	AUTO_FD int dir = open(path[0] == '/' ? "/" : ".", PASSING_FLAGS);
	char *state;
	const char *name = strtok_r(path, "/", &state);

	if (dir < 0 || !name)
		return dir < 0 ? -errno : -EINVAL;
	for (const char *next; (next = strtok_r(NULL, "/", &state)); name = next) {
		int err;

		mkdirat(dir, name, 0755);
		err = step_into(&dir, name, workspace);
		if (err)
			return err;
	}
	*leaf = name;
	return move_fd(&dir);
}

static int explain(int code, const char *path, struct error *error)
{
	if (code == -ELOOP)
		return fail(error, code, "%s leads through a link, which is not followed as root",
			    path);
	return fail_system(error, code, "cannot make %s", path);
}

int open_output_folder(const char *path, const char *workspace, bool *created, struct error *error)
{
	AUTO_FREE char *names = copy_string(path);
	const char *leaf = NULL;
	AUTO_FD int dir = open_parent(names, workspace, &leaf);
	int err;

	if (dir < 0)
		return explain(dir, path, error);
	*created = !mkdirat(dir, leaf, 0700);
	err = *created || errno == EEXIST ? step_into(&dir, leaf, workspace) : -errno;
	if (!err) {
		int folder = openat(dir, ".", FOLDER_FLAGS);

		if (folder >= 0)
			return folder;
		err = -errno;
	}
	return explain(err, path, error);
}

int claim_output_folder(int dir, const char *workspace, uid_t reader, char **absolute,
			struct error *error)
{
	AUTO(listing_free) DIR *listing = listing_open(dir);
	AUTO_FREE char *path = path_of_descriptor(dir);
	int err;

	if (!path || !listing)
		return fail_system(error, errno, "cannot use the run folder");
	if (listing_next(listing))
		return fail(error, ENOTEMPTY, "%s is not empty; a run needs a folder of its own",
			    path);
	if (path_within(text_of(workspace), text_of(path)))
		return fail(error, EINVAL, "%s cannot be both the run folder and the workspace",
			    path);
	err = run_folder_restrict(dir, reader);
	if (err)
		return fail_system(error, err, "cannot restrict %s", path);
	*absolute = MOVE(path);
	return 0;
}

int make_ready_file(const char *path, const char *workspace, struct error *error)
{
	AUTO_FREE char *names = copy_string(path);
	const char *leaf = "";
	AUTO_FD int dir = open_parent(names, workspace, &leaf);
	AUTO_FD int file = -1;
	struct stat status;

	if (dir < 0)
		return explain(dir, path, error);
	if (!fstatat(dir, leaf, &status, AT_SYMLINK_NOFOLLOW) && S_ISREG(status.st_mode) &&
	    !status.st_size)
		unlinkat(dir, leaf, 0);
	file = openat(dir, leaf, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	return file < 0 ? explain(-errno, path, error) : 0;
}

int make_private_tmpdir(const char *path, const struct user *user, struct error *error)
{
	if (mkdir(path, 0700) || lchown(path, user->uid, user->gid))
		return fail_system(error, errno, "cannot make %s", path);
	return 0;
}

static int remove_entry(int dir, const char *name)
{
	if (!unlinkat(dir, name, 0) || (errno == EISDIR && !unlinkat(dir, name, AT_REMOVEDIR)))
		return 0;
	return -errno;
}

/* Empties a child of `top`, moving its full folders up beside it so that nothing need recurse. */
static void hoist(int top, const char *name, unsigned long *moved)
{
	AUTO_FD int dir = openat(top, name, FOLDER_FLAGS | O_NOFOLLOW);
	AUTO(listing_free) DIR *listing = dir < 0 ? NULL : listing_open(dir);
	const char *child;
	char spare[32];

	while (listing && (child = listing_next(listing))) {
		if (remove_entry(dir, child) != -ENOTEMPTY)
			continue;
		do
			snprintf(spare, sizeof(spare), "%lu", ++*moved);
		while (renameat(dir, child, top, spare) &&
		       (errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR));
	}
}

/* Returns whether anything went. */
static bool sweep(int top, unsigned long *moved)
{
	AUTO(listing_free) DIR *listing = listing_open(top);
	bool progress = false;
	const char *name;

	while (listing && (name = listing_next(listing))) {
		int err = remove_entry(top, name);

		if (err == -ENOTEMPTY) {
			hoist(top, name, moved);
			err = remove_entry(top, name);
		}
		progress = progress || !err;
	}
	return progress;
}

void empty_folder(int dir)
{
	unsigned long moved = 0;

	while (sweep(dir, &moved))
		continue;
}

int remove_tree(const char *path)
{
	AUTO_FD int top = open(path, FOLDER_FLAGS | O_NOFOLLOW);
	int err;

	if (top >= 0)
		empty_folder(top);
	err = remove_entry(AT_FDCWD, path);
	return err == -ENOENT ? 0 : err;
}

int open_as_caller(const char *path, bool named, char **real)
{
	SCOPED(user_free) struct user caller = { 0 };
	struct error ignored;
	int fd = user_find(NULL, &caller, &ignored);

	if (!fd) {
		SCOPED(rights_restore) struct rights own = rights_borrow(&caller);

		fd = document_open(path, named, real);
	}
	return fd;
}

char *folder_within(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT };
	AUTO_FD int folder = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	AUTO_FREE char *found = folder < 0 ? NULL : path_of_descriptor(folder);
	AUTO_FREE char *top = found ? path_of_descriptor(root) : NULL;

	return top ? copy_string(path_within_root(found, top)) : NULL;
}

const char *path_within_root(const char *path, const char *root)
{
	if (!root || !root[1] || !path_within(text_of(path), text_of(root)))
		return path;
	return path[strlen(root)] ? path + strlen(root) : "/";
}
