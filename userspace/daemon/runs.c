// SPDX-License-Identifier: Apache-2.0
/* The daemon's runs, from the slot that the kernel starts one in to the closer's queue. */
#include "base/clock.h"
#include "daemon/state.h"
#include "record/channel.h"

/* How many runs can start between two looks, or while no daemon runs, and each be a run of its own.
 */
#define SPARES 256

static u32 pattern_of(const volatile struct run *run)
{
	return run->standing ? run->standing : run->last_handle;
}

/* A rule for programs or cgroups gets a log of its own only if its standing run is ever used. */
static volatile struct run *run_in_use(const struct daemon *daemon, u32 slot)
{
	volatile struct run *run = backend_guest(daemon->home, slot);

	return run && (run->standing || run->ambient || run->attempted) ? run : NULL;
}

volatile struct run *run_of_rule(const struct daemon *daemon, const struct standing *standing,
				 u32 slot)
{
	volatile struct run *run = run_in_use(daemon, slot);

	return run && pattern_of(run) == standing->handle ? run : NULL;
}

static struct standing *standing_of(const struct daemon *daemon, const volatile struct run *run)
{
	array_for_each(standing, &daemon->standings)
		if ((*standing)->handle == pattern_of(run))
			return *standing;
	return NULL;
}

/* Whatever failed is tried again a second later, and not for each event. */
static void back_off(struct daemon *daemon, const char *what, struct error *error)
{
	error_set(error, 0, "cannot %s; the policy holds: %s", what, error->text);
	daemon->notice(error->text);
	daemon->retry_at = clock_now(CLOCK_BOOTTIME) + SECOND;
}

static bool is_backing_off(const struct daemon *daemon)
{
	return daemon->retry_at && clock_now(CLOCK_BOOTTIME) < daemon->retry_at;
}

/* The run that a rule's copies are made from must not be changed on its own. */
void runs_take(struct daemon *daemon, u32 slot, struct session *session)
{
	struct error error;

	daemon->sessions[slot] = session;
	if (!session->plan.ambient && !backend_run(session->backend)->standing) {
		channel_unlink(session->plan.id);
		close_fd(&session->control);
		return;
	}
	if (session->control < 0)
		session->control = channel_listen(session->plan.id, &error);
	if (session->control < 0)
		daemon->notice(error.text);
	daemon_wake_on(daemon, session->control, slot);
}

static void open_run(struct daemon *daemon, u32 slot, const struct standing *standing)
{
	AUTO(session_free) struct session *session = session_new(daemon->notice);
	struct error error;

	session->backend = backend_sharing(daemon->home, slot);
	if (first_log_open(daemon, standing, session, &error)) {
		back_off(daemon, "start a run's log", &error);
		return;
	}
	daemon->metrics.runs_started++;
	runs_take(daemon, slot, MOVE(session));
}

static void free_slot(const struct daemon *daemon, u32 slot)
{
	AUTO(backend_free) struct backend *backend = backend_sharing(daemon->home, slot);
	struct error error;

	if (backend && backend_end(backend, &error))
		daemon->notice(error.text);
}

static void discover(struct daemon *daemon, u32 slot)
{
	volatile struct run *run = daemon->sessions[slot] ? NULL : run_in_use(daemon, slot);
	const struct standing *standing;

	if (!run || is_backing_off(daemon))
		return;
	standing = standing_of(daemon, run);
	if (standing)
		open_run(daemon, slot, standing);
	else if (run->processes <= 0)
		free_slot(daemon, slot);
}

void runs_discover(struct daemon *daemon)
{
	for (u32 slot = 0; slot < RUNS_MAX; slot++)
		discover(daemon, slot);
}

void runs_on_stranger(void *daemon, u32 handle)
{
	discover(daemon, RUN_SLOT(handle));
}

