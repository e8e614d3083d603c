// SPDX-License-Identifier: Apache-2.0
#include "record/process.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "bounds.h"
#include "host/places.h"

#define PF_EXITING 0x4
#define FLAGS_FIELD 7 /* of /proc/PID/stat, counted from the one after the name */

/* The first number after `key`, which has its newline before it; or 0. */
static unsigned long status_of_process(pid_t pid, const char *key)
{
	SCOPED(buffer_free) struct buffer status = { 0 };
	AUTO_FREE char *file = format_string("/proc/%d/status", pid);
	const char *line =
		read_file(AT_FDCWD, file, 1 << 20, &status) ? NULL : strstr(status.data, key);

	return line ? strtoul(line + strlen(key), NULL, 10) : 0;
}

uid_t uid_of_process(pid_t pid)
{
	return (uid_t)status_of_process(pid, "\nUid:");
}

pid_t parent_of_process(pid_t pid)
{
	return (pid_t)status_of_process(pid, "\nPPid:");
}

pid_t process_of_thread(pid_t thread)
{
	return (pid_t)status_of_process(thread, "\nTgid:");
}

bool process_is_running(pid_t pid)
{
	SCOPED(buffer_free) struct buffer status = { 0 };
	AUTO_FREE char *file = format_string("/proc/%d/stat", pid);
	const char *field =
		read_file(AT_FDCWD, file, 4096, &status) ? NULL : strrchr(status.data, ')');

	for (int i = 0; field && i < FLAGS_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field && !(strtoul(field, NULL, 10) & PF_EXITING);
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool shares_our_view(pid_t pid)
{
	AUTO_FREE char *root = format_string("/proc/%d/root", pid);
	AUTO_FREE char *mounts = format_string("/proc/%d/ns/mnt", pid);

	return is_same_file(root, "/") && is_same_file(mounts, "/proc/self/ns/mnt");
}

bool has_view(pid_t pid, int mounts, int root)
{
	AUTO_FREE char *its_root = format_string("/proc/%d/root", pid);
	AUTO_FREE char *its_mounts = format_string("/proc/%d/ns/mnt", pid);
	AUTO_FREE char *given_root = format_string("/proc/self/fd/%d", root);
	AUTO_FREE char *given_mounts = format_string("/proc/self/fd/%d", mounts);

	return is_same_file(its_root, given_root) && is_same_file(its_mounts, given_mounts);
}

bool has_no_new_privileges(pid_t pid)
{
	return status_of_process(pid, "\nNoNewPrivs:");
}

int open_of_process(pid_t pid, const char *name, int flags)
{
	AUTO_FREE char *path = format_string("/proc/%d/%s", pid, name);

	return open(path, flags | O_CLOEXEC);
}

char *link_of_process(pid_t pid, const char *name)
{
	AUTO_FREE char *link = format_string("/proc/%d/%s", pid, name);

	return path_of_link(link);
}

void add_folder_of_process(struct buffer *out, pid_t pid)
{
	AUTO_FREE char *root = link_of_process(pid, "root");
	AUTO_FREE char *cwd = link_of_process(pid, "cwd");

	buffer_add_text(out, text_of(cwd ? path_within_root(cwd, root) : NULL));
}

bool read_arguments_of_process(struct buffer *out, pid_t pid)
{
	AUTO_FREE char *file = format_string("/proc/%d/cmdline", pid);
	int err;

	buffer_clear(out);
	err = read_file(AT_FDCWD, file, ARGV_BYTES_MAX, out);
	if (out->size > ARGV_BYTES_MAX)
		out->size = ARGV_BYTES_MAX;
	if (out->size && out->data[out->size - 1])
		buffer_add_byte(out, '\0');
	return !err;
}
