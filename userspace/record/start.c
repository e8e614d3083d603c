// SPDX-License-Identifier: Apache-2.0
/* Takes a request through its steps, and undoes them if one fails. The short steps are here too. */
#include <errno.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "evidence/store.h"
#include "host/places.h"
#include "record/channel.h"
#include "record/setup.h"
#include "record/task.h"

static void setup_free(struct setup *setup)
{
	task_keep_policy(setup->session, &setup->ruling);
	ruling_free(&setup->ruling);
	json_decref(setup->unenforced);
	confine_free(setup->confinement);
	buffer_free(&setup->command);
	close_fd(&setup->spawn.output[0]);
	close_fd(&setup->spawn.output[1]);
	protect_release(setup->session->protection);
	close_fd(&setup->helper);
	close_fd(&setup->target);
	close_fd(&setup->target_cgroup);
}

int setup_need_root(struct setup *setup, struct error *error)
{
	if (geteuid() == 0)
		return 0;
	return fail(error, EPERM,
		    "only root can put a policy in the kernel. Use sudo%s, or have 'sworn daemon' "
		    "running",
		    setup->request->command ? " (the command will still run as you)" : "");
}

int setup_live_file(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	struct run_plan *plan = &session->plan;
	int err = ruling_protect(&setup->ruling, plan, error);

	setup->backend = backend_choose(setup->request->backend);
	if (!err && !plan->adopted)
		err = setup_plan_protection(setup, error);
	if (!err)
		err = ruling_compile(&setup->ruling, error);
	if (err)
		return err;
	plan->uid = session->user.uid;
	plan->home = copy_string(session->user.home);
	plan->boot_time = boot_time_now();
	plan_take_limits(plan, policy_settings(setup->ruling.policy));
	plan_take_policy(plan, setup->ruling.policy, 0);
	err = live_create(plan->id, &session->live, error);
	return err ? err : live_add(&session->live, plan_to_json(plan), error);
}

int setup_log(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	AUTO(json_decref)
	json_t *policy = policy_note(&setup->ruling, setup->probes, setup->unenforced);
	int err = session_open_log(session, setup->ruling.file, error);
	json_t *note;

	if (err)
		return err;
	note = start_note(session, policy, buffer_text(&setup->command));
	confine_describe(setup->confinement, note);
	json_object_set_new(note, "protection", protect_describe(session->protection));
	session_note(session, note);
	err = task_begin(session, error);
	return err ? err : pump_flush(session->pump, error);
}

int setup_announce(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	const char *ready_file = setup->request->ready_file;
	int err;

	session->started = clock_now(CLOCK_BOOTTIME);
	err = session_mark_started(session, error);
	if (err)
		return err;
	session->control = channel_listen(session->plan.id, error);
	if (session->control < 0)
		return session->control;
	if (session->client >= 0)
		return channel_send(session->client,
				    json_pack("{s:o}", "workspace",
					      json_pack_string(session->plan.workspace)),
				    -1)
			       ? fail(error, EPIPE, "the client has gone")
			       : 0;
	return ready_file ? make_ready_file(ready_file, session->plan.workspace, error) : 0;
}

static void undo(struct setup *setup)
{
	struct session *session = setup->session;

	if (session->is_parent) {
		kill(session->command.pid, SIGKILL);
		waitpid(session->command.pid, NULL, 0);
	} else if (session->command.pidfd >= 0 && session->backend) {
		session_end_processes(session, NULL);
	}
	if (session->live.fd >= 0)
		session_clean_up(session);
	if (session->plan.folder) {
		if (setup->request->output)
			empty_folder(session->folder);
		if (setup->made_output)
			rmdir(session->plan.folder);
		store_remove_run(session->plan.id);
	}
	live_remove(&session->live);
}

static void take_request(struct setup *setup)
{
	const struct run_request *request = setup->request;
	struct run_plan *plan = &setup->session->plan;
	SCOPED(user_free) struct user caller = { 0 };
	struct error ignored;

	user_find(NULL, &caller, &ignored);
	plan->id = run_id_new();
	plan->adopted = !request->command;
	plan->owner = request->client ? request->client->uid : 0;
	plan->invoker = request->client ? request->client->uid : caller.uid;
	setup->session->client = request->client ? request->client->channel : -1;
	for (char *const *word = request->command; word && *word; word++)
		buffer_add(&setup->command, *word, strlen(*word) + 1);
}

int session_start(const struct run_request *request, notice_function *notice, struct session **out,
		  struct error *error)
{
	AUTO(session_free) struct session *session = session_new(notice);
	SCOPED(setup_free)
	struct setup setup = { .request = request,
			       .session = session,
			       .unenforced = json_array(),
			       .spawn.output = { -1, -1 },
			       .helper = -1,
			       .target = -1,
			       .target_cgroup = -1 };
	setup_step *const *steps = request->client ? client_steps : command_steps;

	take_request(&setup);
	for (setup_step *const *step = request->command ? steps : watch_steps; *step; step++) {
		int err = (*step)(&setup, error);

		if (err) {
			undo(&setup);
			return err;
		}
	}
	*out = MOVE(session);
	return 0;
}
