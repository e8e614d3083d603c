// SPDX-License-Identifier: Apache-2.0
#include "host/hierarchy.h"

#include <errno.h>
#include <fts.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/memory.h"
#include "base/scope.h"

const char *cgroup_root(void)
{
	static const char *const places[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
	struct statfs info;

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (!statfs(places[i], &info) && info.f_type == CGROUP2_SUPER_MAGIC)
			return places[i];
	return NULL;
}

void cgroup_walk(void (*visit)(void *context, const char *path, u64 id), void *context)
{
	char *const roots[] = { (char *)cgroup_root(), NULL };
	FTS *tree =
		roots[0] ? fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL) : NULL;
	const FTSENT *entry;
	struct stat status;

	while (tree && (entry = fts_read(tree)))
		if (entry->fts_info == FTS_D && !lstat(entry->fts_path, &status))
			visit(context, entry->fts_path + strlen(roots[0]), status.st_ino);
	if (tree)
		fts_close(tree);
}

struct unit_search {
	char *name;
	char *found[2];
};

static void compare_unit(void *context, const char *path, u64 id)
{
	struct unit_search *search = context;
	const char *slash = strrchr(path, '/');

	(void)id;
	if (slash && !strcmp(slash + 1, search->name) && !search->found[1])
		search->found[search->found[0] ? 1 : 0] =
			format_string("%s%s", cgroup_root(), path);
}

int cgroup_of_unit(const char *unit, char **path, struct error *error)
{
	AUTO_FREE char *name = format_string("%s%s", unit, strchr(unit, '.') ? "" : ".service");
	struct unit_search search = { .name = name };
	int err = 0;

	cgroup_walk(compare_unit, &search);
	if (!search.found[0])
		return fail(error, ENOENT, "no unit %s is running", name);
	if (search.found[1])
		err = fail(error, EEXIST, "%s is both %s and %s; choose one with --cgroup", name,
			   search.found[0], search.found[1]);
	else
		*path = MOVE(search.found[0]);
	free(search.found[0]);
	free(search.found[1]);
	return err;
}
