// SPDX-License-Identifier: Apache-2.0
/*
 * What the files behind protect.h share. Their functions expect that the caller has borrowed the
 * user's rights.
 */
#pragma once

#include "policy/match.h"
#include "policy/rule.h"
#include "policy/sort.h"
#include "protect/access.h"
#include "protect/changes.h"
#include "protect/journal.h"
#include "protect/namespace.h"
#include "protect/protect.h"

#define MAY_READ ACCESS_BIT(ACCESS_READ)
#define MAY_WRITE ACCESS_BIT(ACCESS_WRITE)
#define MAY_EXEC ACCESS_BIT(ACCESS_EXEC)
#define MAY_CONNECT ACCESS_BIT(ACCESS_CONNECT)

/* What a mount takes away from a path. */
enum cover {
	COVER_READ_ONLY = 1 << 0,
	COVER_NO_EXEC = 1 << 1,
	COVER_DENY = 1 << 2,
	COVER_HIDE = 1 << 3,
};

struct pending_cover {
	char *path;
	u32 cover;
	bool pins; /* the folders that lead to it must keep their names */
};

/* A file or a whole folder that an allow rule names, and that exists. */
struct root {
	u32 accesses;
	bool private; /* the run has one of its own in its place */
	bool shared;  /* it lies in such a folder, and is the real one */
};

struct mask {
	struct buffer content;
	char *name; /* on the masks' filesystem, once it has been made */
	ino_t inode;
	bool tracked;
};

struct protection {
	char *run_id;
	char *workspace;
	const struct user *user;
	struct policy *policy; /* NULL once the run has begun */
	struct table table;    /* of the policy as it was written */
	string_list origins;   /* of its rules */
	bool landlock;	       /* mounts make up for what Landlock cannot refuse */
	bool mounts;
	bool starting;	     /* what is found was there before the run */
	bool closing;	     /* the run's processes have ended */
	bool excludes_stale; /* there is a new mask, or a new .git/info/exclude */
	u64 run_over;	     /* if not 0, the time since which nothing can be the run's doing */

	struct journal journal;
	struct mount_view view;
	struct changes changes;
	struct map roots;
	struct map visited; /* folders, while starting */
	struct map masks;
	struct map unmasked; /* hidden files that git has yet to be asked about, with their rank */
	struct map included; /* files that a git configuration includes */
	struct map deferred; /* protected files that the run is still writing */
	string_list private_folders;
	string_list hidden_folders; /* beneath which a hide rule can match */
	string_list gated;	    /* folders that the gate has yet to be put on */
	ARRAY(struct pending_cover) pending;
	size_t mask_count;
	u64 quarantine_count;
	u64 quarantine_bytes;
	int warden; /* a pidfd */
	int inbox;  /* on which the warden waits for the command's seccomp listener */
};

enum actor {
	BY_OUTSIDER,
	BY_UNKNOWN,
	BY_RUN,
};

/* A name that was found in a folder, or that has changed. */
struct entry {
	const char *path;
	mode_t type;
	enum actor actor;
	struct match match;
	u32 granted;   /* by the roots that it is in */
	u32 inherited; /* the cover of its folder */
};

/* roots.c */
void roots_find(struct protection *protection, const char *tmpdir);
u32 roots_grant(const struct protection *protection, const char *path);
u32 root_grants(const struct protection *protection, const char *path);
void roots_sorted(const struct protection *protection, string_list *paths);
char *pattern_prefix(const struct pattern *pattern);

/* Adds an exception for a literal path to a rule. */
void rule_spare(struct rule *rule, const char *path, bool recursive);

/* walk.c: looks at a path and, as far as rules reach, at all that is beneath it. */
void inspect(struct protection *protection, const char *path, enum actor actor);
void inspect_everything(struct protection *protection, enum actor actor);
void watch_folder(struct protection *protection, const char *path, bool closely);
void find_starts(struct protection *protection);
struct entry describe_entry(const struct protection *protection, const char *path,
			    enum actor actor);
u32 fence_of(const struct protection *protection, const char *path);

/* covers.c */
u32 cover_for(const struct protection *protection, const struct entry *entry);
void add_cover(struct protection *protection, const char *path, u32 cover, bool pins);
int apply_covers(struct protection *protection, struct error *error);
int create_mask(struct protection *protection, const char *name, mode_t mode, struct text content);

