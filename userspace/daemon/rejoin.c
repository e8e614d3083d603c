// SPDX-License-Identifier: Apache-2.0
/* Takes up the rules and the runs that an earlier daemon left in the kernel. */
#include "daemon/state.h"
#include "record/channel.h"

static void rejoin(struct daemon *daemon, const char *id, u32 slot)
{
	struct backend *backend = slot == NO_SLOT ? NULL : backend_sharing(daemon->home, slot);
	struct session *session = NULL;
	struct error error;

	if (session_rejoin(id, backend, daemon->pump, daemon->notice, &session, &error) < 0) {
		error_set(&error, 0, "the log of run %s cannot be continued: %s", id, error.text);
		daemon->notice(error.text);
	}
	if (session && backend) {
		runs_take(daemon, slot, session);
	} else if (session) {
		session->ended_by = "recover";
		session_drop_collector(session);
		session->clean = session_clean_up(session);
		closer_add(daemon->closer, session);
	}
}

static u32 slot_named(const struct daemon *daemon, const char *id)
{
	for (u32 slot = 0; slot < RUNS_MAX; slot++) {
		volatile struct run *run = backend_guest(daemon->home, slot);

		if (run && !strcmp((char *)run->id, id))
			return slot;
	}
	return NO_SLOT;
}

/* It has left the kernel, and its receipt was not written. */
static bool was_being_closed(const char *id)
{
	SCOPED(live_close) struct live_file file = { .fd = -1 };
	AUTO(json_decref) json_t *facts = NULL;
	struct error ignored;

	if (strcmp(id, DAEMON_ID) != 0 && !live_open(id, &file, &ignored) && !live_holder(&file))
		facts = live_take(&file);
	return json_is_string(json_object_get(facts, "selector"));
}

void runs_rejoin(struct daemon *daemon)
{
	SCOPED(strings_free) string_list ids = { 0 };

	for (u32 slot = 0; slot < RUNS_MAX; slot++) {
		volatile struct run *run = backend_guest(daemon->home, slot);
		struct standing *standing = standing_restore(daemon->home, slot);

		if (run)
			run->collector = backend_run(daemon->home)->collector;
		if (standing)
			array_push(&daemon->standings, standing);
	}
	live_list(&ids);
	array_for_each(id, &ids) {
		u32 slot = slot_named(daemon, *id);

		if (slot != NO_SLOT || was_being_closed(*id))
			rejoin(daemon, *id, slot);
	}
}
