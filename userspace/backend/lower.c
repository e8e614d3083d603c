// SPDX-License-Identifier: Apache-2.0
#include "backend/lower.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "backend/landlock.h"
#include "policy/glob.h"
#include "policy/match.h"
#include "run.h"

#define READ ACCESS_BIT(ACCESS_READ)
#define WRITE ACCESS_BIT(ACCESS_WRITE)

static const struct departure inside_allowed = {
	.reason = "Landlock cannot take it out of a folder that is allowed as a whole",
	.wider = true
};
static const struct departure made_later = {
	.reason = "only what exists at the start can be kept from the run, and it could make such "
		  "a name later",
	.wider = true
};
static const struct departure taken_back = {
	.reason = "a name that the run makes there is taken back, not refused", .wider = true
};
static const struct departure spares_existing = {
	.reason = "its except holds only for what exists at the start"
};
static const struct departure by_mount = { .by_mount = true };
static const struct departure own_process = { .reason =
						      "Landlock cannot tell a process's own entry "
						      "from the rest of /proc, which is readable",
					      .wider = true };
static const struct departure arguments = { .reason = "Landlock does not see a program's arguments",
					    .wider = true };
static const struct departure no_sockets = {
	.reason = "this kernel's Landlock does not govern such unix sockets", .wider = true
};
static const struct departure carved_out = {
	.reason = "its files are refused, but its folders can be listed, and names made later "
		  "beside it are "
		  "refused too",
	.wider = true
};
static const struct departure matches_only = {
	.reason = "Landlock grants only the matches that exist at the start, and none for **"
};
static const struct departure folder_alone = {
	.reason = "Landlock cannot grant a folder without all beneath it, so it is not granted"
};
static const struct departure not_granted = {
	.reason = "Landlock cannot grant it by name, so it is not granted"
};

/* Where a rule takes access away, or an `except` stops it from granting any. */
struct hole {
	const struct rule *rule;
	char *path; /* up to the first name that has a wildcard */
	bool literal;
	bool recursive;
	struct stat file;
};

struct task {
	char *path;
	u32 accesses;
};

struct lowering {
	const struct policy *policy;
	const struct table *table;
	struct lowered result;
	ARRAY(struct hole) holes;
	ARRAY(struct task) tasks; /* what is still to be granted, with all beneath it */
	int failure;
};

void lowered_free(struct lowered *lowered)
{
	close_fd(&lowered->ruleset);
	free(MOVE(lowered->departures));
}

static void lowering_free(struct lowering *lowering)
{
	array_for_each(hole, &lowering->holes)
		free(hole->path);
	array_free(&lowering->holes);
	array_free(&lowering->tasks);
	lowered_free(&lowering->result);
}

static void depart(struct lowering *lowering, const struct rule *rule, const struct departure *how)
{
	struct departure *kept = &lowering->result.departures[rule - lowering->policy->rules.items];

	if (how == &by_mount)
		kept->by_mount = true;
	else if (!kept->wider || how == &inside_allowed || how == &made_later)
		*kept = (struct departure){ how->reason, how->wider, kept->by_mount };
}

/* The root folder is the empty path here, as in a glob. */
static char *literal_part(const char *glob, const char **rest)
{
	SCOPED(buffer_free) struct buffer prefix = { 0 };

	*rest = glob_literal_prefix(glob, &prefix);
	return copy_bytes(prefix.size ? prefix.data : "", prefix.size);
}

static bool is_within(const char *path, const char *folder)
{
	return !*folder || path_within(text_of(path), text_of(folder));
}

static void find_holes(struct lowering *lowering, const struct rule *rule)
{
	const pattern_list *patterns = rule_restricts(rule) ? &rule->paths : &rule->excepts;

	array_for_each(pattern, patterns) {
		struct hole hole = { .rule = rule, .recursive = pattern->recursive };
		const char *rest;

		if (pattern->glob[0] == '@')
			continue;
		hole.path = literal_part(pattern->glob, &rest);
		hole.literal = !*rest;
		if (hole.literal)
			lstat(hole.path, &hole.file);
		array_push(&lowering->holes, hole);
	}
}

