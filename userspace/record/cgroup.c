// SPDX-License-Identifier: Apache-2.0
#include "record/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "record/process.h"

#define FILE_BYTES_MAX 65536
#define OPEN_FOLDERS_MAX 16

/* Returns the rest of the line that starts with `start`, within `content`; or NULL. */
static char *find_line(int dir, const char *file, const char *start, struct buffer *content)
{
	char *rest;

	if (read_file(dir, file, FILE_BYTES_MAX, content))
		return NULL;
	rest = content->data;
	while (rest) {
		char *line = strsep(&rest, "\n");

		if (!strncmp(line, start, strlen(start)))
			return line + strlen(start);
	}
	return NULL;
}

static bool mentions(int cgroup, const char *file, const char *words)
{
	SCOPED(buffer_free) struct buffer content = { 0 };

	read_file(cgroup, file, FILE_BYTES_MAX, &content);
	return content.size && strstr(content.data, words);
}

bool cgroup_limits_memory(void)
{
	AUTO_FD int root = cgroup_root() ? open(cgroup_root(), O_PATH | O_CLOEXEC) : -1;
	/* A container's root is not the true one, which alone may have processes as well. */
	bool occupied =
		!faccessat(root, "cgroup.events", F_OK, 0) && mentions(root, "cgroup.procs", "\n");

	return mentions(root, "cgroup.controllers", "memory") && !occupied;
}

char *cgroup_of_process(pid_t pid)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	AUTO_FREE char *file = format_string("/proc/%d/cgroup", pid);
	const char *own = find_line(AT_FDCWD, file, "0::", &content);
	AUTO_FREE char *path = NULL;

	if (!own || !cgroup_root())
		return NULL;
	path = format_string("%s%s", cgroup_root(), own[1] ? own : "");
	/* In a cgroup namespace, the name may be from another root than the mount's. */
	return path_within(text_of(own), text_of("/..")) || access(path, F_OK) ? NULL : MOVE(path);
}

int cgroup_choose(const char *run_id, pid_t caller, bool limit_memory, char **path,
		  struct error *error)
{
	AUTO_FREE char *parent = limit_memory ? NULL : cgroup_of_process(caller);

	if (!cgroup_root())
		return fail(error, ENOTSUP,
			    "cgroup v2 is not mounted; mount it with: mount -t cgroup2 none "
			    "/sys/fs/cgroup");
	/* At the top, an ordinary user's command would be rid of that user's limits. */
	if (!parent && !limit_memory && caller != getpid())
		return fail(error, ENOENT, "cannot find the cgroup of process %d under %s", caller,
			    cgroup_root());
	*path = format_string("%s/sworn-%s", parent ? parent : cgroup_root(), run_id);
	return 0;
}

struct process_search {
	const char *within;
	pid_t found;
};

/* By its threads, since the processes of a threaded cgroup cannot be listed. */
static void look_for_process(void *context, const char *path, u64 id)
{
	SCOPED(buffer_free) struct buffer threads = { 0 };
	struct process_search *search = context;
	AUTO_FREE char *file = format_string("%s%s/cgroup.threads", cgroup_root(), path);

	(void)id;
	if (search->found || !path_within(text_of(file), text_of(search->within)))
		return;
	read_file(AT_FDCWD, file, FILE_BYTES_MAX, &threads);
	for (char *rest = threads.data; rest && !search->found;) {
		pid_t pid = process_of_thread((pid_t)strtol(strsep(&rest, "\n"), NULL, 10));

		search->found = pid == getpid() ? 0 : pid;
	}
}

pid_t cgroup_first_process(const char *path)
{
	struct process_search search = { .within = path };

	cgroup_walk(look_for_process, &search);
	return search.found;
}

static int limit_memory(int cgroup, u64 bytes)
{
	AUTO_FREE char *limit = format_string("%llu", bytes);
	int err;

	write_setting(cgroup, "../cgroup.subtree_control", "+memory");
	err = write_setting(cgroup, "memory.max", limit);
	if (!err)
		err = write_setting(cgroup, "memory.oom.group", "1");
	/* Absent where the kernel has no swap to escape to. */
	write_setting(cgroup, "memory.swap.max", "0");
	return err;
}

int cgroup_make(const char *path, u64 memory, struct error *error)
{
	AUTO_FD int cgroup =
		mkdir(path, 0755) ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int err;

	if (cgroup < 0 && errno == EAGAIN)
		return fail(error, EAGAIN,
			    "cannot make the cgroup %s: one above it has reached its "
			    "cgroup.max.depth or cgroup.max.descendants",
			    path);
	if (cgroup < 0)
		return fail_system(error, errno, "cannot make the cgroup %s", path);
	if (mentions(cgroup, "cgroup.type", "invalid")) {
		rmdir(path);
		return fail(error, EOPNOTSUPP,
			    "%s can hold no process, since the cgroup above it is threaded; start "
			    "sworn from another",
			    path);
	}
	err = memory ? limit_memory(cgroup, memory) : 0;
	if (err)
		return fail_system(error, err, "cannot apply budget.memory to %s", path);
	return move_fd(&cgroup);
}

static int remove_folder(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)place;
	return kind == FTW_DP && rmdir(path);
}

int cgroup_remove(const char *path)
{
	int err = rmdir(path);

	if (err && errno == EBUSY)
		err = nftw(path, remove_folder, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	return err && errno != ENOENT ? -errno : 0;
}

/* Kills are counted whoever is short of memory, the whole host included. */
bool cgroup_ran_out_of_memory(int cgroup)
{
	return cgroup_figure(cgroup, "memory.events", "oom_kill") &&
	       cgroup_figure(cgroup, "memory.events.local", "oom");
}

u64 cgroup_figure(int cgroup, const char *file, const char *key)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	AUTO_FREE char *start = format_string("%s ", key);
	const char *figure = find_line(cgroup, file, start, &content);

	return figure ? strtoull(figure, NULL, 10) : 0;
}
