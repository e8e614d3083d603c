// SPDX-License-Identifier: Apache-2.0
#include "backend/backend.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "backend/links.h"
#include "backend/packets.h"
#include "backend/pins.h"
#include "backend/slot.h"
#include "base/clock.h"

static struct backend *backend_new(const struct backend *home)
{
	struct backend *backend = allocate(1, sizeof(*backend));

	*backend = (struct backend){ .own_set = PROGRAM_SET_CLOSED, .own_ring.fd = -1 };
	backend->set = home ? home->set : &backend->own_set;
	backend->ring = home ? home->ring : &backend->own_ring;
	return backend;
}

void backend_free(struct backend *backend)
{
	if (!backend)
		return;
	ring_close(&backend->own_ring);
	set_close(&backend->own_set);
	free(backend);
}

static u32 clamp_count(u64 limit)
{
	return limit > INT32_MAX ? INT32_MAX : (u32)limit;
}

static void fill_slot(struct backend *backend, u32 slot, const struct backend_request *request)
{
	const struct policy_settings *settings = request->settings;
	const struct run *home = request->home ? request->home->run : NULL;
	struct run *run = &backend->set->runs[slot];
	u32 handle = (run->last_handle ? run->last_handle : slot) + RUNS_MAX;

	*run = (struct run){ .last_handle = handle < RUNS_MAX ? handle + RUNS_MAX : handle,
			     .ring = home ? home->ring : slot,
			     .ring_bytes = home ? home->ring_bytes : request->ring_bytes,
			     .collector = home ? home->collector : 0 };
	if (settings) {
		run->observe = settings->observe;
		run->nested_sandboxes = settings->nested_sandboxes;
		run->deny_on_loss = settings->deny_on_loss;
		run->wall_limit = settings->budgets[BUDGET_WALL].limit;
		run->sent_max = settings->budgets[BUDGET_SENT].limit;
		run->execs_max = clamp_count(settings->budgets[BUDGET_EXECS].limit);
		run->processes_max = clamp_count(settings->budgets[BUDGET_PROCESSES].limit);
	}
	snprintf(run->id, sizeof(run->id), "%s", request->run_id);
	backend->run = run;
	backend->handle = run->last_handle;
	__atomic_store_n(&run->handle, backend->handle, __ATOMIC_RELEASE);
}

static int take_slot(struct backend *backend, const struct backend_request *request,
		     struct error *error)
{
	AUTO_FD int lock = pins_lock(error);
	int err = lock < 0 ? lock : 0;

	if (!err && backend->set == &backend->own_set)
		err = set_open_own(request->kind, &backend->own_set, error);
	if (err)
		return err;
	for (u32 slot = 0; slot < RUNS_MAX; slot++) {
		if (!backend->set->runs[slot].handle) {
			fill_slot(backend, slot, request);
			return 0;
		}
	}
	return fail(error, ENOSPC, "%d runs are live on this host, which is the limit", RUNS_MAX);
}

/* To change a map of maps waits for a grace period. Two changes at once can share one. */
struct ring_change {
	const struct backend *backend;
	int ring; /* to put in the slot, or -1 to empty it */
	int err;
	pthread_t thread;
	bool started;
};

static void *change_ring(void *argument)
{
	struct ring_change *change = argument;
	int rings = change->backend->set->rings;
	u32 slot = RUN_SLOT(change->backend->handle);

	change->err = change->ring < 0 ? bpf_map_delete_elem(rings, &slot)
				       : bpf_map_update_elem(rings, &slot, &change->ring, BPF_ANY);
	return NULL;
}

static void begin_change(struct ring_change *change)
{
	change->started = !pthread_create(&change->thread, NULL, change_ring, change);
	if (!change->started)
		change_ring(change);
}

static int finish_change(struct ring_change *change)
{
	if (change->started)
		pthread_join(change->thread, NULL);
	return change->err;
}

static int install_maps(struct backend *backend, const struct backend_request *request)
{
	struct ring_change change = { .backend = backend };
	u32 size = backend->run->ring_bytes;
	int err = 0;

	if (!request->home) {
		change.ring = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "sworn_ring", 0, 0, size, NULL);
		err = change.ring < 0 ? change.ring
				      : ring_open(change.ring, size, &backend->own_ring);
		if (err)
			return err;
		begin_change(&change);
	}
	if (request->table)
		err = install_table(backend, 0, 0, request->table, &backend->run->table);
	return finish_change(&change) ?: err;
}

int backend_start(const struct backend_request *request, struct backend **out, struct error *error)
{
	AUTO(backend_free) struct backend *backend = backend_new(request->home);
	const char *obstacle =
		request->kind == BACKEND_LSM && !request->home ? lsm_obstacle() : NULL;
	struct error ignored;
	int err;

	if (obstacle)
		return fail(error, ENOTSUP, "%s", obstacle);
	if (request->beside)
		backend->set = request->beside->set;
	err = take_slot(backend, request, error);
	if (err)
		return err;
	err = install_maps(backend, request);
	if (!err && request->table)
		err = backend_enrol(backend, ROLE_COLLECTOR);
	if (err) {
		backend_end(backend, &ignored);
		return fail_system(error, err,
				   "cannot put the policy and its buffer in the kernel");
	}
	*out = MOVE(backend);
	return 0;
}