void runs_offer_spares(struct daemon *daemon)
{
	struct backend_request request = { .run_id = "",
					   .kind = BACKEND_LSM,
					   .home = daemon->home };
	struct error ignored;
	int missing = 0;

	array_for_each(standing, &daemon->standings)
		if (!(*standing)->plan.ambient)
			missing = SPARES;
	for (u32 slot = 0; slot < RUNS_MAX && missing; slot++) {
		volatile struct run *run = backend_guest(daemon->home, slot);

		missing -= run && !run->id[0] && !run->standing;
	}
	/* With every slot taken, matches go to their rule's standing run, whose receipt says so. */
	while (missing--) {
		AUTO(backend_free) struct backend *spare = NULL;

		if (backend_start(&request, &spare, &ignored))
			return;
		offer_spare(&daemon->maps, backend_run(spare)->handle);
	}
}

static void forget_standing(struct daemon *daemon, struct standing *standing)
{
	for (size_t i = 0; i < daemon->standings.count; i++)
		if (daemon->standings.items[i] == standing)
			daemon->standings.items[i] =
				daemon->standings.items[--daemon->standings.count];
	standing_forget(standing);
	standing_free(standing);
}

static void conclude(struct daemon *daemon, u32 slot)
{
	AUTO(json_decref) json_t *survivors = json_array();
	struct session *session = daemon->sessions[slot];
	struct error error;

	if (session_conclude(session, survivors, &error)) {
		back_off(daemon, "close a run's log", &error);
		return;
	}
	daemon->sessions[slot] = NULL;
	closer_add(daemon->closer, session);
}

/* Together, since each wait for the kernel takes tens of milliseconds. */
static void conclude_ended(struct daemon *daemon)
{
	bool ended[RUNS_MAX] = { false }, any = false;

	for (u32 slot = 0; slot < RUNS_MAX; slot++) {
		ended[slot] = daemon->sessions[slot] && daemon->sessions[slot]->ended_by;
		if (ended[slot])
			session_detach(daemon->sessions[slot]);
		any |= ended[slot];
	}
	if (any)
		backend_settle(daemon->home);
	for (u32 slot = 0; slot < RUNS_MAX && !is_backing_off(daemon); slot++)
		if (ended[slot])
			conclude(daemon, slot);
}

void runs_tend(struct daemon *daemon)
{
	runs_discover(daemon);
	runs_offer_spares(daemon);
	daemon->metrics.runs_live = 0;
	for (u32 slot = 0; slot < RUNS_MAX; slot++) {
		if (daemon->sessions[slot])
			session_check_adopted(daemon->sessions[slot]);
		daemon->metrics.runs_live +=
			daemon->sessions[slot] && !daemon->sessions[slot]->ended_by;
	}
	conclude_ended(daemon);
}

/* Its table goes with its rule, and so does all that a log could be started from. */
static void abandon(const struct daemon *daemon, u32 slot)
{
	volatile struct run *run = backend_guest(daemon->home, slot);
	AUTO_FREE char *words =
		format_string("run %s ends with its rule and never had a log; %llu events are lost",
			      backend_run_id(daemon->home, run->last_handle), run->attempted);

	daemon->notice(words);
	free_slot(daemon, slot);
}

void runs_drop_standing(struct daemon *daemon, struct standing *standing)
{
	u32 own = RUN_SLOT(standing->handle);
	volatile struct run *run = backend_run(standing->slot);

	/* `sworn stop` may have ended it already, and another run have its slot. */
	if (run->handle == standing->handle)
		backend_retire(standing->slot);
	backend_settle(daemon->home);
	runs_discover(daemon);
	for (u32 slot = 0; slot < RUNS_MAX; slot++) {
		struct session *session = daemon->sessions[slot];

		if (!run_of_rule(daemon, standing, slot))
			continue;
		if (!session) {
			abandon(daemon, slot);
			continue;
		}
		session->table = NULL;
		session->ended_by = session->ended_by ? session->ended_by : "stop";
	}
	conclude_ended(daemon);
	if (!daemon->sessions[own] && run->last_handle == standing->handle)
		free_slot(daemon, own);
	forget_standing(daemon, standing);
}

void runs_free_slots(const struct daemon *daemon)
{
	for (u32 slot = 0; slot < RUNS_MAX; slot++)
		free_slot(daemon, slot);
}