/* layout.c: the mounts that are made before the covers. */
int layout_mount(struct protection *protection, struct error *error);

/* hidden.c. The first returns whether a mask covers the entry whole. */
bool hide_entry(struct protection *protection, const struct entry *entry);
void hide_found(struct protection *protection);
int mask_file(struct protection *protection, const char *path);

/* It may only if the bytes are those that it has already, in HEAD and in the index. */
bool git_may_read_mask(struct protection *protection, ino_t inode);

/* exclude.c */
void exclude_masks(struct protection *protection, bool unless_ignored);
void exclude_write_back(struct protection *protection);

/* versions.c */
bool is_reversible(const struct protection *protection, u32 rank);
bool is_protected(const struct protection *protection, const struct entry *entry);
void check_protected(struct protection *protection, const struct entry *entry);
void note_removal(struct protection *protection, const struct entry *entry);
char *version_of(const char *path, size_t digits);
void trust_version(struct protection *protection, const char *path);
bool has_trusted_version(const struct protection *protection, const char *path);

/* Takes a file back, unless it is still being written, and restores what was there before. */
void take_back(struct protection *protection, const char *path, const char *kind);
void settle_protected(struct protection *protection);

/* branches.c */
void find_switchable(struct protection *protection);
void trust_committed_hooks(struct protection *protection);

/* repository.c. The last returns whether the entry is a part of a repository that it checks. */
bool is_git_folder(const char *path);
void note_repository(struct protection *protection, const char *path, enum actor actor);
bool completes_repository(const struct protection *protection, const struct entry *entry);
bool check_repository_part(struct protection *protection, const struct entry *entry);
bool is_repository_part(const char *path);
void recheck_repositories(struct protection *protection);

/* Follows a path as text. NULL if a link is on the way, since the run could change that. */
char *follow_without_links(const char *folder, struct text path);

/* Where a .git file leads, or NULL. */
char *pointer_target(const char *pointer);

/* The names under which a repository's hooks and settings are trusted. The first are its own. */
#define OWN_SCOPES 2
void repository_scopes(const struct protection *protection, const char *git, string_list *out);

/* hooks_path.c: `value` is a core.hooksPath of the user's, in the settings of `git`. */
void guard_hooks_path(struct protection *protection, const char *git, const char *value);
bool is_in_hooks_path(const struct protection *protection, const struct entry *entry);

/* settings.c: `git` is the folder whose configuration this is. */
void check_settings(struct protection *protection, const char *git, const struct entry *entry);
bool has_unsafe_settings(struct protection *protection, const char *path, int file);
void tidy_settings(struct protection *protection);

/* quarantine.c */
void quarantine_file(struct protection *protection, const char *path, const char *kind);
void quarantine_text(struct protection *protection, const char *path, const char *key,
		     struct text text);
void note_failure(struct protection *protection, const char *what, const char *path, int code);

/* private.c */
void private_choose(struct protection *protection);
void private_amend(const struct journal *journal, struct policy *policy);
int private_mount(struct protection *protection, struct error *error);
const char *private_folder_of(const struct protection *protection, const char *path);
char *private_backing(const char *run_id, const char *folder, const char *path);

/* Whether the path is the real one, though it lies in a private folder. */
bool is_shared(const struct journal *journal, const char *path);

/* These two need root's own rights. `hideout` is the folder to mount the masks on. */
int private_make_folders(struct protection *protection, char **hideout, struct error *error);
void private_close(struct protection *protection);

/* amend.c: adds to a policy what the journal says of the files. Returns whether there was any. */
bool amend_for_files(const struct journal *journal, struct policy *policy);

/* warden.c: all that is left to do once the run's processes have ended. */
void settle(struct protection *protection);

/* Ends the warden that holds the journal, if there is one, and waits for it. */
void warden_stop(const struct journal *journal);

/* moves.c: answers the listener that comes on `inbox`, on a thread of its own. */
bool moves_are_needed(const struct protection *protection);
int moves_start(const struct protection *protection, const struct kernel_view *kernel, int inbox);

/* report.c */
json_t *protection_report(const struct protection *protection);
