// SPDX-License-Identifier: Apache-2.0
/* The daemon's place in the kernel: made, taken over from an earlier daemon, and given up. */
#include <errno.h>

#include "base/clock.h"
#include "daemon/state.h"
#include "evidence/store.h"
#include "record/channel.h"
#include "record/inspect.h"

void daemon_free(struct daemon *daemon)
{
	if (!daemon)
		return;
	closer_free(daemon->closer);
	for (u32 slot = 0; slot < RUNS_MAX; slot++)
		session_free(daemon->sessions[slot]);
	array_for_each(standing, &daemon->standings)
		standing_free(*standing);
	array_free(&daemon->standings);
	array_free(&daemon->workers);
	pump_free(daemon->pump);
	selector_maps_close(&daemon->maps);
	backend_free(daemon->home);
	close_fd(&daemon->listener);
	close_fd(&daemon->waits);
	live_close(&daemon->live);
	host_config_free(&daemon->config);
	free(daemon->config_path);
	free(daemon->programs);
	free(daemon);
}

struct daemon *daemon_new(notice_function *notice)
{
	struct daemon *daemon = allocate(1, sizeof(*daemon));

	daemon->notice = notice;
	daemon->live.fd = daemon->waits = daemon->listener = -1;
	return daemon;
}

static int move_in(struct daemon *daemon, struct error *error)
{
	int err = selector_maps_open(daemon->home, &daemon->maps, error);

	if (err)
		return err;
	daemon->pump = pump_new(backend_ring(daemon->home));
	daemon->pump->on_stranger = runs_on_stranger;
	daemon->pump->owner = daemon;
	daemon->closer = closer_start(daemon->notice);
	runs_rejoin(daemon);
	return 0;
}

static int make_home(struct daemon *daemon, u32 ring_bytes, struct error *error)
{
	struct backend_request request = { .run_id = DAEMON_ID,
					   .ring_bytes = ring_bytes,
					   .kind = BACKEND_LSM };
	int err;

	free(daemon->programs);
	daemon->programs = copy_string(backend_digest());
	err = live_add(&daemon->live,
		       json_pack("{s:o}", "programs", json_pack_string(daemon->programs)), error);
	if (!err)
		err = backend_start(&request, &daemon->home, error);
	if (!err && backend_enrol(daemon->home, ROLE_COLLECTOR))
		err = fail(error, EIO, "cannot make the daemon known to the kernel");
	/* A connection that needs this is refused without it, so the rest can go ahead. */
	if (!err && inspect_cgroup(daemon->home, EVERY_CGROUP, error))
		daemon->notice(error->text);
	return err;
}

int home_take(struct daemon *daemon, u32 ring_bytes, struct error *error)
{
	AUTO(json_decref) json_t *facts = NULL;
	AUTO_FREE char *state = realpath(state_dir(), NULL);
	int err = live_open(DAEMON_ID, &daemon->live, error);

	if (!err && live_holder(&daemon->live))
		return fail(error, EBUSY, "a daemon is running already, as process %d",
			    live_holder(&daemon->live));
	facts = err ? NULL : live_take(&daemon->live);
	if (!facts) {
		live_close(&daemon->live);
		err = live_create(DAEMON_ID, &daemon->live, error);
	}
	if (!err)
		err = live_add(&daemon->live, json_pack("{s:o}", "state", json_pack_string(state)),
			       error);
	if (err)
		return err;
	daemon->programs = json_unpack_string(facts, "programs");
	err = daemon->programs ? backend_resume(DAEMON_ID, &daemon->home, error) : -ENOENT;
	if (err == -ENOENT)
		err = make_home(daemon, ring_bytes, error);
	if (err && !facts)
		live_remove(&daemon->live);
	return err ? err : move_in(daemon, error);
}

/* Not for a mere jitter: two processes that name one run must agree. */
void home_set_clock(const struct daemon *daemon)
{
	volatile struct run *home = backend_run(daemon->home);
	u64 boot_time = boot_time_now();

	if (llabs((s64)(boot_time - home->started)) > (s64)SECOND)
		home->started = boot_time;
}

int home_give_up(struct daemon *daemon, struct error *error)
{
	int err;

	rules_lift(daemon);
	closer_free(MOVE(daemon->closer));
	runs_free_slots(daemon);
	err = backend_end(daemon->home, error);
	if (!err)
		live_remove(&daemon->live);
	return err;
}

int daemon_lift(notice_function *notice, struct error *error)
{
	AUTO(daemon_free) struct daemon *daemon = daemon_new(notice);
	AUTO(json_decref) json_t *facts = NULL;
	AUTO_FREE char *state = NULL;
	int err = live_open(DAEMON_ID, &daemon->live, error);
	pid_t holder = err ? 0 : live_holder(&daemon->live);

	if (err)
		return err == -ENOENT ? 0 : err;
	if (holder) {
		sigqueue(holder, STOP_SIGNAL, (union sigval){ 0 });
		kill(holder, SIGCONT);
	}
	facts = live_take(&daemon->live);
	if (!facts)
		return 0;
	/* Runs that the kernel started since the daemon died belong with the rest. */
	state = json_unpack_string(facts, "state");
	if (state)
		setenv("SWORN_STATE_DIR", state, true);
	channel_unlink(DAEMON_ID);
	err = backend_resume(DAEMON_ID, &daemon->home, error);
	if (err == -ENOENT) {
		live_remove(&daemon->live);
		return 0;
	}
	if (!err)
		err = move_in(daemon, error);
	return err ? err : home_give_up(daemon, error);
}
