// SPDX-License-Identifier: Apache-2.0
/* Takes a protection through its life: planned, made, handed to the warden, and closed. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "bounds.h"
#include "host/places.h"
#include "protect/state.h"

#define TABLE_FILE "table"

static struct protection *protection_new(const char *run_id, const struct user *user)
{
	struct protection *protection = allocate(1, sizeof(*protection));

	*protection = (struct protection){ .run_id = copy_string(run_id),
					   .user = user,
					   .journal = JOURNAL_EMPTY,
					   .view = MOUNT_VIEW_NONE,
					   .changes = CHANGES_NONE,
					   .warden = -1,
					   .inbox = -1 };
	return protection;
}

void protect_release(struct protection *protection)
{
	struct mask *mask;

	if (!protection)
		return;
	map_for_each(mask, &protection->masks) {
		buffer_free(&mask->content);
		free(mask->name);
	}
	array_for_each(pending, &protection->pending)
		free(pending->path);
	array_free(&protection->pending);
	map_free(&protection->masks);
	map_free(&protection->roots);
	map_free(&protection->visited);
	map_free(&protection->unmasked);
	map_free(&protection->included);
	map_free(&protection->deferred);
	strings_free(&protection->origins);
	strings_free(&protection->private_folders);
	strings_free(&protection->hidden_folders);
	strings_free(&protection->gated);
	table_free(&protection->table);
	journal_free(&protection->journal);
	changes_free(&protection->changes);
	view_close(&protection->view);
	close_fd(&protection->inbox);
	protection->policy = NULL;
}

void protect_free(struct protection *protection)
{
	siginfo_t ended;

	if (!protection)
		return;
	protect_release(protection);
	if (protection->warden >= 0)
		waitid(P_PIDFD, (id_t)protection->warden, &ended, WEXITED | WNOHANG);
	close_fd(&protection->warden);
	free(protection->run_id);
	free(protection->workspace);
	free(protection);
}

static void note_number(struct journal *journal, const char *kind, const char *subject, u64 number)
{
	AUTO_FREE char *digits = format_string("%llu", number);

	journal_add(journal, subject ? RECORD(kind, subject, digits) : RECORD(kind, digits));
}

/* A link in place of a folder on the way would bring other files under a protected name. */
/* Notes what a pattern starts with, and each folder that leads there. */
static void note_way(struct journal *journal, const char *kind, const struct pattern *pattern)
{
	AUTO_FREE char *folder = pattern_prefix(pattern);

	for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0')
		journal_add(journal, RECORD(kind, folder));
}

static void note_reversible(struct protection *protection, const struct rule *rule, u32 number)
{
	note_number(&protection->journal, "reversible", NULL, number);
	if (protection->landlock)
		journal_add(&protection->journal, RECORD("reversible origin", rule->origin));
	array_for_each(pattern, &rule->paths)
		note_way(&protection->journal, "guarded folder", pattern);
}

/* What `sworn recover` cannot ask the policy any more. */
static void note_policy(struct protection *protection)
{
	const rule_list *rules = &protection->policy->rules;
	const struct root *root;

	journal_add(&protection->journal,
		    RECORD("run", protection->workspace, protection->landlock ? "landlock" : ""));
	for (u32 i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->items[i];

		array_push(&protection->origins,
			   copy_string(policy_rule_origin(protection->policy, FIRST_RULE + i)));
		if (rule_is_reversible(rule))
			note_reversible(protection, rule, FIRST_RULE + i);
		if (rule->kind == RULE_HIDE && rule->preset)
			journal_add(&protection->journal, RECORD("hiding preset", rule->origin));
	}
	array_for_each(pattern, &protection->policy->lifted)
		note_way(&protection->journal, "way to except", pattern);
	map_for_each(root, &protection->roots) {
		const char *path = map_key(root).data;

		if (root_grants(protection, path) & MAY_WRITE)
			note_number(&protection->journal, "root", path, root->accesses | MAY_WRITE);
	}
}

static bool has_rule(const struct policy *policy, enum rule_kind kind)
{
	array_for_each(rule, &policy->rules)
		if (rule->kind == kind)
			return true;
	return false;
}

bool protect_wants_mounts(const struct policy *policy)
{
	return has_rule(policy, RULE_HIDE);
}

