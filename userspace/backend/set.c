// SPDX-License-Identifier: Apache-2.0
#include "backend/set.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "backend/load.h"
#include "backend/pins.h"
#include "base/file.h"

#define RUNS_BYTES (RUNS_MAX * sizeof(struct run))

/* A set's folder starts with this. Change it with the structs of run.h and record.h. */
#define LAYOUT "layout2"

/*
 * A set is built and taken apart under this name, so that a process that dies at either leaves no
 * half of a set for others to use.
 */
#define ASIDE "aside"

static int open_set(const char *folder, struct program_set *set, struct error *error)
{
	static const char *const tables[TABLE_SIZES] = { "small_tables", "medium_tables",
							 "large_tables" };
	AUTO_FD int runs = open_pinned(folder, "runs");
	void *memory = mmap(NULL, RUNS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, runs, 0);
	bool whole = true;

	if (memory == MAP_FAILED)
		return fail_system(error, errno, "cannot open the runs pinned in %s", folder);
	set->folder = copy_string(folder);
	set->runs = memory;
	set->rings = open_pinned(folder, "rings");
	set->enrol = open_pinned(folder, "enrol");
	for (int size = 0; size < TABLE_SIZES; size++) {
		set->tables[size] = open_pinned(folder, tables[size]);
		whole = whole && set->tables[size] >= 0;
	}
	if (whole && set->rings >= 0 && set->enrol >= 0)
		return 0;
	return fail_system(error, errno, "cannot open the programs pinned in %s", folder);
}

static int make_set(enum backend_kind kind, const char *root, const char *folder,
		    struct error *error)
{
	AUTO_FREE char *aside = format_string("%s/" ASIDE, root);
	int err = pins_remove(aside);

	if (err || mkdir(aside, 0700))
		return fail_system(error, err ? err : errno, "cannot make %s", aside);
	err = load_programs(kind, STAGE_RUNS, aside, error);
	if (!err && rename(aside, folder))
		err = fail_system(error, errno, "cannot make %s", folder);
	if (err) {
		pins_remove(aside);
		pins_tidy();
	}
	return err;
}

int set_open_own(enum backend_kind kind, struct program_set *set, struct error *error)
{
	AUTO_FREE char *folder = NULL;
	const char *root;
	int err = pins_root(&root, error);

	if (err)
		return err;
	/* Another build's runs keep their own programs. */
	folder =
		format_string("%s/" LAYOUT "-%s-%.16s", root, backend_name(kind), backend_digest());
	if (access(folder, F_OK))
		err = make_set(kind, root, folder, error);
	return err ? err : open_set(folder, set, error);
}

bool set_is_loaded(enum backend_kind kind)
{
	AUTO_FREE char *pattern =
		format_string("%s/layout*-%s-*", pins_current_root(), backend_name(kind));
	SCOPED(globfree) glob_t sets = { 0 };

	return !glob(pattern, GLOB_NOSORT, NULL, &sets);
}

static int find_slot(const struct program_set *set, const char *run_id)
{
	for (int slot = 0; slot < RUNS_MAX; slot++)
		if (set->runs[slot].handle && !strncmp(set->runs[slot].id, run_id, RUN_ID_BYTES))
			return slot;
	return -ENOENT;
}

int set_open_holding(const char *run_id, struct program_set *set, struct error *error)
{
	SCOPED(globfree) glob_t sets = { 0 };
	AUTO_FREE char *pattern = NULL;
	AUTO_FREE char *aside = NULL;
	const char *root;
	int err = pins_root(&root, error);

	if (err)
		return err;
	aside = format_string("%s/" ASIDE, root);
	pins_remove(aside);
	pattern = format_string("%s/" LAYOUT "-*", root);
	glob(pattern, 0, NULL, &sets);
	for (size_t i = 0; i < sets.gl_pathc; i++) {
		int slot;

		err = open_set(sets.gl_pathv[i], set, error);
		if (err)
			return err;
		slot = find_slot(set, run_id);
		if (slot >= 0)
			return slot;
		/* A run that died between loading a set and taking a slot leaves it idle. */
		set_remove_if_idle(set, error);
		set_close(set);
	}
	pins_tidy();
	return fail(error, ENOENT, "run %s is not in the kernel", run_id);
}

bool set_has_our_layout(const char *folder)
{
	return text_starts_with(text_of(basename(folder)), text_of(LAYOUT "-"));
}

int set_read_members(const char *folder, struct buffer *out)
{
	AUTO_FD int link = open_pinned(folder, "list_members");
	AUTO_FD int listing = link < 0 ? link : bpf_iter_create(link);
	int err = listing < 0 ? listing : -EAGAIN;

	/* The kernel pauses a listing that has gone a long way without output. */
	while (err == -EAGAIN)
		err = read_all(listing, TASKS_MAX * sizeof(struct member), out);
	return err;
}

bool set_is_in_use(const struct program_set *set, const struct run *except)
{
	for (int slot = 0; slot < RUNS_MAX; slot++)
		if (set->runs[slot].handle && &set->runs[slot] != except)
			return true;
	return false;
}

int set_remove_if_idle(const struct program_set *set, struct error *error)
{
	int root_size = (int)(strrchr(set->folder, '/') - set->folder);
	AUTO_FREE char *aside = format_string("%.*s/" ASIDE, root_size, set->folder);
	int err;

	if (set_is_in_use(set, NULL))
		return 0;
	pins_remove(aside);
	err = rename(set->folder, aside) ? -errno : pins_remove(aside);
	if (err)
		return fail_system(error, err, "cannot remove the pins in %s", set->folder);
	pins_tidy();
	return 0;
}

void set_close(struct program_set *set)
{
	if (set->runs)
		munmap(set->runs, RUNS_BYTES);
	close_fd(&set->rings);
	close_fd(&set->enrol);
	for (int size = 0; size < TABLE_SIZES; size++)
		close_fd(&set->tables[size]);
	free(set->folder);
	*set = (struct program_set)PROGRAM_SET_CLOSED;
}