static u32 accesses_of(const struct rule *rule)
{
	return rule_meanings[rule->kind].accesses;
}

static bool lies_beneath(const struct hole *hole, const char *folder, u32 fence)
{
	if (is_within(hole->path, folder))
		return !hole->literal || strcmp(hole->path, folder) != 0;
	return !hole->literal && is_within(folder, hole->path) &&
	       (fence || !rule_restricts(hole->rule));
}

/* What the policy allows on an entry that no rule singles out. The holes tell of the others. */
static u32 allowed_on_entries(const struct lowering *lowering, struct text folder)
{
	AUTO_FREE char *entry = format_string("%.*s/" ANY_NAME, (int)folder.size, folder.data);

	return match_allowed(match_unhidden(lowering->table, text_of(entry)));
}

static bool is_writable(const struct lowering *lowering, struct text folder)
{
	return allowed_on_entries(lowering, folder) & WRITE;
}

/* A file that the run made in a folder that is granted name by name would get no access at all. */
static bool can_carve(const struct lowering *lowering, const struct hole *hole)
{
	for (const char *slash = hole->path; slash; slash = strchr(slash + 1, '/'))
		if (is_writable(lowering,
				(struct text){ hole->path, (size_t)(slash - hole->path) }))
			return false;
	return true;
}

/* In a writable folder, protect/covers.c puts a mount on what exists. */
static const struct departure *weigh_mount(const struct lowering *lowering, const struct hole *hole,
					   u32 taken)
{
	const struct rule *rule = hole->rule;
	const char *slash = strrchr(hole->path, '/');
	struct text parent = { hole->path, slash ? (size_t)(slash - hole->path) : 0 };

	if (is_within(hole->path, "/proc") || is_within(hole->path, "/sys"))
		return &inside_allowed;
	if (!hole->literal)
		return rule_is_reversible(rule) ? &taken_back : &made_later;
	if (hole->file.st_mode)
		return hole->recursive || !S_ISDIR(hole->file.st_mode) ? &by_mount
								       : &inside_allowed;
	/* A mount further up takes it away, or it is one of the real /tmp's, which is not there. */
	if (!(allowed_on_entries(lowering, parent) & taken) ||
	    (rule->preset && !rule_restricts(rule)) ||
	    (!rule->origin && is_within(hole->path, "/tmp")))
		return &by_mount;
	return rule_is_reversible(rule) ? &taken_back : &made_later;
}

/* Returns the accesses that must be granted to each entry of the folder, not to the whole. */
static u32 weigh_holes(struct lowering *lowering, const char *folder, u32 accesses, bool carving)
{
	struct match beneath = match_beneath(lowering->table, text_of(folder));
	u32 carved = 0;

	array_for_each(hole, &lowering->holes) {
		u32 taken = accesses & accesses_of(hole->rule);

		/* An `except` takes away nothing that another rule gives. */
		if (!rule_restricts(hole->rule))
			taken &= ~match_allowed(beneath);
		if (!taken || !lies_beneath(hole, folder, beneath.ranks[ACCESS_FENCE]))
			continue;
		if (carving &&
		    (is_writable(lowering, text_of(folder)) || !can_carve(lowering, hole))) {
			depart(lowering, hole->rule, weigh_mount(lowering, hole, taken));
			continue;
		}
		if (!carving || !hole->literal) {
			depart(lowering, hole->rule, &inside_allowed);
			continue;
		}
		carved |= taken;
		/* Only the exec of a program installed there during the run would differ. */
		if (hole->rule->kind != RULE_EXEC_DENY && hole->rule->origin)
			depart(lowering, hole->rule, &carved_out);
	}
	return carved;
}

static void grant(struct lowering *lowering, int fd, bool folder, u32 accesses)
{
	int err = landlock_grant(lowering->result.ruleset, fd, folder, accesses);

	if (err)
		lowering->failure = err;
}

static void add_task(struct lowering *lowering, char *path, u32 accesses)
{
	array_push(&lowering->tasks, (struct task){ path, accesses });
}