static int survey(struct protection *protection, const struct protect_request *request,
		  struct error *error)
{
	int err;

	private_amend(&protection->journal, protection->policy);
	err = policy_compile(protection->policy, &protection->table, error);
	if (err)
		return err;
	roots_find(protection, request->tmpdir);
	note_policy(protection);
	if (request->switching)
		find_switchable(protection);
	find_starts(protection);
	inspect_everything(protection, BY_OUTSIDER);
	if (request->switching)
		trust_committed_hooks(protection);
	hide_found(protection);
	map_free(&protection->visited);
	return 0;
}

/* A task's check takes over the run's policy, and must not trust the branches that the run made. */
static void forget_switchable(struct policy *policy)
{
	array_for_each(rule, &policy->rules)
		if (rule->kind == RULE_SWITCHABLE)
			patterns_free(&rule->paths);
}

int protect_plan(const struct protect_request *request, struct protection **out,
		 struct table *compiled, struct error *error)
{
	AUTO(protect_free)
	struct protection *protection = protection_new(request->run_id, request->user);
	SCOPED(rights_restore) struct rights own = rights_borrow(request->user);
	struct policy *policy = request->policy;
	const struct table *table = &protection->table;
	int err;

	protection->workspace = copy_string(request->workspace);
	protection->policy = policy;
	protection->landlock = request->landlock;
	protection->starting = true;
	forget_switchable(policy);
	if (request->mounts)
		private_choose(protection);
	protection->mounts =
		request->mounts && (request->landlock || protect_wants_mounts(policy) ||
				    protection->private_folders.count);
	if (!protection->mounts && !has_rule(policy, RULE_REPOSITORY))
		return 0;
	err = survey(protection, request, error);
	if (err)
		return err;
	if (!amend_for_files(&protection->journal, policy))
		*compiled =
			(struct table){ (u32 *)copy_bytes(table->cells, table->size * sizeof(u32)),
					table->size };
	*out = MOVE(protection);
	return 0;
}

