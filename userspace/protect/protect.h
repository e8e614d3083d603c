// SPDX-License-Identifier: Apache-2.0
/*
 * What a run with a command gets beyond the kernel's verdicts. A mount namespace gives it masks for
 * hidden files and temporary folders of its own, and refuses what Landlock cannot. A warden, which
 * is a process of its own, keeps the masks on, and takes back changes that could not be refused.
 * Every function takes a NULL protection, which is that of a run that needs none.
 */
#pragma once

#include "backend/view.h"
#include "host/user.h"
#include "protect/namespace.h"

struct protection;

struct protect_request {
	const char *run_id;
	const char *workspace;
	const char *tmpdir;
	const struct user *user; /* borrowed for as long as the protection lasts */
	struct policy *policy;
	bool landlock;	/* the backend is tracepoint */
	bool mounts;	/* the command can be given a mount namespace */
	bool switching; /* git may check out other versions of protected files */
};

/*
 * Looks at the files, and makes nothing yet. It adds to the policy what it finds there. If that is
 * nothing, `compiled` is the policy's table; else it is left empty.
 */
int protect_plan(const struct protect_request *request, struct protection **out,
		 struct table *compiled, struct error *error);

/* Whether the policy has rules that need mounts to mean all that they should. */
bool protect_wants_mounts(const struct policy *policy);

/* Makes the journal, the temporary folders and the mounts. protect_close() removes them. */
int protect_make(struct protection *protection, const char *state, const char *tmpdir,
		 struct error *error);

/* NULL if the run has no mounts of its own. */
const struct mount_view *protect_view(const struct protection *protection);
dev_t protect_mask_device(const struct protection *protection);

/* Starts the warden, which stays for as long as `cgroup` has processes. */
int protect_start(struct protection *protection, const struct kernel_view *kernel, int cgroup,
		  struct error *error);

/* A socket on which the command is to send its listener for renames, or -1 if it needs none. */
int protect_inbox(const struct protection *protection);

/* A pidfd, or -1 if there is no warden. */
int protect_warden(const struct protection *protection);

/* What the run's first note says of all this, under `protection`. NULL for nothing. */
json_t *protect_describe(const struct protection *protection);

/* Lets go of all but the warden's pidfd. */
void protect_release(struct protection *protection);
void protect_free(struct protection *protection);
DEFINE_AUTO(struct protection, protect_free)

/*
 * Once the run's processes have ended, in any process: has the last changes taken back, and removes
 * what was made. Returns the rest of `protection` for the log, or NULL if the run had none.
 */
json_t *protect_close(const char *state, const char *run_id, const struct user *user);

/* Adds to a policy that replaces the run's what protect_plan() added to the first. */
void protect_amend(const char *state, const char *run_id, struct policy *policy);

/* Whether the run has a file or folder of its own at this path, and not the real one. */
bool protect_replaces(const char *state, const char *run_id, const char *path);

/* Where a path of the run's is for everyone else, if that is elsewhere and it exists; else NULL. */
char *protect_real_path(const char *run_id, const char *path);
