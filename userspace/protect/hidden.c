// SPDX-License-Identifier: Apache-2.0
/* Masks for hidden files. One is empty, or has the bytes that git has for the file in HEAD. */
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "protect/query.h"
#include "protect/state.h"

#define EMPTY_FOLDER "empty folder"

static const char *origin_of(const struct protection *protection, u32 rank)
{
	return protection->origins.items[RANK_RULE(rank) - FIRST_RULE];
}

static bool is_in_preset(const struct protection *protection, u32 rank)
{
	return journal_has(&protection->journal,
			   RECORD("hiding preset", origin_of(protection, rank)));
}

static void add_hidden(struct protection *protection, const char *path, u32 rank)
{
	if (map_find(&protection->masks, text_of(path)))
		add_cover(protection, path, COVER_HIDE, true);
	else
		*(u32 *)map_get(&protection->unmasked, text_of(path), sizeof(rank)) = rank;
}

/*
 * git may track the link, so its target gets the mask. An earlier run may have made the link, so
 * that must be a file of the user's which no other rule is about.
 */
static void hide_target(struct protection *protection, const struct entry *link)
{
	AUTO_FREE char *target = realpath(link->path, NULL);
	AUTO_FREE char *folder = target ? parent_path(target) : NULL;
	u32 rank = link->match.ranks[ACCESS_CONDITION];
	struct stat status;
	struct match match;

	if (!target || user_stat(target, &status) || !S_ISREG(status.st_mode) ||
	    status.st_uid != protection->user->uid)
		return;
	match = match_unhidden(&protection->table, text_of(target));
	if (RANK_EFFECT(match.ranks[ACCESS_WRITE]) >= EFFECT_READ_ONLY && !match_hides(match))
		return;
	journal_add(&protection->journal, RECORD("hidden link", target, link->path));
	add_hidden(protection, target, rank);
	watch_folder(protection, folder, false);
}

/* In a checkout, git would take an empty folder to mean that its files were deleted. */
static bool hide_folder(struct protection *protection, const struct entry *entry)
{
	if (path_within(text_of(entry->path), text_of(protection->workspace)) ||
	    !match_hides(match_beneath(&protection->table, text_of(entry->path))))
		return false;
	add_cover(protection, entry->path, COVER_HIDE, true);
	return true;
}

bool hide_entry(struct protection *protection, const struct entry *entry)
{
	bool had_mask = entry->type != S_IFDIR && entry->type != S_IFLNK &&
			map_find(&protection->masks, text_of(entry->path));
	u32 rank = entry->match.ranks[ACCESS_CONDITION];

	if (!protection->mounts || protection->closing || entry->actor != BY_OUTSIDER)
		return false;
	if (!had_mask &&
	    !(match_hides(entry->match) && rank_allows(entry->match.ranks[ACCESS_READ])))
		return false;
	if (entry->type == S_IFDIR)
		return hide_folder(protection, entry);
	if (entry->type == S_IFLNK)
		hide_target(protection, entry);
	else
		add_hidden(protection, entry->path, rank);
	return false;
}

/* Takes git's next answer off `rest`. Returns whether it is a file's contents. */
static bool next_blob(struct text *rest, struct text *blob)
{
	const char *end = rest->size ? memchr(rest->data, '\n', rest->size) : NULL;
	size_t header = end ? (size_t)(end + 1 - rest->data) : rest->size, size = 0;
	bool found = end && rest->data[0] == '=';
	char *kind = NULL;

	if (found)
		size = strtoull(rest->data + 1, &kind, 10);
	found = found && size < rest->size - header;
	*blob = (struct text){ rest->data + header, size };
	header += found ? size + 1 : 0;
	*rest = (struct text){ rest->data + header, rest->size - header };
	return found && !strncmp(kind, " blob\n", 6);
}

/* Asks for the files as `revision` has them. The empty one stands for the index. */
static void ask_blobs(const struct protection *protection, const struct checkout *checkout,
		      const char *revision, const string_list *paths, struct buffer *answers)
{
	static const char *const arguments[] = { "cat-file", "--batch==%(objectsize) %(objecttype)",
						 NULL };
	SCOPED(buffer_free) struct buffer names = { 0 };

	array_for_each(path, paths)
		buffer_printf(&names, "%s:%s\n", revision,
			      strpbrk(*path, "\r\n") ? "/" : *path + strlen(checkout->top) + 1);
	git_ask(checkout, protection->user,
		&(struct git_query){ arguments, buffer_text(&names), false }, answers);
}

static bool has_content(const char *path, struct text content)
{
	SCOPED(buffer_free) struct buffer real = { 0 };
	struct stat status;

	return !user_read(path, &status, &real) && text_equal(buffer_text(&real), content);
}

/* A file that is as committed holds no secret of this user's, so the presets leave it alone. */
static bool leave_alone(struct protection *protection, const char *path)
{
	if (protection->starting)
		journal_add(&protection->journal, RECORD("as committed", path));
	return journal_has(&protection->journal, RECORD("as committed", path));
}

static void add_mask(struct protection *protection, const char *path, const struct text *committed)
{
	u32 rank = *(u32 *)map_find(&protection->unmasked, text_of(path));
	struct match match = match_unhidden(&protection->table, text_of(path));
	struct mask *mask;

	if (committed && is_in_preset(protection, rank) && has_content(path, *committed) &&
	    leave_alone(protection, path))
		return;
	if (protection->starting && !(match_hides(match) && rank_allows(match.ranks[ACCESS_READ])))
		journal_add(&protection->journal,
			    RECORD("hidden target", path, origin_of(protection, rank)));
	mask = map_get(&protection->masks, text_of(path), sizeof(*mask));
	mask->tracked = committed;
	if (committed)
		buffer_add_text(&mask->content, *committed);
	journal_add(&protection->journal, RECORD("hidden", path, origin_of(protection, rank),
						 committed ? "committed" : "empty"));
	add_cover(protection, path, COVER_HIDE, true);
}

