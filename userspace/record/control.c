// SPDX-License-Identifier: Apache-2.0
/* The answering side of `reload`, `grant` and `stop`. */
#include <errno.h>
#include <fcntl.h>

#include "record/channel.h"
#include "record/peer.h"
#include "record/session_state.h"

struct call {
	struct session *session;
	int channel;
	struct asker asker;
	json_t *request;
};

static int check_amendable(const struct session *session, struct error *error)
{
	if (backend_kind(session->backend) != BACKEND_LSM &&
	    !backend_run(session->backend)->observe)
		return fail(error, ENOTSUP,
			    "without BPF LSM, a policy that is enforced cannot be changed");
	if (session->plan.foreign_root && session->root < 0)
		return fail(error, ENOTSUP,
			    "the run was recovered, and its root folder is out of reach");
	return 0;
}

/* The mode and the settings are in the receipt once, and the kernel has them apart from the rules.
 */
static int check_rules_alone(const struct call *call, struct ruling *ruling, struct error *error)
{
	volatile struct run *run = backend_run(call->session->backend);
	struct policy_settings *settings = policy_settings(ruling->policy);
	AUTO_FREE char *next = ruling_settings(ruling);

	if (settings->observe && !run->observe)
		return fail(error, EINVAL,
			    "%s only observes, and a reload cannot change the run's mode",
			    ruling->name);
	if (strcmp(next, call->session->plan.settings) != 0)
		return fail(error, EINVAL,
			    "a reload changes rules alone, and %s has other settings.\n"
			    "  The run's: %s\n  Its own:   %s",
			    ruling->name, call->session->plan.settings, next);
	if (run->observe && !settings->observe)
		channel_notice(call->channel,
			       "the run observes, and goes on so: it refuses nothing");
	settings->observe = run->observe;
	array_for_each(warning, &settings->warnings)
		channel_notice(call->channel, *warning);
	return 0;
}

static int reload(const struct call *call, struct error *error)
{
	struct session *session = call->session;
	AUTO_FREE char *name = json_unpack_string(call->request, "reload");
	struct ruling_source source = { name, NULL, session->root, call->channel };
	SCOPED(ruling_free) struct ruling ruling = { 0 };
	int err =
		name ? check_amendable(session, error) : fail(error, EINVAL, "no policy was named");

	if (!err)
		err = ruling_load(&source, &session->plan, &session->user, &ruling, error);
	if (!err)
		err = check_rules_alone(call, &ruling, error);
	if (!err)
		err = ruling_protect(&ruling, &session->plan, error);
	if (!err) {
		protect_amend(session->plan.state, session->plan.id, ruling.policy);
		err = ruling_compile(&ruling, error);
	}
	if (!err)
		err = session_reload(session, &ruling, call->asker, error);
	if (!err && !session->plan.adopted && !backend_run(session->backend)->observe)
		channel_notice(call->channel, "masks, and what the run sees of /tmp, stay as they "
					      "were at its start");
	if (!err && session->plan.adopted)
		session_keep_table(session, &ruling.table);
	return err;
}

static int grant(const struct call *call, struct error *error)
{
	AUTO_FREE char *access = json_unpack_string(call->request, "grant");
	AUTO_FREE char *target = json_unpack_string(call->request, "target");
	struct grant_request request = { access, target, json_number(call->request, "duration") };
	int err = access && target ? check_amendable(call->session, error)
				   : fail(error, EINVAL, "no access and target were named");

	return err ? err : session_grant(call->session, &request, call->asker, error);
}

/* The asker learns that the run has ended when this connection closes. */
static int stop(const struct call *call)
{
	struct session *session = call->session;

	if (!session->ended_by)
		session->ended_by = "stop";
	if (session->stopper < 0)
		session->stopper = fcntl(call->channel, F_DUPFD_CLOEXEC, 0);
	return 0;
}

static int answer(const struct call *call, struct error *error)
{
	if (json_object_get(call->request, "reload"))
		return reload(call, error);
	if (json_object_get(call->request, "grant"))
		return grant(call, error);
	if (json_object_get(call->request, "stop"))
		return stop(call);
	return fail(error, EINVAL, "this version of sworn does not know that request");
}

void session_serve(struct session *session)
{
	struct ucred peer;
	AUTO_FD int channel = session->control < 0 ? -1 : channel_accept(session->control, &peer);
	AUTO(json_decref) json_t *request = NULL;
	uid_t owner = (uid_t)session->plan.owner;
	struct error error;
	int err;

	if (channel < 0)
		return;
	if (peer.uid != 0 && peer.uid != owner)
		err = fail(&error, EPERM, "run %s is not yours to change; use sudo",
			   session->plan.id);
	else
		err = peer_admit(channel, &peer, owner && peer.uid == owner, &request, &error);
	if (!err)
		err = answer(&(struct call){ session, channel, { peer.pid, peer.uid }, request },
			     &error);
	if (err)
		channel_refuse(channel, &error);
	else
		channel_send(channel, json_object(), -1);
}
