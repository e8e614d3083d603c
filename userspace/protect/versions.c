// SPDX-License-Identifier: Apache-2.0
/*
 * Files that a preset keeps read-only, where a change could not be refused. What the run leaves
 * there must be a version that was known: from before the run, from outside it, or from a branch.
 */
#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>

#include "base/escape.h"
#include "protect/query.h"
#include "protect/state.h"

#define SAVED_BYTES_MAX (1 << 20)

static bool is_switchable(const struct protection *protection, const char *path)
{
	return journal_has(&protection->journal, RECORD("switchable", path));
}

bool is_reversible(const struct protection *protection, u32 rank)
{
	AUTO_FREE char *rule = format_string("%u", RANK_RULE(rank));

	return journal_has(&protection->journal, RECORD("reversible", rule));
}

/* A link in place of a folder would bring other files under the protected names. */
bool is_protected(const struct protection *protection, const struct entry *entry)
{
	u32 rank = entry->match.ranks[ACCESS_WRITE];

	if (!(entry->granted & MAY_WRITE) || entry->inherited & (COVER_READ_ONLY | COVER_DENY))
		return false;
	if (RANK_EFFECT(rank) != EFFECT_READ_ONLY)
		return protection->landlock && entry->type == S_IFLNK &&
		       fence_of(protection, entry->path) & FENCE_ANCHORED &&
		       journal_has(&protection->journal, RECORD("guarded folder", entry->path));
	return is_reversible(protection, rank) &&
	       (protection->landlock || is_switchable(protection, entry->path));
}

static char *version_of_content(const struct stat *status, struct text content, size_t digits)
{
	AUTO_FREE char *id = git_blob_id(content, digits);

	return format_string("%s%s", S_ISLNK(status->st_mode) ? "link " : "", id);
}

/* A file's is its id in git. What cannot be read is known by its inode and its time. */
char *version_of(const char *path, size_t digits)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	struct stat status;

	if (user_read(path, &status, &content))
		return status.st_mode ? format_string("inode %lu %ld.%ld", status.st_ino,
						      status.st_ctim.tv_sec, status.st_ctim.tv_nsec)
				      : copy_string("none");
	return version_of_content(&status, buffer_text(&content), digits);
}

static bool is_trusted(const struct protection *protection, const char *path,
		       const struct stat *status, struct text content)
{
	AUTO_FREE char *newer = version_of_content(status, content, 64);
	AUTO_FREE char *older = version_of_content(status, content, 40);

	return journal_has(&protection->journal, RECORD("version", path, newer)) ||
	       journal_has(&protection->journal, RECORD("version", path, older));
}

/* The run may have changed the file again since it was looked at, so this looks for itself. */
static void save(struct protection *protection, const char *path)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	SCOPED(buffer_free) struct buffer hex = { 0 };
	AUTO_FREE char *mode = NULL;
	struct stat status;

	if (user_read(path, &status, &content) || content.size > SAVED_BYTES_MAX ||
	    !is_trusted(protection, path, &status, buffer_text(&content)))
		return;
	mode = format_string("%o", status.st_mode);
	buffer_add_string(&hex, "");
	add_hex(&hex, buffer_text(&content));
	journal_renew(&protection->journal, RECORD("saved", path, mode, hex.data));
}

static void restore(struct protection *protection, const char *path)
{
	struct journal_cursor newest = { 0 };
	unsigned char *bytes;
	long size = 0;
	int err;

	journal_for_each(saved, &protection->journal, "saved")
		if (!strcmp(saved.fields[0], path))
			newest = saved;
	if (!newest.entry)
		return;
	bytes = OPENSSL_hexstr2buf(newest.fields[2], &size);
	err = user_create(path, (mode_t)strtoul(newest.fields[1], NULL, 8),
			  (struct text){ (char *)bytes, bytes ? (size_t)size : 0 });
	OPENSSL_free(bytes);
	/* The run may have put something else there already, which is reported in its turn. */
	if (err && err != -EEXIST)
		note_failure(protection, "restore", path, err);
}

