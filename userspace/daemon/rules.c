// SPDX-License-Identifier: Apache-2.0
/*
 * From a config to the kernel. All that can be wrong with one is found before anything changes. A
 * new rule is in force before the one that it replaces is lifted, so that no process is free in
 * between.
 */
#include <errno.h>

#include "daemon/switchover.h"
#include "host/hierarchy.h"
#include "policy/match.h"
#include "record/inspect.h"

struct change {
	struct daemon *daemon;
	const struct host_config *config;
	struct switchover switchover;
	struct candidate candidates[HOST_RULES_MAX];
	size_t count;
	const struct selector *selectors[SELECTORS_MAX]; /* the rules', and then the admins' */
	struct table table;
	struct selection selection;
	u32 unselected; /* cgroups that there was no room for */
	u32 too_deep;
	char *first_too_deep;
};

_Static_assert(HOST_RULES_MAX + HOST_ADMINS_MAX <= SELECTORS_MAX, "each has a place");

static void change_free(struct change *change)
{
	for (size_t i = 0; i < change->count; i++)
		candidate_free(&change->candidates[i]);
	table_free(&change->table);
	free(change->first_too_deep);
}

static struct standing *claim_standing(const struct daemon *daemon, const char *identity)
{
	array_for_each(item, &daemon->standings) {
		struct standing *standing = *item;

		if (!standing->wanted && !strcmp(standing->identity, identity) &&
		    backend_run(standing->slot)->handle == standing->handle) {
			standing->wanted = true;
			return standing;
		}
	}
	return NULL;
}

static bool is_unchanged(const struct daemon *daemon, const struct candidate *candidate)
{
	return candidate->standing &&
	       candidate_is_policy_of(daemon, candidate, RUN_SLOT(candidate->standing->handle));
}

/* A daemon that has just started has yet to see for itself that the kernel refuses anything. */
static bool is_proved(const struct daemon *daemon, const struct candidate *candidate)
{
	return is_unchanged(daemon, candidate) && candidate->standing->table.cells;
}

static int load(struct change *change, struct error *error)
{
	const struct host_config *config = change->config;
	size_t selectors = 0;
	int err = 0;

	array_for_each(standing, &change->daemon->standings)
		(*standing)->wanted = false;
	while (!err && change->count < config->rules.count) {
		const struct host_rule *rule = &config->rules.items[change->count];
		struct candidate *candidate = &change->candidates[change->count++];

		change->selectors[selectors++] = &rule->match;
		err = candidate_load(change->daemon, config, rule, candidate, error);
		if (!err)
			candidate->standing = claim_standing(change->daemon, candidate->identity);
		if (!err && !is_proved(change->daemon, candidate))
			err = candidate_prove(change->daemon, config, candidate, error);
	}
	array_for_each(admin, &config->admins)
		change->selectors[selectors++] = admin;
	return err ? err : selectors_compile(change->selectors, selectors, &change->table, error);
}

static int make_standing(struct daemon *daemon, struct candidate *candidate, struct error *error)
{
	AUTO(standing_free) struct standing *standing = allocate(1, sizeof(*standing));
	struct backend_request request = {
		.run_id = candidate->plan.id,
		.table = &candidate->ruling.table,
		.settings = policy_settings(candidate->ruling.policy),
		.kind = BACKEND_LSM,
		.home = daemon->home,
	};
	int err = backend_start(&request, &standing->slot, error);

	if (err)
		return err;
	plan_copy(&candidate->plan, &standing->plan, &standing->user);
	backend_run(standing->slot)->ambient = candidate->plan.ambient;
	standing->handle = backend_run(standing->slot)->handle;
	standing->identity = copy_string(candidate->identity);
	standing->by_cgroup = candidate->rule->match.kind == SELECT_CGROUP;
	candidate->table = backend_run(standing->slot)->table;
	candidate->standing = MOVE(standing);
	candidate->is_new = true;
	array_push(&daemon->standings, candidate->standing);
	return 0;
}

/* Leaves the kernel with the candidate's table, and the next daemon with all that it needs for it.
 */
static int stage(struct change *change, struct candidate *candidate, struct error *error)
{
	struct standing *standing = candidate->standing;
	u32 generation;
	int err = 0;

	if (!standing) {
		err = make_standing(change->daemon, candidate, error);
	} else if (candidate->plan.ambient || is_unchanged(change->daemon, candidate)) {
		candidate->table = backend_run(standing->slot)->table;
		return 0;
	} else if (!switchover_make_room(&change->switchover, candidate)) {
		candidate->held = true;
		return 0;
	} else if (backend_prepare_table(standing->slot, &candidate->ruling.table,
					 &candidate->table)) {
		err = fail(error, EIO, "%s: cannot put the policy in the kernel",
			   candidate->rule->origin);
	}
	if (err)
		return err;
	standing = candidate->standing;
	standing->wanted = true;
	generation = TABLE_GENERATION_OF(candidate->table);
	plan_take_policy(&standing->plan, candidate->ruling.policy, generation);
	json_decref(standing->editions[generation % 2]);
	standing->editions[generation % 2] = json_incref(candidate->edition);
	return standing_save(standing, error);
}

static int give_names(struct candidate *candidate, struct error *error)
{
	if (candidate->held)
		return 0;
	if (candidate->is_new)
		inspect_infer_names(&candidate->ruling, 0);
	return inspect_give_names(candidate->standing->slot, &candidate->ruling, error);
}