static void add_entries(struct lowering *lowering, const char *path, int place, u32 accesses)
{
	int fd = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!listing)
		return;
	while ((entry = readdir(listing)))
		if (entry->d_type != DT_LNK && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			add_task(lowering, format_string("%s/%s", path, entry->d_name), accesses);
	closedir(listing);
}

static void grant_folder(struct lowering *lowering, const char *path, int fd, u32 accesses)
{
	bool listable = match_allowed(match_unhidden(lowering->table, text_of(path))) & READ;
	u32 carved;

	accesses &= allowed_on_entries(lowering, text_of(path));
	carved = weigh_holes(lowering, path, accesses, true);
	grant(lowering, fd, true,
	      (accesses & ~carved) | (listable && accesses & READ ? ACCESS_LISTING : 0));
	if (carved)
		add_entries(lowering, path, fd, carved);
}

/* A grant goes with the inode, so it would also open a hole that is another name for the file. */
static void grant_file(struct lowering *lowering, const char *path, int fd, const struct stat *file,
		       u32 accesses)
{
	array_for_each(hole, &lowering->holes)
		if (hole->file.st_ino == file->st_ino && hole->file.st_dev == file->st_dev &&
		    file->st_nlink > 1)
			accesses &= ~accesses_of(hole->rule);
	grant(lowering, fd, false,
	      accesses & match_allowed(match_unhidden(lowering->table, text_of(path))));
}

/* The policy has named the target of each link that it follows. */
static int open_place(const char *path, struct stat *status)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };
	AUTO_FD int fd = (int)syscall(SYS_openat2, AT_FDCWD, *path ? path : "/", &how, sizeof(how));

	return fd < 0 || fstat(fd, status) ? -1 : move_fd(&fd);
}

static void work_off_tasks(struct lowering *lowering)
{
	while (lowering->tasks.count) {
		struct task task = lowering->tasks.items[--lowering->tasks.count];
		AUTO_FREE char *path = task.path;
		struct stat status;
		AUTO_FD int fd = open_place(path, &status);

		if (fd >= 0 && S_ISDIR(status.st_mode))
			grant_folder(lowering, path, fd, task.accesses);
		else if (fd >= 0)
			grant_file(lowering, path, fd, &status, task.accesses);
	}
}

static void lower_path(struct lowering *lowering, const struct rule *rule, const char *path,
		       bool recursive)
{
	struct stat status;

	if (recursive || (!lstat(path, &status) && !S_ISDIR(status.st_mode)))
		add_task(lowering, copy_string(path), accesses_of(rule));
	else
		depart(lowering, rule, &folder_alone);
}

/* Runtimes cannot start without their own entry, and each process has another. */
static void lower_own_process(struct lowering *lowering, const struct rule *rule)
{
	struct stat status;
	AUTO_FD int proc = open_place("/proc", &status);

	if (rule->kind != RULE_READ || proc < 0) {
		depart(lowering, rule, &not_granted);
		return;
	}
	depart(lowering, rule, &own_process);
	weigh_holes(lowering, "/proc", READ, false);
	grant(lowering, proc, true, READ | ACCESS_LISTING);
}

static void lower_pattern(struct lowering *lowering, const struct rule *rule,
			  const struct pattern *pattern)
{
	SCOPED(strings_free) string_list matches = { 0 };
	const char *rest;
	AUTO_FREE char *prefix = literal_part(pattern->glob, &rest);

	if (is_within(prefix, "/proc/self")) {
		lower_own_process(lowering, rule);
		return;
	}
	if (glob_is_whole_prefix(pattern->glob, pattern->recursive))
		lower_path(lowering, rule, prefix, pattern->recursive);
	else
		depart(lowering, rule, &matches_only);
	/* The table has the last word on each match, so it does not matter that `**` is `*`. */
	glob_find_matches(pattern->glob, &matches);
	array_for_each(match, &matches)
		lower_path(lowering, rule, *match, pattern->recursive);
}

