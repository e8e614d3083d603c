// SPDX-License-Identifier: Apache-2.0
#include "backend/adopt.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "backend/load.h"
#include "backend/pins.h"
#include "backend/slot.h"
#include "base/file.h"

/* Three are enough for a tree that forks hard. More means processes keep arriving by other ways. */
#define PASSES_MAX 32

/* Returns the host's lock, with the programs in place that only adoption needs. */
static int lock_for_adoption(const struct backend *backend, struct error *error)
{
	AUTO_FD int lock = pins_lock(error);
	int err = lock < 0 ? lock : 0;

	if (!err && !is_pinned(backend->set->folder, ADOPTION_PROGRAM))
		err = load_programs(backend_kind(backend), STAGE_ADOPTION, backend->set->folder,
				    error);
	return err ? err : move_fd(&lock);
}

static int run_pass(int link, int map, struct adoption *request)
{
	SCOPED(buffer_free) struct buffer nothing = { 0 };
	AUTO_FD int pass = bpf_iter_create(link);
	u32 zero = 0;
	int err;

	request->added = request->failed = 0;
	err = pass < 0 ? pass : bpf_map_update_elem(map, &zero, request, BPF_ANY);
	if (err)
		return err;
	do
		err = read_all(pass, 0, &nothing);
	while (err == -EAGAIN);
	return err ? err : bpf_map_lookup_elem(map, &zero, request);
}

int backend_adopt(const struct backend *backend, enum adoption_mode mode, pid_t pid, u32 *left_out,
		  struct error *error)
{
	struct adoption request = { .mode = mode, .handle = backend->handle, .pid = pid };
	AUTO_FD int lock = lock_for_adoption(backend, error);
	AUTO_FD int link = open_pinned(backend->set->folder, ADOPTION_PROGRAM);
	AUTO_FD int map = open_pinned(backend->set->folder, "adoptions");
	int passes = 0, err;

	if (lock < 0)
		return lock;
	do
		err = run_pass(link, map, &request);
	while (!err && request.added && ++passes < PASSES_MAX);
	if (err)
		return fail_system(error, err, "cannot go over the running processes");
	if (mode < ADOPT_CGROUPS && !request.found)
		return fail(error, ESRCH,
			    request.failed ? "process %d is not yours" : "there is no process %d",
			    pid);
	*left_out = request.failed;
	return 0;
}

int backend_watch_cgroup(const struct backend *backend, u64 id, bool watch, struct error *error)
{
	AUTO_FD int lock = watch ? lock_for_adoption(backend, error) : pins_lock(error);
	AUTO_FD int map = open_pinned(backend->set->folder, "watched_cgroups");
	u32 old[RUNS_PER_TASK] = { 0 }, next[RUNS_PER_TASK] = { 0 };
	int count = 0, err;

	if (lock < 0)
		return lock;
	bpf_map_lookup_elem(map, &id, old);
	for (int i = 0; i < RUNS_PER_TASK; i++)
		if (old[i] && old[i] != backend->handle &&
		    backend->set->runs[RUN_SLOT(old[i])].handle == old[i])
			next[count++] = old[i];
	if (watch && count == RUNS_PER_TASK)
		return fail(error, ENOSPC, "%d runs watch that cgroup, which is the limit", count);
	if (watch)
		next[count++] = backend->handle;
	err = count ? bpf_map_update_elem(map, &id, next, BPF_ANY) : bpf_map_delete_elem(map, &id);
	return err && err != -ENOENT ? fail_system(error, err, "cannot watch the cgroup") : 0;
}

int selector_maps_open(const struct backend *home, struct selector_maps *out, struct error *error)
{
	AUTO_FD int lock = lock_for_adoption(home, error);
	AUTO_FD int map = open_pinned(home->set->folder, "selections");
	void *memory;

	if (lock < 0)
		return lock;
	memory = mmap(NULL, sizeof(struct selections), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
	if (memory == MAP_FAILED)
		return fail_system(error, errno, "cannot open the selectors in %s",
				   home->set->folder);
	*out = (struct selector_maps){ memory, open_pinned(home->set->folder, "spare_runs"),
				       open_pinned(home->set->folder, "selected_cgroups") };
	return 0;
}

void selector_maps_close(struct selector_maps *maps)
{
	if (!maps->selections)
		return;
	munmap(MOVE(maps->selections), sizeof(struct selections));
	close_fd(&maps->spares);
	close_fd(&maps->cgroups);
}

int offer_spare(const struct selector_maps *maps, u32 handle)
{
	return bpf_map_update_elem(maps->spares, NULL, &handle, BPF_ANY);
}

void withdraw_spares(const struct selector_maps *maps)
{
	u32 handle;

	while (!bpf_map_lookup_and_delete_elem(maps->spares, NULL, &handle))
		continue;
}

int select_cgroup(const struct selector_maps *maps, u64 id, const char *path, u32 standing)
{
	struct selected_cgroup entry = { 0 };

	bpf_map_lookup_elem(maps->cgroups, &id, &entry);
	if (entry.standing == standing)
		return 0;
	if (!standing)
		return bpf_map_delete_elem(maps->cgroups, &id);
	entry = (struct selected_cgroup){ .standing = standing };
	memcpy(entry.path, path, strnlen(path, sizeof(entry.path) - 1));
	return bpf_map_update_elem(maps->cgroups, &id, &entry, BPF_ANY);
}
