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
#include "base/text.h"
#include "policy/suggest.h"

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

struct id_search {
	u64 id;
	char *found;
};

static void compare_id(void *context, const char *path, u64 id)
{
	struct id_search *search = context;

	if (id == search->id && !search->found)
		search->found = copy_string(path);
}

char *cgroup_with_id(u64 id)
{
	struct id_search search = { .id = id };

	cgroup_walk(compare_id, &search);
	return search.found;
}

int cgroup_depth(const char *path)
{
	struct text rest = text_of(path), name;
	int depth = 0;

	while (path_next_name(&rest, &name))
		depth++;
	return depth;
}

const char *unit_missing_type(const char *name)
{
	static const char *const with_cgroup[] = { ".service", ".scope", ".slice", ".socket",
						   ".mount",   ".swap",	 NULL };
	const char *dot = strrchr(name, '.');

	return dot && (word_index(dot, with_cgroup) >= 0 || strpbrk(dot, "*?[")) ? "" : ".service";
}

bool unit_may_be_escaped(const char *name)
{
	static const char *const taken[] = { "",	"cgroup", "cpu",   "cpuacct",
					     "cpuset",	"io",	  "blkio", "memory",
					     "devices", "pids",	  NULL };
	AUTO_FREE char *stem = copy_bytes(name, strcspn(name, "."));

	return *name == '_' || !strncmp(name, "bpf-", 4) || word_index(stem, taken) >= 0;
}

struct unit_search {
	const char *written, *name;
	char *found[2];
};

static bool is_cgroup_of_unit(const char *cgroup, const struct unit_search *search)
{
	if (*cgroup == '_' && unit_may_be_escaped(search->name) &&
	    !strcmp(cgroup + 1, search->name))
		return true;
	return !strcmp(cgroup, search->name) ||
	       (strchr(cgroup, '.') && !strcmp(cgroup, search->written));
}

static void compare_unit(void *context, const char *path, u64 id)
{
	struct unit_search *search = context;
	const char *slash = strrchr(path, '/');

	(void)id;
	if (slash && is_cgroup_of_unit(slash + 1, search) && !search->found[1])
		search->found[search->found[0] ? 1 : 0] =
			format_string("%s%s", cgroup_root(), path);
}

int cgroup_of_unit(const char *unit, char **path, struct error *error)
{
	AUTO_FREE char *name = format_string("%s%s", unit, unit_missing_type(unit));
	struct unit_search search = { .written = unit, .name = name };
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