/* What a deny spares may lie in a folder that is left out as a whole. */
static void lower_spared(struct lowering *lowering, const struct pattern *except)
{
	const char *rest;
	AUTO_FREE char *path = literal_part(except->glob, &rest);
	struct stat status;
	struct match match;

	if (*rest || lstat(path, &status))
		return;
	match = (S_ISDIR(status.st_mode) ? match_beneath : match_unhidden)(lowering->table,
									   text_of(path));
	add_task(lowering, MOVE(path), match_allowed(match));
}

static void lower_rule(struct lowering *lowering, const struct rule *rule)
{
	bool on_sockets =
		!(accesses_of(rule) & ~(ACCESS_BIT(ACCESS_CONNECT) | ACCESS_BIT(ACCESS_LISTEN)));

	array_for_each(pattern, &rule->paths) {
		bool abstract = pattern->glob[0] == '@';
		bool governed = !on_sockets || landlock_abi() >= (abstract ? LANDLOCK_ABI_SCOPES
									   : LANDLOCK_ABI_UNIX);

		if (!governed && rule_restricts(rule))
			depart(lowering, rule, &no_sockets);
		if (!governed || rule_restricts(rule) || rule->kind == RULE_LISTEN)
			continue;
		if (abstract)
			depart(lowering, rule, &not_granted);
		else
			lower_pattern(lowering, rule, pattern);
	}
	array_for_each(except, &rule->excepts)
		if (rule_restricts(rule))
			lower_spared(lowering, except);
}

/* Nothing can be made beneath a mount that takes access away. */
static void weigh_excepts(struct lowering *lowering, const struct rule *rule)
{
	if (rule->preset || !rule_restricts(rule) ||
	    !lowering->result.departures[rule - lowering->policy->rules.items].by_mount)
		return;
	array_for_each(except, &rule->excepts) {
		const char *rest;
		AUTO_FREE char *path = literal_part(except->glob, &rest);

		if (*rest || access(path, F_OK))
			depart(lowering, rule, &spares_existing);
	}
}

/* So that /dev/stderr and the like can be opened, unless a rule takes their file away. */
static void grant_streams(struct lowering *lowering)
{
	for (int fd = 0; fd < STREAM_COUNT; fd++) {
		static const u32 modes[] = { READ, WRITE, READ | WRITE, 0 };
		AUTO_FREE char *link = format_string("/proc/self/fd/%d", fd);
		AUTO_FREE char *path = realpath(link, NULL);
		struct match match = match_unhidden(lowering->table, text_of(path));
		u32 accesses = modes[fcntl(fd, F_GETFL) & O_ACCMODE];
		struct stat status;

		for (int access = ACCESS_READ; path && access <= ACCESS_WRITE; access++)
			if (RANK_EFFECT(match.ranks[access]) >= EFFECT_READ_ONLY)
				accesses &= ~ACCESS_BIT(access);
		if (!fstat(fd, &status) && !S_ISDIR(status.st_mode))
			grant(lowering, fd, false, accesses);
	}
}

int lower_policy(const struct policy *policy, const struct table *table, struct lowered *out,
		 struct error *error)
{
	SCOPED(lowering_free) struct lowering lowering = { .policy = policy, .table = table };

	lowering.result.ruleset = landlock_new();
	if (lowering.result.ruleset < 0)
		return fail_system(error, lowering.result.ruleset,
				   "cannot make a Landlock ruleset");
	lowering.result.departures = allocate(policy->rules.count, sizeof(struct departure));
	array_for_each(rule, &policy->rules) {
		if (rule->args.count)
			depart(&lowering, rule, &arguments);
		else if (!rule_is_conditional(rule))
			find_holes(&lowering, rule);
	}
	array_for_each(rule, &policy->rules)
		if (!rule_is_conditional(rule))
			lower_rule(&lowering, rule);
	work_off_tasks(&lowering);
	array_for_each(rule, &policy->rules)
		weigh_excepts(&lowering, rule);
	grant_streams(&lowering);
	if (lowering.failure)
		return fail_system(error, lowering.failure, "cannot add a rule to Landlock");
	*out = lowering.result;
	lowering.result = (struct lowered){ .ruleset = -1 };
	return 0;
}
