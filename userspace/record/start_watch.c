// SPDX-License-Identifier: Apache-2.0
/* The steps of a run that adopts processes where they stand. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "backend/adopt.h"
#include "host/places.h"
#include "record/cgroup.h"
#include "record/process.h"
#include "record/setup.h"

static int find_process(struct setup *setup, struct error *error)
{
	pid_t pid = setup->request->pid;
	AUTO_FREE char *cgroup = cgroup_of_process(pid);

	setup->target = pidfd_open(pid, 0);
	if (setup->target < 0 && errno != ESRCH && process_of_thread(pid))
		return fail(error, EINVAL, "%d is a thread; name its process", pid);
	if (setup->target < 0)
		return fail(error, ESRCH, "there is no process %d", pid);
	if (pid == getpid())
		return fail(error, EINVAL, "sworn cannot watch itself");
	setup->viewer = pid;
	setup->session->plan.target = format_string("pid %d", pid);
	if (cgroup)
		setup->target_cgroup = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	read_arguments_of_process(&setup->command, pid);
	return 0;
}

/* By its full path, or by the one that /proc/PID/cgroup shows. */
static int open_cgroup(const char *name)
{
	AUTO_FREE char *within = format_string("%s/%s", cgroup_root(), name);
	const char *const paths[] = { name, within };
	struct statfs info;

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		AUTO_FD int cgroup = open(paths[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (cgroup >= 0 && !fstatfs(cgroup, &info) && info.f_type == CGROUP2_SUPER_MAGIC)
			return move_fd(&cgroup);
	}
	return -1;
}

/* By its id, since the path that was given may lead through another mount of the hierarchy. */
static int take_cgroup(struct setup *setup, u64 id, struct error *error)
{
	const char *unit = setup->request->unit;
	struct run_plan *plan = &setup->session->plan;
	AUTO_FREE char *path = cgroup_with_id(id);

	if (!path)
		return fail(error, ENOENT, "that cgroup cannot be found under %s", cgroup_root());
	if (cgroup_depth(path) >= CGROUP_DEPTH_MAX)
		return fail(
			error, ENOTSUP,
			"that cgroup is %d levels deep, and the limit is %d; watch one above it, "
			"or use --pid",
			cgroup_depth(path), CGROUP_DEPTH_MAX - 1);
	plan->watched = format_string("%s%s", cgroup_root(), path);
	plan->watched_id = id;
	plan->target = unit ? format_string("unit %s", unit) : format_string("cgroup %s", path);
	setup->viewer = cgroup_first_process(plan->watched);
	plan->outlasts_empty = !setup->viewer;
	return 0;
}

static int find_cgroup(struct setup *setup, struct error *error)
{
	const struct run_request *request = setup->request;
	AUTO_FREE char *of_unit = NULL;
	struct stat status;
	int err = request->unit ? cgroup_of_unit(request->unit, &of_unit, error) : 0;

	if (err)
		return err;
	setup->target_cgroup =
		cgroup_root() ? open_cgroup(of_unit ? of_unit : request->cgroup) : -1;
	if (setup->target_cgroup < 0 || fstat(setup->target_cgroup, &status))
		return fail(error, ENOENT, "there is no cgroup %s in the v2 hierarchy",
			    of_unit ? of_unit : request->cgroup);
	if (faccessat(setup->target_cgroup, "cgroup.events", F_OK, 0))
		return fail(error, EINVAL,
			    "that is the whole host; use 'sworn daemon' with host: true");
	return take_cgroup(setup, status.st_ino, error);
}

static int find_target(struct setup *setup, struct error *error)
{
	if (setup->request->pid)
		return find_process(setup, error);
	if (setup->request->client)
		return fail(error, EPERM, "others can join a cgroup, so watching one needs sudo");
	return find_cgroup(setup, error);
}

/* A container is judged by its own names. */
static int take_view(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	const struct client *client = setup->request->client;
	pid_t pid = setup->viewer;

	user_by_uid(pid ? uid_of_process(pid) : (uid_t)session->plan.invoker, &session->user);
	if (client && session->user.uid != client->uid)
		return fail(error, EPERM, "process %d is not yours", pid);
	if (client)
		user_choose_home(&session->user, client->home);
	session->plan.tmpdir = copy_string(NO_TMPDIR);
	if (!pid || shares_our_view(pid))
		return 0;
	session->root = open_of_process(pid, "root", O_PATH | O_DIRECTORY);
	session->mounts = open_of_process(pid, "ns/mnt", O_RDONLY);
	if (session->root < 0 || session->mounts < 0)
		return fail(error, ESRCH, "process %d has ended, or is the kernel's own", pid);
	if (client)
		return fail(error, EPERM,
			    "watching a process in another mount namespace or root needs sudo");
	session->plan.foreign_root = true;
	return 0;
}

static int find_workspace(struct setup *setup, struct error *error)
{
	const struct run_request *request = setup->request;
	struct session *session = setup->session;
	struct buffer folder = { 0 };

	if (request->workspace && session->plan.foreign_root) {
		session->plan.workspace = folder_within(session->root, request->workspace);
		return session->plan.workspace
			       ? 0
			       : fail_system(
					 error, errno,
					 "cannot use %s, as the target sees it, as the workspace",
					 request->workspace);
	}
	if (request->workspace || (!request->pid && !session->plan.foreign_root))
		return setup_workspace(setup, request->workspace ? request->workspace : ".", error);
	add_folder_of_process(&folder, setup->viewer);
	session->plan.workspace = folder.data;
	return folder.size ? 0 : fail(error, ESRCH, "process %d has ended", setup->viewer);
}

/* Those that join are covered before those that are there, so that none slips between. */
static int adopt_cgroup(struct setup *setup, u32 *left_out, struct error *error)
{
	const struct session *session = setup->session;
	int err = session->plan.foreign_root ? backend_adopt(session->backend, ADOPT_VIEW,
							     setup->viewer, left_out, error)
					     : 0;

	if (!err)
		err = backend_watch_cgroup(session->backend, session->plan.watched_id, true, error);
	return err ? err : backend_adopt(session->backend, ADOPT_CGROUPS, 0, left_out, error);
}

static int adopt_tree(struct setup *setup, u32 *left_out, struct error *error)
{
	/* While this holds, the number has not gone to another process. */
	if (pidfd_send_signal(setup->target, 0, NULL, 0))
		return fail(error, ESRCH, "process %d has ended", setup->viewer);
	return backend_adopt(setup->session->backend, ADOPT_TREE, setup->viewer, left_out, error);
}

static int adopt(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	u32 left_out = 0;
	int err;

	if (setup->ruling.name)
		session_keep_table(session, &setup->ruling.table);
	err = setup->request->pid ? adopt_tree(setup, &left_out, error)
				  : adopt_cgroup(setup, &left_out, error);
	if (err)
		return err;
	if (left_out)
		return fail(error, ENOSPC, "%u of its threads cannot be covered: %s", left_out,
			    session->plan.owner
				    ? "they are another user's, or in a run of yours already"
				    : "four runs cover them already");
	/* What the processes hold is listed as their events are read, so do that before they go on.
	 */
	return pump_flush(session->pump, error);
}

setup_step *const watch_steps[] = {
	setup_need_root, find_target,  take_view, find_workspace, setup_policy,	  setup_folder,
	setup_live_file, setup_kernel, setup_log, adopt,	  setup_announce, NULL,
};
