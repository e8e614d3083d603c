// SPDX-License-Identifier: Apache-2.0
/* Keeps what was taken back, as plain files beside the journal, where nothing loads or runs them.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "base/file.h"
#include "protect/query.h"
#include "protect/state.h"

/* Past these, things are still taken back, and not kept. A run must not fill root's disk. */
#define KEPT_FILES_MAX 10000
#define KEPT_BYTES_MAX (256 << 20)

void note_failure(struct protection *protection, const char *what, const char *path, int code)
{
	journal_add(&protection->journal, RECORD("failed", what, path, strerror(-code)));
}

/* Returns a descriptor, and the new file's path in `kept`; or -1 and "". */
static int make_room(struct protection *protection, const char *path, u64 size, char **kept)
{
	SCOPED(override_end) bool overriding = override_begin(true);
	int file = -1;

	*kept = NULL;
	errno = EEXIST;
	while (file < 0 && errno == EEXIST && protection->quarantine_count < KEPT_FILES_MAX &&
	       size <= KEPT_BYTES_MAX - protection->quarantine_bytes) {
		free(*kept);
		*kept = format_string("%s/%llu-%.200s", protection->journal.path,
				      ++protection->quarantine_count, basename(path));
		file = openat(protection->journal.folder, basename(*kept),
			      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	}
	if (file < 0) {
		free(*kept);
		*kept = copy_string("");
		return -1;
	}
	protection->quarantine_bytes += size;
	return file;
}

static char *keep_file(struct protection *protection, const char *path)
{
	SCOPED(buffer_free) struct buffer target = { 0 };
	AUTO_FD int from = user_open_file(path, O_RDONLY);
	AUTO_FD int to = -1;
	struct stat status;
	char *kept;

	if (user_stat(path, &status) || (from < 0 && !S_ISLNK(status.st_mode)))
		return copy_string("");
	to = make_room(protection, path, (u64)status.st_size, &kept);
	if (from >= 0)
		sendfile(to, from, NULL, (size_t)status.st_size);
	else if (!user_read(path, &status, &target))
		dprintf(to, "a symbolic link to %s\n", target.data);
	return kept;
}

void quarantine_file(struct protection *protection, const char *path, const char *kind)
{
	AUTO_FREE char *kept = keep_file(protection, path);
	AUTO_FREE char *inode = NULL;
	struct stat status;
	int err;

	user_stat(path, &status);
	inode = format_string("%lu", status.st_ino);
	journal_add(&protection->journal, RECORD("taken inode", path, inode));
	err = user_remove(path);
	if (err && err != -ENOENT)
		note_failure(protection, "take back", path, err);
	else if (!err || *kept)
		journal_add(&protection->journal, RECORD("quarantined", kind, path, kept));
}

/* git writes the whole file again for each change, so the same setting can come back. */
void quarantine_text(struct protection *protection, const char *path, const char *key,
		     struct text text)
{
	AUTO_FREE char *id = git_blob_id(text, 64);
	AUTO_FREE char *kept = NULL;
	AUTO_FD int file = -1;

	if (!journal_add(&protection->journal, RECORD("setting taken", path, id)))
		return;
	file = make_room(protection, path, text.size, &kept);
	write_all(file, text);
	journal_add(&protection->journal, RECORD("quarantined", "git setting", path, kept, key));
}
