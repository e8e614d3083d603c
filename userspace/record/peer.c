// SPDX-License-Identifier: Apache-2.0
#include "record/peer.h"

#include <errno.h>

#include "backend/covered.h"
#include "record/process.h"

static int check_unwatched(pid_t pid, bool ambient, struct error *error)
{
	covered_list all = { 0 };
	int err = backend_covered(&all, error);

	array_for_each(covered, &all)
		if (covered->pid == pid && !(ambient && covered->ambient))
			err = fail(error, EPERM,
				   "a watched process may not ask that, and run %s covers this one",
				   covered->run_id);
	array_free(&all);
	/* The kernel no longer lists a process that has begun to exit as covered. */
	return err || process_is_running(pid)
		       ? err
		       : fail(error, ESRCH, "the process that asked is out of sight");
}

/*
 * A watched process could connect, hand the socket to its child and exit, and its number go to one
 * that is not watched. So the peer proves that it is still there. The first check only saves
 * waiting for one that would be refused.
 */
int peer_admit(int channel, const struct ucred *peer, bool ambient, json_t **request,
	       struct error *error)
{
	int err = check_unwatched(peer->pid, ambient, error);

	if (!err && !channel_challenge(channel, peer))
		err = fail(error, EPERM, "the process that connected is not the one that speaks");
	if (!err)
		err = check_unwatched(peer->pid, ambient, error);
	if (err)
		return err;
	*request = channel_send(channel, json_object(), -1) ? NULL : channel_receive(channel, NULL);
	return *request ? 0 : fail(error, EPIPE, "no request came");
}
