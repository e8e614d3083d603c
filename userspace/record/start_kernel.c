// SPDX-License-Identifier: Apache-2.0
/* The step that puts a run's policy in the kernel, and proves that it holds. */
#include "policy/hostname.h"
#include "record/inspect.h"
#include "record/setup.h"

static int plan_confinement(struct setup *setup, enum backend_kind kind, struct error *error)
{
	const struct session *session = setup->session;
	SCOPED(rights_restore) struct rights own = rights_to_look(&session->user);
	SCOPED(view_leave) struct view_visit visit = view_enter(protect_view(session->protection));
	struct confine_request request = {
		.kind = kind,
		.policy = setup->ruling.policy,
		.table = &setup->ruling.table,
		.uid = session->user.uid,
		.cgroup = session->plan.adopted ? setup->target_cgroup : session->cgroup,
		.adopted = session->plan.adopted,
		.best_effort = setup->request->best_effort,
		.notice = session->notice,
	};

	return confine_plan(&request, setup->unenforced, &setup->confinement, error);
}

/* An adopted tree can be in any cgroups. Without BPF LSM, only its root's has programs anyway. */
static int inspect_packets(const struct setup *setup, struct error *error)
{
	const struct session *session = setup->session;

	if (!session->plan.adopted)
		return inspect_cgroup(session->backend, session->cgroup, error);
	if (setup->request->pid && !setup->confinement)
		return inspect_cgroup(session->backend, EVERY_CGROUP, error);
	if (!confine_covers_network(setup->confinement))
		return 0;
	return inspect_cgroup(session->backend, setup->target_cgroup, error);
}

static int prepare_network(struct setup *setup, struct error *error)
{
	const struct session *session = setup->session;
	int err = inspect_packets(setup, error);

	if (err && policy_needs_packets(setup->ruling.policy))
		return err;
	if (err) {
		error_set(error, 0, "%s, so lookups and the ends of connections are not recorded",
			  error->text);
		session->notice(error->text);
	}
	/* Not for an ordinary user, whose own questions the host's policy may be filtering. */
	if (session->plan.adopted && !session->plan.owner)
		inspect_infer_names(&setup->ruling, setup->viewer);
	return inspect_give_names(session->backend, &setup->ruling, error);
}

int setup_kernel(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	struct backend_request request = {
		.run_id = session->plan.id,
		.table = &setup->ruling.table,
		.settings = policy_settings(setup->ruling.policy),
		.ring_bytes = setup->request->ring_bytes,
		.kind = setup->backend,
	};
	int err = plan_confinement(setup, request.kind, error);

	if (!err)
		err = backend_start(&request, &session->backend, error);
	if (err)
		return err;
	backend_run(session->backend)->without_rules = !setup->ruling.name;
	err = confine_attach(setup->confinement, session->backend, error);
	if (!err)
		err = prepare_network(setup, error);
	if (!err)
		err = probes_run(session->backend, setup->confinement, setup->probes, error);
	backend_run(session->backend)->owner = (u32)session->plan.owner;
	return err;
}