/* The hidden files of one checkout, or those that are in none. */
struct group {
	struct checkout checkout;
	string_list paths;
	bool readable;
};

static void mask_group(struct protection *protection, struct group *group)
{
	SCOPED(buffer_free) struct buffer answers = { 0 };
	struct text rest, blob;

	/* HEAD is asked, and not the index, in which a run can claim that a file is unchanged. */
	if (group->readable)
		ask_blobs(protection, &group->checkout, "HEAD", &group->paths, &answers);
	rest = buffer_text(&answers);
	for (size_t i = 0; i < group->paths.count; i++)
		add_mask(protection, group->paths.items[i], next_blob(&rest, &blob) ? &blob : NULL);
	checkout_free(&group->checkout);
	strings_free(&group->paths);
}

void hide_found(struct protection *protection)
{
	SCOPED(map_free) struct map groups = { 0 };
	struct group *group;
	const u32 *found;

	map_for_each(found, &protection->unmasked) {
		AUTO_FREE char *folder = parent_path(map_key(found).data);
		struct checkout checkout;
		bool readable = checkout_find(&protection->table, folder, &checkout);

		group = map_get(&groups, text_of(checkout.top), sizeof(*group));
		checkout_free(&group->checkout);
		group->checkout = checkout;
		group->readable = readable;
		array_push(&group->paths, copy_string(map_key(found).data));
	}
	map_for_each(group, &groups)
		mask_group(protection, group);
	map_free(&protection->unmasked);
}

static int make_mask(struct protection *protection, struct mask *mask, mode_t mode)
{
	struct stat status;
	int err;

	mask->name = format_string("%zu", ++protection->mask_count);
	err = create_mask(protection, mask->name, S_IFREG | mode | S_IRUSR,
			  buffer_text(&mask->content));
	if (!err && !fstatat(protection->view.masks, mask->name, &status, 0))
		mask->inode = status.st_ino;
	return err;
}

/* With BPF LSM the mount is writable, so that it is the policy that refuses a write, and says so.
 */
int mask_file(struct protection *protection, const char *path)
{
	struct mask *mask = map_find(&protection->masks, text_of(path));
	u64 limits = protection->landlock ? MOUNT_ATTR_RDONLY : 0;
	struct stat status;
	int err = user_stat(path, &status);

	if (!err && S_ISDIR(status.st_mode)) {
		err = create_mask(protection, EMPTY_FOLDER, S_IFDIR | 0755, text_of(NULL));
		return err && err != -EEXIST
			       ? err
			       : view_mask(&protection->view, EMPTY_FOLDER, path, limits);
	}
	if (!err && !mask)
		return -ENOENT;
	if (!err && !mask->name)
		err = make_mask(protection, mask, status.st_mode & 0777);
	return err ? err : view_mask(&protection->view, mask->name, path, limits);
}

static void rewrite_mask(struct protection *protection, struct mask *mask, struct text content)
{
	SCOPED(override_end) bool overriding = override_begin(true);
	AUTO_FD int file =
		openat(protection->view.masks, mask->name, O_WRONLY | O_TRUNC | O_CLOEXEC);

	buffer_clear(&mask->content);
	buffer_add_text(&mask->content, content);
	write_all(file, content);
}

static bool ask_blob(const struct protection *protection, const char *revision, char *path,
		     struct buffer *out)
{
	SCOPED(checkout_free) struct checkout checkout = { 0 };
	SCOPED(buffer_free) struct buffer answer = { 0 };
	AUTO_FREE char *folder = parent_path(path);
	struct text rest, blob;

	if (checkout_find(&protection->table, folder, &checkout))
		ask_blobs(protection, &checkout, revision, &(string_list){ &path, 1, 1 }, &answer);
	rest = buffer_text(&answer);
	if (!next_blob(&rest, &blob))
		return false;
	buffer_add_text(out, blob);
	return true;
}

/* HEAD may have moved since. The mask then follows it, but git has already taken its old size. */
static bool follows_head(struct protection *protection, struct mask *mask)
{
	SCOPED(buffer_free) struct buffer blob = { 0 };

	mask->tracked = ask_blob(protection, "HEAD", (char *)map_key(mask).data, &blob);
	if (mask->tracked && text_equal(buffer_text(&blob), buffer_text(&mask->content)))
		return true;
	if (mask->tracked)
		rewrite_mask(protection, mask, buffer_text(&blob));
	return false;
}

/* Adding the mask would replace that change, which may be nowhere else. */
static bool has_staged_change(const struct protection *protection, const struct mask *mask)
{
	SCOPED(buffer_free) struct buffer blob = { 0 };

	return ask_blob(protection, "", (char *)map_key(mask).data, &blob) &&
	       !text_equal(buffer_text(&blob), buffer_text(&mask->content));
}

bool git_may_read_mask(struct protection *protection, ino_t inode)
{
	struct mask *mask;

	map_for_each(mask, &protection->masks) {
		if (mask->inode != inode)
			continue;
		if (follows_head(protection, mask) && !has_staged_change(protection, mask))
			return true;
		journal_add(&protection->journal, RECORD("kept from git", map_key(mask).data));
	}
	return false;
}