static int stage_all(struct change *change, struct error *error)
{
	int err;

	/* The disk may have been freed just now, and a run that has no log cannot be moved. */
	change->daemon->retry_at = 0;
	runs_discover(change->daemon);
	err = pump_flush(change->daemon->pump, error);
	for (size_t i = 0; i < change->count && !err; i++)
		err = stage(change, &change->candidates[i], error);
	for (size_t i = 0; i < change->count && !err; i++)
		err = give_names(&change->candidates[i], error);
	if (!err &&
	    backend_prepare_table(change->daemon->home, &change->table, &change->selection.table))
		err = fail(error, EIO, "cannot put the selectors in the kernel");
	for (size_t i = 0; i < change->count && err; i++)
		if (change->candidates[i].is_new)
			runs_drop_standing(change->daemon, change->candidates[i].standing);
	return err;
}

static void switch_policies(struct change *change)
{
	for (size_t i = 0; i < change->count; i++)
		switchover_rule(&change->switchover, &change->candidates[i]);
	/* After this, every copy of an old policy that there will ever be has been made. */
	backend_settle(change->daemon->home);
	runs_discover(change->daemon);
	for (size_t i = 0; i < change->count; i++)
		switchover_runs(&change->switchover, &change->candidates[i]);
}

static void select_one(struct selection *selection, size_t index, const struct selector *selector,
		       u32 standing)
{
	selection->standing[index] = standing;
	if (selector->kind == SELECT_HOST)
		selection->host = standing;
	if (selector->kind != SELECT_USER)
		return;
	selection->user[selection->users].uid = selector->uid;
	selection->user[selection->users++].standing = standing;
}

static void match_cgroup(void *context, const char *path, u64 id)
{
	struct change *change = context;
	u32 rank = match_path(&change->table, text_of(path)).ranks[ACCESS_READ];
	u32 standing =
		rank_allows(rank) ? change->selection.standing[rank_rule(rank) - FIRST_RULE] : 0;

	if (standing && cgroup_depth(path) >= CGROUP_DEPTH_MAX) {
		if (!change->too_deep++)
			change->first_too_deep = copy_string(path);
		standing = 0;
	}
	change->unselected += select_cgroup(&change->daemon->maps, id, path, standing) != 0;
}

static void switch_selectors(struct change *change)
{
	struct daemon *daemon = change->daemon;
	struct selections *all = daemon->maps.selections;
	u32 next = !all->current;

	for (size_t i = 0; i < change->count + change->config->admins.count; i++)
		select_one(&change->selection, i, change->selectors[i],
			   i < change->count ? change->candidates[i].standing->handle
					     : SELECT_ADMIN);
	all->both[next] = change->selection;
	backend_switch_table(daemon->home, change->selection.table);
	__atomic_store_n(&all->current, next, __ATOMIC_RELEASE);
	__atomic_store_n(&all->home, backend_run(daemon->home)->handle, __ATOMIC_RELEASE);
	backend_settle(daemon->home);
	cgroup_walk(match_cgroup, change);
}

static void tell_of_deep_cgroups(const struct change *change)
{
	struct error words;

	if (!change->too_deep)
		return;
	error_set(&words, 0,
		  "%u cgroups match a selector and are NOT selected, being more than %d levels "
		  "deep; one is %s",
		  change->too_deep, CGROUP_DEPTH_MAX - 1, change->first_too_deep);
	change->daemon->notice(words.text);
}

/* Returns whether there was one. */
static bool drop_unwanted(struct daemon *daemon)
{
	bool dropped = false;

	for (size_t i = daemon->standings.count; i--;) {
		if (i >= daemon->standings.count || daemon->standings.items[i]->wanted)
			continue;
		runs_drop_standing(daemon, daemon->standings.items[i]);
		dropped = true;
	}
	return dropped;
}

static int adopt_running(const struct change *change, struct error *error)
{
	struct daemon *daemon = change->daemon;
	u32 left_out = 0;
	int err = backend_adopt(daemon->home, ADOPT_SELECTED, 0, &left_out, error);

	/* The rules that go may have taken the room for those that come. */
	if (!err && drop_unwanted(daemon) && left_out)
		err = backend_adopt(daemon->home, ADOPT_SELECTED, 0, &left_out, error);
	if (!err && (left_out || change->unselected)) {
		error_set(error, 0,
			  "%u threads and %u cgroups match a rule and are NOT covered: a process "
			  "has room for %d runs, and the host for %d selected cgroups",
			  left_out, change->unselected, RUNS_PER_TASK, CGROUPS_SELECTED_MAX);
		daemon->notice(error->text);
	}
	return err;
}

int rules_apply(struct daemon *daemon, struct host_config *config, struct asker asker,
		struct error *error)
{
	SCOPED(change_free)
	struct change change = { .daemon = daemon,
				 .config = config,
				 .switchover = { daemon, asker } };
	int err = load(&change, error);

	if (!err)
		err = stage_all(&change, error);
	if (err)
		return err;
	runs_offer_spares(daemon);
	switch_policies(&change);
	switch_selectors(&change);
	tell_of_deep_cgroups(&change);
	err = adopt_running(&change, error);
	if (err || pump_flush(daemon->pump, error))
		daemon->notice(error->text);
	host_config_free(&daemon->config);
	daemon->config = *config;
	*config = (struct host_config){ 0 };
	if (!err && !change.switchover.incomplete)
		return 0;
	error_set(error, 0,
		  "%s is applied only in part: some rules from before stay in force. SIGHUP tries "
		  "again",
		  daemon->config_path);
	return RULES_IN_PART;
}

static void forget_cgroup(void *context, const char *path, u64 id)
{
	select_cgroup(context, id, path, 0);
}

void rules_lift(struct daemon *daemon)
{
	__atomic_store_n(&daemon->maps.selections->home, 0, __ATOMIC_RELEASE);
	withdraw_spares(&daemon->maps);
	backend_settle(daemon->home);
	cgroup_walk(forget_cgroup, &daemon->maps);
	while (daemon->standings.count)
		runs_drop_standing(daemon, daemon->standings.items[0]);
}
