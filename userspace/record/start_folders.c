// SPDX-License-Identifier: Apache-2.0
/* The steps that find a run's workspace, and take a folder for its record. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "evidence/store.h"
#include "host/places.h"
#include "record/setup.h"

static char *real_folder(const struct session *session, const char *folder)
{
	SCOPED(rights_restore)
	struct rights own = (session->plan.owner ? rights_borrow : rights_to_look)(&session->user);
	AUTO_FD int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? NULL : path_of_descriptor(fd);
}

int setup_workspace(struct setup *setup, const char *folder, struct error *error)
{
	struct session *session = setup->session;

	rights_adapt_to(folder);
	session->plan.workspace = real_folder(session, folder);
	if (!session->plan.workspace)
		return fail_system(error, errno, "cannot use %s as the workspace", folder);
	return 0;
}

/* Root is about to take the folder over, so a client may only offer its own. */
static int take_clients_folder(const struct client *client, struct error *error)
{
	struct stat status;

	if (fstat(client->output, &status) || !S_ISDIR(status.st_mode) ||
	    status.st_uid != client->uid)
		return fail(error, EPERM,
			    "the run folder must be new, or an empty one of your own");
	return openat(client->output, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int take_output(struct setup *setup, char **output, struct error *error)
{
	const struct run_request *request = setup->request;
	struct session *session = setup->session;
	const char *workspace = session->plan.workspace;
	AUTO_FD int folder = request->client ? take_clients_folder(request->client, error)
					     : open_output_folder(request->output, workspace,
								  &setup->made_output, error);
	int err = folder < 0 ? folder
			     : claim_output_folder(folder, workspace, (uid_t)session->plan.invoker,
						   output, error);

	if (!err)
		session->folder = move_fd(&folder);
	return err;
}

int setup_folder(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	struct run_plan *plan = &session->plan;
	AUTO_FREE char *output = NULL;
	int err;

	setup->spawn.ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	err = session_take_signals(session, &setup->spawn.signal_mask, error);
	if (!err)
		err = key_load(state_dir(), &session->key, error);
	if (err)
		return err;
	plan->state = realpath(state_dir(), NULL);
	if (!plan->state)
		return fail_system(error, errno, "cannot find %s", state_dir());
	err = setup->request->output ? take_output(setup, &output, error) : 0;
	if (!err)
		err = store_add_run(plan->id, output, (uid_t)plan->invoker, &plan->folder, error);
	if (err >= 0 && !output)
		session->folder = err;
	return err < 0 ? err : 0;
}
