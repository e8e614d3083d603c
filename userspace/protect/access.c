// SPDX-License-Identifier: Apache-2.0
#include "protect/access.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "host/user.h"

static bool is_users(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_uid == (uid_t)setfsuid((uid_t)-1);
}

static int open_in_own(int dir, const char *name, int flags)
{
	SCOPED(override_end) bool overriding = override_begin(is_users(dir));
	int fd = openat(dir, name, flags | O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int reopen(int place, int flags)
{
	AUTO_FREE char *link = format_string("/proc/thread-self/fd/%d", place);
	SCOPED(override_end) bool overriding = override_begin(is_users(place));
	int fd = open(link, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int open_by_steps(const char *path, int flags)
{
	AUTO_FREE char *names = copy_string(path);
	AUTO_FD int place = open("/", O_PATH | O_CLOEXEC);

	for (char *rest = names + 1; rest && place >= 0;) {
		AUTO_FD int dir = move_fd(&place);
		const char *name = strsep(&rest, "/");

		place = open_in_own(dir, name, rest ? O_DIRECTORY : flags & O_DIRECTORY);
	}
	return place < 0 || flags & O_PATH ? move_fd(&place) : reopen(place, flags);
}

int user_open(const char *path, int flags)
{
	struct open_how how = { .flags = (unsigned)(flags | O_NOFOLLOW | O_CLOEXEC),
				.resolve = RESOLVE_NO_SYMLINKS };
	int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	if (fd >= 0)
		return fd;
	return errno == EACCES ? open_by_steps(path, flags) : -errno;
}

int user_open_file(const char *path, int flags)
{
	AUTO_FD int place = user_open(path, O_PATH);
	struct stat status;

	if (place < 0)
		return place;
	if (fstat(place, &status) || !S_ISREG(status.st_mode))
		return -EINVAL;
	return reopen(place, flags | O_NONBLOCK);
}

int user_stat(const char *path, struct stat *status)
{
	AUTO_FD int place = user_open(path, O_PATH);

	*status = (struct stat){ 0 };
	if (place < 0)
		return place;
	return fstat(place, status) ? -errno : 0;
}

mode_t user_type(const char *path)
{
	struct stat status;

	user_stat(path, &status);
	return status.st_mode & S_IFMT;
}

static int read_link(const char *path, struct buffer *content)
{
	AUTO_FD int place = user_open(path, O_PATH);
	char target[PATH_MAX];
	ssize_t size = readlinkat(place, "", target, sizeof(target));

	if (size < 0)
		return -errno;
	buffer_add(content, target, (size_t)size);
	return 0;
}

int user_read(const char *path, struct stat *status, struct buffer *content)
{
	int err = user_stat(path, status);
	AUTO_FD int file = -1;

	buffer_add_string(content, "");
	if (err)
		return err;
	if (S_ISLNK(status->st_mode))
		return read_link(path, content);
	file = user_open_file(path, O_RDONLY);
	return file < 0 ? file : read_all(file, CONTENT_BYTES_MAX, content);
}

static int open_parent(const char *path)
{
	AUTO_FREE char *parent = parent_path(path);

	return user_open(parent, O_PATH | O_DIRECTORY);
}

int user_create(const char *path, mode_t mode, struct text content)
{
	AUTO_FD int dir = open_parent(path);
	SCOPED(override_end) bool overriding = override_begin(is_users(dir));
	AUTO_FREE char *target = copy_bytes(content.size ? content.data : "", content.size);
	AUTO_FD int file = -1;

	if (dir < 0)
		return dir;
	if (S_ISDIR(mode))
		return mkdirat(dir, basename(path), mode & 0777) ? -errno : 0;
	if (S_ISLNK(mode))
		return symlinkat(target, dir, basename(path)) ? -errno : 0;
	file = openat(dir, basename(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file < 0 || fchmod(file, mode & 0777))
		return -errno;
	return write_all(file, content);
}

int user_remove(const char *path)
{
	AUTO_FD int dir = open_parent(path);
	SCOPED(override_end) bool overriding = override_begin(is_users(dir));

	if (dir < 0)
		return dir;
	if (!unlinkat(dir, basename(path), 0) ||
	    (errno == EISDIR && !unlinkat(dir, basename(path), AT_REMOVEDIR)))
		return 0;
	return -errno;
}

char *parent_path(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash > path ? copy_bytes(path, (size_t)(slash - path)) : copy_string("/");
}

char *child_path(const char *folder, const char *name)
{
	return format_string("%s/%s", folder[1] ? folder : "", name);
}

/* The kernel gives no lease for reading while anyone has the file open for writing. */
bool is_being_written(const char *path)
{
	AUTO_FD int file = user_open_file(path, O_RDONLY);

	return file >= 0 && fcntl(file, F_SETLEASE, F_RDLCK) && errno == EAGAIN;
}

void user_create_parents(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *folder = copy_bytes(path, (size_t)(slash - path));

		if (!user_type(folder))
			user_create(folder, S_IFDIR | 0755, text_of(NULL));
	}
}
