// SPDX-License-Identifier: Apache-2.0
/*
 * Landlock grants a folder whole. Where the policy allows less on something in a writable one, a
 * mount takes the difference away.
 */
#include <errno.h>
#include <fcntl.h>

#include "backend/landlock.h"
#include "base/file.h"
#include "evidence/folder.h"
#include "protect/state.h"

/* The kernel's default limit for a namespace is 100,000, and nested sandboxes copy them all. */
#define COVERS_MAX 20000

static u32 allowed_on(const struct protection *protection, const struct entry *entry)
{
	AUTO_FREE char *inner = entry->type == S_IFDIR ? child_path(entry->path, ANY_NAME) : NULL;
	u32 allowed = match_allowed(entry->match);

	return inner ? allowed | match_allowed(match_unhidden(&protection->table, text_of(inner)))
		     : allowed;
}

/* git may switch it, or it leads to a name in `files.except`. The warden checks what is written. */
static bool must_stay_writable(const struct protection *protection, const struct entry *entry)
{
	return journal_has(&protection->journal, RECORD("switchable", entry->path)) ||
	       (entry->type == S_IFDIR &&
		is_reversible(protection, entry->match.ranks[ACCESS_WRITE]) &&
		journal_has(&protection->journal, RECORD("way to except", entry->path)));
}

u32 cover_for(const struct protection *protection, const struct entry *entry)
{
	u32 allowed, missing;

	if (!protection->landlock || !(entry->granted & MAY_WRITE))
		return 0;
	allowed = allowed_on(protection, entry);
	missing = entry->granted & ~allowed;
	if (entry->type == S_IFSOCK && allowed & MAY_CONNECT)
		missing &= ~MAY_READ;
	else if (entry->type == S_IFSOCK && landlock_abi() < LANDLOCK_ABI_UNIX)
		return COVER_DENY;
	if (missing & MAY_READ)
		return entry->type == S_IFLNK ? COVER_READ_ONLY : COVER_DENY;
	if (missing & MAY_WRITE && must_stay_writable(protection, entry))
		missing &= ~MAY_WRITE;
	return (missing & MAY_WRITE ? COVER_READ_ONLY : 0) |
	       (missing & MAY_EXEC ? COVER_NO_EXEC : 0);
}

void add_cover(struct protection *protection, const char *path, u32 cover, bool pins)
{
	if (!protection->mounts || protection->closing)
		return;
	/* Several rules can lead to the same name. */
	if (!journal_add(&protection->journal, RECORD("covered", path)) && protection->starting &&
	    cover != COVER_HIDE)
		return;
	array_push(&protection->pending, (struct pending_cover){ copy_string(path), cover, pins });
}

int create_mask(struct protection *protection, const char *name, mode_t mode, struct text content)
{
	SCOPED(override_end) bool overriding = override_begin(true);
	int masks = protection->view.masks;
	AUTO_FD int file = -1;

	if (S_ISDIR(mode) ? mkdirat(masks, name, 0) : mknodat(masks, name, mode & S_IFMT, 0))
		return -errno;
	if (fchmodat(masks, name, mode & 0777, 0))
		return -errno;
	if (!content.size)
		return 0;
	file = openat(masks, name, O_WRONLY | O_CLOEXEC);
	return file < 0 ? -errno : write_all(file, content);
}

/*
 * A folder that nobody may search will do, unless something in it is allowed, or the run is root's
 * and ignores modes. Then it needs a stand-in for each name.
 */
static bool needs_stand_ins(const struct protection *protection, const char *path)
{
	struct match beneath = match_beneath(&protection->table, text_of(path));

	return !protection->user->uid || RANK_EFFECT(beneath.ranks[ACCESS_READ]) < EFFECT_DENY;
}

