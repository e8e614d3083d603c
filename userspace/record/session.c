// SPDX-License-Identifier: Apache-2.0
#include "record/session_state.h"

#include "base/clock.h"
#include "record/task.h"

/* The kernel's own deadline is only for when no collector is there to end the run. */
#define DEADLINE_GRACE SECOND

struct session *session_new(notice_function *notice)
{
	struct session *session = allocate(1, sizeof(*session));

	*session = (struct session){
		.notice = notice,
		.live.fd = -1,
		.folder = -1,
		.cgroup = -1,
		.root = -1,
		.mounts = -1,
		.control = -1,
		.client = -1,
		.stopper = -1,
		.command = { .pidfd = -1, .gate = -1 },
		.signals = -1,
		.waits = -1,
		.exit_code = -1,
		.spent = BUDGET_END,
	};
	return session;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	session_drop_collector(session);
	run_task_free(session->task);
	bulletin_free(session->bulletin);
	protect_free(session->protection);
	redactor_free(session->redactor);
	writer_free(session->writer);
	key_free(session->key);
	backend_free(session->backend);
	existing_free(&session->existing);
	table_free(&session->own_table);
	close_fd(&session->command.pidfd);
	close_fd(&session->command.gate);
	close_fd(&session->waits);
	close_fd(&session->signals);
	close_fd(&session->control);
	close_fd(&session->root);
	close_fd(&session->mounts);
	close_fd(&session->cgroup);
	close_fd(&session->folder);
	live_close(&session->live);
	close_fd(&session->stopper);
	user_free(&session->user);
	plan_free(&session->plan);
	free(session);
}

/* One that was caught as it came to match may have moved on since, so less is said of it. */
static void describe_adopted(void *owner, struct event *event, bool existing)
{
	struct session *session = owner;
	u32 generation = TABLE_GENERATION_OF(backend_run(session->backend)->table);
	struct holdings_request request = {
		.pid = (pid_t)event->actor.pid,
		.table = session->table && session->table->cells ? session->table : NULL,
		.origins = &session->plan.rules[generation % 2],
		.redactor = session->redactor,
		.only_forbidden = !existing || session->plan.ambient,
	};

	if (existing)
		existing_describe(&session->existing, event);
	session_note(session, existing_holdings(&session->existing, &request));
}

void session_use_rules(struct session *session)
{
	const string_list *patterns = &session->plan.redactions;

	while (session->patterns_used < patterns->count)
		redactor_add_pattern(session->redactor, patterns->items[session->patterns_used++]);
	for (u32 parity = 0; parity < 2; parity++)
		collector_set_rules(session->collector, parity, &session->plan.rules[parity]);
}

void session_make_collector(struct session *session)
{
	session->redactor = redactor_new();
	array_for_each(variable, &session->plan.environment) {
		size_t size = strcspn(*variable, "=");
		AUTO_FREE char *name = copy_bytes(*variable, size);

		if ((*variable)[size])
			redactor_add_variable(session->redactor, name, *variable + size + 1);
	}
	if (!session->pump)
		session->pump = pump_new(backend_ring(session->backend));
	if (!session->plan.adopted) {
		SCOPED(rights_restore) struct rights own = rights_borrow(&session->user);
		AUTO_FREE char *real = protect_real_path(session->plan.id, session->plan.tmpdir);

		session->bulletin = bulletin_create(real ? real : session->plan.tmpdir);
	}
	session->collector = collector_new(&(struct collector_options){
		.backend = session->backend,
		.writer = session->writer,
		.redactor = session->redactor,
		.bulletin = session->bulletin,
		.live = &session->live,
		.tally = &session->pump->tally,
		.on_adopt = describe_adopted,
		.owner = session,
		.boot_time = session->plan.boot_time,
	});
	session_use_rules(session);
	pump_add(session->pump, session->collector);
}

void session_drop_collector(struct session *session)
{
	struct pump *pump = MOVE(session->pump);

	if (session->collector)
		pump_remove(pump, session->collector);
	collector_free(MOVE(session->collector));
	if (!session->plan.selector)
		pump_free(pump);
}

void session_keep_table(struct session *session, struct table *table)
{
	table_free(&session->own_table);
	session->own_table = *table;
	session->table = &session->own_table;
	*table = (struct table){ 0 };
}

int session_open_log(struct session *session, const char *policy_file, struct error *error)
{
	u32 generation = TABLE_GENERATION_OF(backend_run(session->backend)->table);
	struct writer_options options = {
		.dir = session->folder,
		.reader = (uid_t)session->plan.invoker,
		.run_id = session->plan.id,
		.key = session->key,
		.rules = session->plan.rules[generation % 2].count,
	};
	int err = writer_create(&options, &session->writer, error);

	if (!err)
		err = writer_attach(session->writer, "policy.json", text_of(policy_file), error);
	if (!err)
		session_make_collector(session);
	return err;
}

void session_note(const struct session *session, json_t *facts)
{
	if (facts)
		writer_note(session->writer, facts);
	json_decref(facts);
}

u64 boot_time_now(void)
{
	return clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
}

u64 session_now(const struct session *session)
{
	return session->plan.boot_time + clock_now(CLOCK_BOOTTIME);
}

int session_mark_started(struct session *session, struct error *error)
{
	session->skipped_before = backend_skipped(session->backend);
	if (session->plan.wall_limit)
		backend_run(session->backend)->deadline =
			session->started + session->plan.wall_limit + DEADLINE_GRACE;
	return live_add(&session->live,
			json_pack("{s:i, s:I, s:I}", "pid", session->command.pid, "started",
				  (json_int_t)session->started, "skipped",
				  (json_int_t)session->skipped_before),
			error);
}

void run_outcome_free(struct run_outcome *outcome)
{
	free(outcome->folder);
	json_decref(outcome->receipt);
	history_free(outcome->history);
}