static int reopen_ring(struct backend *backend)
{
	u32 id;
	int err = bpf_map_lookup_elem(backend->set->rings, &backend->run->ring, &id);
	int map = err ? err : bpf_map_get_fd_by_id(id);

	return map < 0 ? map : ring_open(map, backend->run->ring_bytes, &backend->own_ring);
}

int backend_resume(const char *run_id, struct backend **out, struct error *error)
{
	AUTO(backend_free) struct backend *backend = backend_new(NULL);
	AUTO_FD int lock = pins_lock(error);
	int slot = lock < 0 ? lock : set_open_holding(run_id, &backend->own_set, error);
	int err;

	if (slot < 0)
		return slot;
	close_fd(&lock);
	backend->run = &backend->set->runs[slot];
	backend->handle = backend->run->last_handle;
	if (backend->run->ring != (u32)slot)
		return fail(
			error, EBUSY,
			"run %s is the daemon's; start the daemon again, or use 'sworn stop --all'",
			run_id);
	err = reopen_ring(backend);
	/* Its collector died while making or removing the slot, when nothing runs in it. */
	if (err == -ENOENT) {
		backend_end(backend, error);
		return fail(error, ENOENT, "run %s is not in the kernel", run_id);
	}
	if (err)
		return fail_system(error, err, "cannot open the buffer of run %s", run_id);
	/* Fails only for a retired run, which has nothing left to guard its collector from. */
	backend_enrol(backend, ROLE_COLLECTOR);
	*out = MOVE(backend);
	return 0;
}

volatile struct run *backend_guest(const struct backend *home, u32 slot)
{
	struct run *run = &home->set->runs[slot];

	return run->handle && run->ring == home->run->ring && run != home->run ? run : NULL;
}

struct backend *backend_sharing(const struct backend *home, u32 slot)
{
	struct run *run = &home->set->runs[slot];
	struct backend *backend;

	if (!backend_guest(home, slot))
		return NULL;
	backend = backend_new(home);
	backend->run = run;
	backend->handle = run->last_handle;
	run->collector = home->run->collector;
	return backend;
}

/* To change a map of maps waits for every program that is running; nothing else does so directly.
 */
void backend_settle(const struct backend *backend)
{
	bpf_map_update_elem(backend->set->rings, &backend->run->ring, &backend->ring->fd, BPF_ANY);
}

void backend_retire(struct backend *backend)
{
	__atomic_store_n(&backend->run->handle, HANDLE_RETIRED, __ATOMIC_SEQ_CST);
}

static void empty_slot(const struct backend *backend)
{
	struct ring_change change = { .backend = backend, .ring = -1 };

	packets_forget_names(backend);
	if (backend->run->ring == RUN_SLOT(backend->handle))
		begin_change(&change);
	remove_tables(backend);
	finish_change(&change);
}

int backend_end(struct backend *backend, struct error *error)
{
	AUTO_FD int lock = -1;

	/* Before the slot is free, or this and emptying it could remove the next run's things. */
	detach_pinned(backend);
	lock = pins_lock(error);
	/* Emptying waits for the kernel, so others get the lock. The last run's maps go whole. */
	if (lock >= 0 && set_is_in_use(backend->set, backend->run)) {
		close_fd(&lock);
		empty_slot(backend);
		lock = pins_lock(error);
	}
	if (lock < 0)
		return lock;
	__atomic_store_n(&backend->run->handle, 0, __ATOMIC_RELEASE);
	return set_remove_if_idle(backend->set, error);
}

int backend_enrol(const struct backend *backend, enum role role)
{
	struct enrolment request = { backend->handle, role };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof(request));
	int err = bpf_prog_test_run_opts(backend->set->enrol, &run);

	return err ? err : -(int)run.retval;
}

enum backend_kind backend_kind(const struct backend *backend)
{
	return strstr(strrchr(backend->set->folder, '/'), backend_name(BACKEND_TRACEPOINT))
		       ? BACKEND_TRACEPOINT
		       : BACKEND_LSM;
}

const char *backend_pins(const struct backend *backend)
{
	return backend->set->folder;
}

volatile struct run *backend_run(const struct backend *backend)
{
	return backend->run;
}

struct ring *backend_ring(const struct backend *backend)
{
	return backend->ring;
}

/* Whoever needs it first names a run that the kernel has started, and all would name it alike. */
static void name_run(struct run *run, const struct run *home)
{
	AUTO_FREE char *id = run_id_at(home->started + run->started, (u16)run->last_handle);

	snprintf(run->id + 1, sizeof(run->id) - 1, "%s", id + 1);
	__atomic_store_n(&run->id[0], id[0], __ATOMIC_RELEASE);
}

const char *backend_run_id(const struct backend *backend, u32 handle)
{
	struct run *run = &backend->set->runs[RUN_SLOT(handle)];

	if (run->last_handle != handle)
		return "unknown";
	if (!__atomic_load_n(&run->id[0], __ATOMIC_ACQUIRE) && run->standing)
		name_run(run, &backend->set->runs[run->ring]);
	return run->id;
}