/* Not even root can open a device on a mount that forbids them. */
static mode_t stand_in_for(const struct protection *protection, const struct entry *entry)
{
	if (cover_for(protection, entry) != COVER_DENY)
		return entry->type == S_IFDIR ? S_IFDIR : S_IFREG;
	if (entry->type != S_IFDIR)
		return S_IFCHR;
	return S_IFDIR | (needs_stand_ins(protection, entry->path) ? 0111 : 0);
}

static void add_children(const char *path, string_list *paths)
{
	int dir = user_open(path, O_RDONLY | O_DIRECTORY);
	AUTO(listing_free) DIR *listing = dir < 0 ? NULL : fdopendir(dir);
	const char *name;

	while (listing && (name = listing_next(listing)))
		array_push(paths, child_path(path, name));
}

static int make_denial(struct protection *protection, const char *top, const char *mask)
{
	SCOPED(strings_free) string_list paths = { 0 };
	int err = 0;

	array_push(&paths, copy_string(top));
	for (bool first = true; paths.count && !err; first = false) {
		AUTO_FREE char *path = paths.items[--paths.count];
		AUTO_FREE char *name = format_string("%s%s", mask, path + strlen(top));
		struct entry entry = describe_entry(protection, path, BY_OUTSIDER);
		mode_t mode =
			first && entry.type != S_IFDIR ? S_IFCHR : stand_in_for(protection, &entry);

		err = create_mask(protection, name, mode, text_of(NULL));
		if (mode & 0111)
			add_children(path, &paths);
	}
	return err;
}

static int mount_denial(struct protection *protection, const char *path)
{
	AUTO_FREE char *mask = format_string("%zu", ++protection->mask_count);
	int err = make_denial(protection, path, mask);

	return err ? err : view_mask(&protection->view, mask, path, MOUNT_ATTR_RDONLY);
}

/* A mount moves with its folder, which would leave the file uncovered in the next run. */
static int pin_folders(const struct protection *protection, const char *path)
{
	int err = 0;

	for (const char *slash = path; !err && (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *folder = copy_bytes(path, (size_t)(slash - path));
		struct view_status status;

		if (!(roots_grant(protection, folder) & MAY_WRITE) ||
		    !(fence_of(protection, folder) & FENCE_ANCHORED))
			continue;
		status = view_examine(&protection->view, folder);
		if (!status.is_mount && !status.read_only)
			err = view_pin(&protection->view, folder);
	}
	return err;
}

static int apply_cover(struct protection *protection, const struct pending_cover *pending)
{
	struct view_status status = view_examine(&protection->view, pending->path);
	u64 limits = (pending->cover & COVER_READ_ONLY ? MOUNT_ATTR_RDONLY : 0) |
		     (pending->cover & COVER_NO_EXEC ? MOUNT_ATTR_NOEXEC : 0);
	/* A process that is already in a folder would stay beneath a new mount on it. */
	int err = protection->starting && protection->landlock && pending->pins
			  ? pin_folders(protection, pending->path)
			  : 0;

	if (err || (status.is_mount && status.is_mask))
		return err;
	if (pending->cover == COVER_HIDE)
		return mask_file(protection, pending->path);
	if (pending->cover == COVER_DENY)
		return mount_denial(protection, pending->path);
	if (status.is_mount && !protection->starting)
		return 0;
	return view_bind(&protection->view, pending->path, pending->path, limits);
}

/* A name that has gone again needs no cover. */
int apply_covers(struct protection *protection, struct error *error)
{
	int failure = 0;

	if (protection->pending.count > COVERS_MAX)
		failure = fail(error, E2BIG,
			       "the policy singles out %zu files, and a run can have mounts on %d; "
			       "name folders in its place",
			       protection->pending.count, COVERS_MAX);
	array_for_each(pending, &protection->pending) {
		int err = failure && protection->starting ? 0 : apply_cover(protection, pending);

		if (err && err != -ENOENT) {
			note_failure(protection, "cover", pending->path, err);
			failure = fail_system(error, err, "cannot cover %s", pending->path);
		}
		free(pending->path);
	}
	protection->pending.count = 0;
	return failure;
}