void trust_version(struct protection *protection, const char *path)
{
	AUTO_FREE char *version = version_of(path, 64);

	journal_add(&protection->journal, RECORD("version", path, version));
	save(protection, path);
}

bool has_trusted_version(const struct protection *protection, const char *path)
{
	AUTO_FREE char *newer = version_of(path, 64);
	AUTO_FREE char *older = version_of(path, 40);

	return journal_has(&protection->journal, RECORD("version", path, newer)) ||
	       journal_has(&protection->journal, RECORD("version", path, older));
}

static void defer(struct protection *protection, const char *path)
{
	map_get(&protection->deferred, text_of(path), sizeof(bool));
}

/* What would be kept of a file is not whole until it is closed. The gate holds others off
 * meanwhile. */
void take_back(struct protection *protection, const char *path, const char *kind)
{
	const bool *wanted_now = map_find(&protection->deferred, text_of(path));

	if (!protection->closing && !(wanted_now && *wanted_now) && is_being_written(path)) {
		defer(protection, path);
		return;
	}
	quarantine_file(protection, path, kind);
	restore(protection, path);
}

/* A checkout removes a file, makes it empty and then fills it. None of that may be taken back. */
static bool is_unfinished(const char *path, const struct stat *before)
{
	struct stat now;

	return user_stat(path, &now) || !now.st_size || now.st_ino != before->st_ino ||
	       now.st_size != before->st_size ||
	       memcmp(&now.st_ctim, &before->st_ctim, sizeof(now.st_ctim)) != 0;
}

static void check_file(struct protection *protection, const char *path)
{
	struct stat before;

	user_stat(path, &before);
	if (has_trusted_version(protection, path))
		save(protection, path);
	else if (!protection->closing && S_ISREG(before.st_mode) && is_unfinished(path, &before))
		defer(protection, path);
	else if (before.st_mode && !view_examine(&protection->view, path).is_mount)
		take_back(protection, path, "protected name");
}

/* An empty folder does no harm, and to remove it at once would only make the next step fail. */
static void check_folder(struct protection *protection, const struct entry *entry)
{
	if (entry->actor == BY_OUTSIDER)
		journal_add(&protection->journal, RECORD("known folder", entry->path));
	else if (!journal_has(&protection->journal, RECORD("known folder", entry->path)))
		journal_add(&protection->journal, RECORD("new folder", entry->path));
}

void check_protected(struct protection *protection, const struct entry *entry)
{
	if (entry->type == S_IFDIR)
		check_folder(protection, entry);
	else if (entry->actor == BY_OUTSIDER)
		trust_version(protection, entry->path);
	else
		check_file(protection, entry->path);
}

/* A checkout removes a file before it writes the next version, so this is judged at the end. */
void note_removal(struct protection *protection, const struct entry *entry)
{
	if (!is_switchable(protection, entry->path))
		return;
	if (entry->actor == BY_OUTSIDER)
		journal_add(&protection->journal, RECORD("version", entry->path, "none"));
	else if (entry->actor == BY_RUN)
		journal_add(&protection->journal, RECORD("removed", entry->path));
}

static void settle_switchable(struct protection *protection, const char *path)
{
	if (user_type(path)) {
		inspect(protection, path, BY_UNKNOWN);
	} else if (journal_has(&protection->journal, RECORD("removed", path)) &&
		   !journal_has(&protection->journal, RECORD("version", path, "none"))) {
		user_create_parents(path);
		restore(protection, path);
		journal_add(&protection->journal, RECORD("quarantined", "deletion", path));
	}
}

void settle_protected(struct protection *protection)
{
	SCOPED(strings_free) string_list folders = { 0 };

	journal_for_each(file, &protection->journal, "switchable file")
		settle_switchable(protection, file.fields[0]);
	journal_for_each(folder, &protection->journal, "new folder")
		array_push(&folders, copy_string(folder.fields[0]));
	strings_sort(&folders);
	for (size_t i = folders.count; i-- > 0;)
		if (user_type(folders.items[i]) == S_IFDIR && !user_remove(folders.items[i]))
			journal_add(&protection->journal,
				    RECORD("removed folder", folders.items[i]));
}