static int store_table(const struct protection *protection, struct error *error)
{
	const struct table *table = &protection->table;
	AUTO_FD int file = openat(protection->journal.folder, TABLE_FILE,
				  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int err = file < 0 ? -errno
			   : write_all(file, (struct text){ (char *)table->cells,
							    table->size * sizeof(u32) });

	return err ? fail_system(error, err, "cannot write in %s", protection->journal.path) : 0;
}

static int make_tmpdir(const struct protection *protection, const char *tmpdir, struct error *error)
{
	const char *folder = private_folder_of(protection, tmpdir);
	AUTO_FREE char *real =
		folder ? private_backing(protection->run_id, folder, tmpdir) : copy_string(tmpdir);

	return make_private_tmpdir(real, protection->user, error);
}

static int mount_all(struct protection *protection, struct error *error)
{
	bool freezes = protection->landlock && !(root_grants(protection, "/") & MAY_WRITE);
	int err = freezes ? view_freeze(&protection->view) : 0;

	if (err)
		return fail_system(error, err, "cannot make the run's mounts read-only");
	err = private_mount(protection, error);
	if (!err && protection->landlock)
		err = layout_mount(protection, error);
	if (!err)
		err = apply_covers(protection, error);
	if (!err)
		exclude_masks(protection, true);
	return err;
}

static int make_view(struct protection *protection, const char *hideout, struct error *error)
{
	SCOPED(rights_restore) struct rights own = rights_borrow(protection->user);
	int err = view_create(&protection->view, hideout);

	if (err == -EPERM)
		return fail(error, err,
			    "the run needs a mount namespace, and sworn may not make one: it was "
			    "started "
			    "under Landlock, or without CAP_SYS_ADMIN");
	if (err)
		return fail_system(error, err, "cannot give the run a mount namespace");
	return mount_all(protection, error);
}

int protect_make(struct protection *protection, const char *state, const char *tmpdir,
		 struct error *error)
{
	AUTO_FREE char *hideout = NULL;
	int err = journal_create(&protection->journal, state, protection->run_id,
				 protection->user->uid, error);

	if (!err)
		err = store_table(protection, error);
	if (!err && protection->mounts)
		err = private_make_folders(protection, &hideout, error);
	if (!err)
		err = make_tmpdir(protection, tmpdir, error);
	if (!err && protection->mounts)
		err = make_view(protection, hideout, error);
	protection->starting = false;
	if (!err)
		note_number(&protection->journal, "made", NULL, clock_now(CLOCK_REALTIME));
	journal_flush(&protection->journal);
	return err;
}

const struct mount_view *protect_view(const struct protection *protection)
{
	return protection && protection->view.own.mounts >= 0 ? &protection->view : NULL;
}

dev_t protect_mask_device(const struct protection *protection)
{
	struct stat status;

	return protect_view(protection) && !fstat(protection->view.masks, &status) ? status.st_dev
										   : 0;
}

int protect_inbox(const struct protection *protection)
{
	return protection && protection->inbox >= 0 && moves_are_needed(protection)
		       ? protection->inbox
		       : -1;
}

int protect_warden(const struct protection *protection)
{
	return protection ? protection->warden : -1;
}

static int load_table(struct protection *protection)
{
	SCOPED(buffer_free) struct buffer cells = { 0 };
	int err = read_file(protection->journal.folder, TABLE_FILE, TABLE_CELLS_LARGE * sizeof(u32),
			    &cells);
	u32 size = (u32)(cells.size / sizeof(u32));

	if (!err && size != TABLE_CELLS_SMALL && size != TABLE_CELLS_MEDIUM &&
	    size != TABLE_CELLS_LARGE)
		return -EINVAL;
	if (!err)
		protection->table = (struct table){ (u32 *)MOVE(cells.data), size };
	return err;
}

static void recall_policy(struct protection *protection)
{
	journal_for_each(run, &protection->journal, "run") {
		protection->workspace = copy_string(run.fields[0]);
		protection->landlock = *run.fields[1];
	}
	journal_for_each(root, &protection->journal, "root")
		*(struct root *)map_get(&protection->roots, text_of(root.fields[0]),
					sizeof(struct root)) =
			(struct root){ .accesses = (u32)strtoul(root.fields[1], NULL, 10) };
	journal_for_each(included, &protection->journal, "included")
		intern(&protection->included, text_of(included.fields[0]));
}

/*
 * With no warden to tell who changed what, whatever is not as it was counts as the run's, unless
 * the host has restarted and it was changed since.
 */
static void settle_without_warden(struct protection *protection, u64 made)
{
	u64 booted = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
	int err = load_table(protection);

	if (err) {
		note_failure(protection, "read", protection->journal.path, err);
		return;
	}
	recall_policy(protection);
	rights_adapt_to(protection->workspace);
	SCOPED(rights_restore) struct rights own = rights_borrow(protection->user);
	protection->closing = true;
	protection->run_over = made < booted ? booted : 0;
	inspect_everything(protection, BY_UNKNOWN);
	settle(protection);
}

json_t *protect_close(const char *state, const char *run_id, const struct user *user)
{
	AUTO(protect_free) struct protection *protection = protection_new(run_id, user);
	struct journal *journal = &protection->journal;
	struct journal_cursor made = { 0 };
	int err;

	if (journal_open(journal, state, run_id))
		return NULL;
	warden_stop(journal);
	err = journal_load(journal, true);
	if (err)
		note_failure(protection, "read", journal->path, err);
	if (!journal_has(journal, RECORD("settled")) && journal_next(journal, "made", &made))
		settle_without_warden(protection, strtoull(made.fields[0], NULL, 10));
	private_close(protection);
	unlinkat(journal->folder, TABLE_FILE, 0);
	journal_remove(journal);
	return protection_report(protection);
}

static bool load_journal(struct journal *journal, const char *state, const char *run_id)
{
	return !journal_open(journal, state, run_id) && !journal_load(journal, false);
}

void protect_amend(const char *state, const char *run_id, struct policy *policy)
{
	SCOPED(journal_free) struct journal journal = JOURNAL_EMPTY;

	if (!load_journal(&journal, state, run_id))
		return;
	private_amend(&journal, policy);
	amend_for_files(&journal, policy);
}

bool protect_replaces(const char *state, const char *run_id, const char *path)
{
	SCOPED(journal_free) struct journal journal = JOURNAL_EMPTY;

	if (!load_journal(&journal, state, run_id))
		return false;
	journal_for_each(private, &journal, "private")
		if (path_within(text_of(path), text_of(private.fields[0])))
			return !is_shared(&journal, path);
	return journal_has(&journal, RECORD("covered", path));
}
