// SPDX-License-Identifier: Apache-2.0
/* The steps of a run that has a command: our own child, or that of an ordinary user's sworn. */
#include <errno.h>
#include <sys/pidfd.h>

#include "backend/adopt.h"
#include "base/file.h"
#include "host/places.h"
#include "record/cgroup.h"
#include "record/channel.h"
#include "record/environment.h"
#include "record/join.h"
#include "record/process.h"
#include "record/setup.h"

#define FOREIGN_CLIENT "a command in another mount namespace or root than the daemon's needs sudo"

static int find_user(struct setup *setup, struct error *error)
{
	const struct client *client = setup->request->client;

	if (!client)
		return user_find(setup->request->user, &setup->session->user, error);
	user_by_uid(client->uid, &setup->session->user);
	user_choose_home(&setup->session->user, client->home);
	return shares_our_view(client->pid) ? 0 : fail(error, EPERM, FOREIGN_CLIENT);
}

static int find_places(struct setup *setup, struct error *error)
{
	const char *workspace = setup->request->workspace;
	struct run_plan *plan = &setup->session->plan;
	AUTO_FREE char *tmp = realpath("/tmp", NULL);

	plan->tmpdir = format_string("%s/sworn-%s", tmp ? tmp : "/tmp", plan->id);
	return setup_workspace(setup, workspace ? workspace : ".", error);
}

static int plan_surroundings(struct setup *setup, struct error *error)
{
	const struct policy_settings *settings = policy_settings(setup->ruling.policy);
	const struct client *client = setup->request->client;
	struct session *session = setup->session;
	struct run_plan *plan = &session->plan;
	bool own = client || session->user.uid == getuid();

	make_environment(settings, client ? client->environment : environ,
			 own ? NULL : &session->user, plan->tmpdir, &plan->environment);
	return cgroup_choose(plan->id, client ? client->pid : getpid(),
			     settings->budgets[BUDGET_MEMORY].limit, &plan->cgroup, error);
}

static int make_surroundings(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	u64 memory = policy_settings(setup->ruling.policy)->budgets[BUDGET_MEMORY].limit;

	session->cgroup = cgroup_make(session->plan.cgroup, memory, error);
	if (session->cgroup < 0)
		return session->cgroup;
	return setup_temporary_folder(setup, error);
}

static int name_caches(struct setup *setup, struct error *)
{
	struct session *session = setup->session;

	add_cache_variables(&setup->ruling.table, &session->user, session->plan.workspace,
			    &session->plan.environment);
	return 0;
}

static int prepare_command(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	struct spawn_request *spawn = &setup->spawn;
	const struct mount_view *view = protect_view(session->protection);
	int err = 0;

	spawn->command = setup->request->command;
	spawn->environment = &session->plan.environment;
	spawn->workspace = session->plan.workspace;
	spawn->user = &session->user;
	spawn->backend = session->backend;
	spawn->confinement = setup->confinement;
	spawn->cgroup = session->cgroup;
	spawn->view = view ? &view->own : NULL;
	spawn->helper = -1;
	spawn->inbox = protect_inbox(session->protection);
	if (setup->request->capture)
		err = capture_start(&session->user, spawn->output, &session->capture, error);
	if (!err)
		err = spawn_prepare(spawn, &session->command, error);
	session->is_parent = !err;
	return err;
}

static int release_command(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;

	return spawn_release(&session->command, setup->request->command[0], session->notice, error);
}

setup_step *const command_steps[] = {
	find_user,	 find_places,	    setup_policy,    setup_need_root,
	setup_folder,	 plan_surroundings, setup_live_file, make_surroundings,
	setup_kernel,	 name_caches,	    setup_warden,    setup_log,
	prepare_command, setup_announce,    release_command, NULL,
};

static int send_terms(const struct setup *setup)
{
	const struct session *session = setup->session;
	const struct mount_view *view = protect_view(session->protection);
	const int fds[JOIN_FD_COUNT] = { setup->helper, view ? view->own.mounts : -1,
					 protect_inbox(session->protection) };
	int err = channel_send(session->client,
			       json_pack("{s:o, s:o, s:b}", "environment",
					 json_pack_strings(&session->plan.environment), "workspace",
					 json_pack_string(session->plan.workspace), "mounts",
					 view != NULL),
			       -1);

	for (size_t i = 0; view && !err && i < COUNT_OF(fds); i++)
		err = channel_send(session->client, json_object(), fds[i]);
	return err;
}

/* The client makes the process, so that it has the user's own terminal, groups and limits. */
static int ask_for_child(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	AUTO(json_decref)
	json_t *answer = send_terms(setup) ? NULL : channel_receive(session->client, NULL);

	join_helper_revoke(setup->helper);
	session->command.pid = (pid_t)json_number(answer, "pid");
	setup->target = pidfd_open(session->command.pid, 0);
	/* Any other could be in someone else's run, and is about to be moved and, in the end,
	 * killed. */
	if (setup->target < 0 ||
	    parent_of_process(session->command.pid) != setup->request->client->pid)
		return fail(error, ESRCH, "the client started no process");
	return 0;
}

/* The kernel checks whose process it is, in the same step that covers it. */
static int cover_child(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	volatile struct run *run = backend_run(session->backend);
	u64 mount = run->root_mount, root = run->root_dentry;
	const struct mount_view *view = protect_view(session->protection);
	u32 left_out;
	int err = backend_adopt(session->backend, ADOPT_COMMAND, session->command.pid, &left_out,
				error);

	if (err)
		return err;
	session->command.pidfd = move_fd(&setup->target);
	if (!run->first_process)
		return fail(error, ENOSPC, "too many runs cover this process already");
	/* With the helper revoked, a process that had left these mounts could not have come back.
	 */
	if (view ? has_view(session->command.pid, view->own.mounts, view->own.root)
		 : run->root_mount == mount && run->root_dentry == root)
		return 0;
	return fail(error, EPERM, FOREIGN_CLIENT);
}

static int move_child(struct setup *setup, struct error *error)
{
	const struct session *session = setup->session;
	AUTO_FREE char *pid = format_string("%d", session->command.pid);
	int err = pidfd_send_signal(session->command.pidfd, 0, NULL, 0)
			  ? -errno
			  : write_setting(session->cgroup, "cgroup.procs", pid);

	return err ? fail_system(error, err, "cannot put the command in its cgroup") : 0;
}

setup_step *const client_steps[] = {
	find_user,	   find_places,	    setup_policy,      setup_folder,
	plan_surroundings, setup_live_file, make_surroundings, setup_kernel,
	name_caches,	   setup_warden,    ask_for_child,     setup_log,
	cover_child,	   move_child,	    setup_announce,    NULL,
};
