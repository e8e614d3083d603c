// SPDX-License-Identifier: Apache-2.0
/* On disk, a record is its size in four bytes and then each field with a NUL. */
#include "protect/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "evidence/folder.h"
#include "evidence/store.h"
#include "types.h"

#define JOURNAL_FILE "journal"
#define JOURNAL_BYTES_MAX (1U << 30)

static void pack(struct buffer *out, const char *const *record)
{
	for (; *record; record++)
		buffer_add(out, *record, strlen(*record) + 1);
}

static void put_last(struct journal *journal, struct text packed)
{
	void *known = map_find(&journal->records, packed);

	if (known)
		map_remove(&journal->records, known);
	map_get(&journal->records, packed, 1);
}

void journal_renew(struct journal *journal, const char *const *record)
{
	SCOPED(buffer_free) struct buffer packed = { 0 };
	u32 size;

	pack(&packed, record);
	put_last(journal, buffer_text(&packed));
	size = (u32)packed.size;
	buffer_add(&journal->unwritten, &size, sizeof(size));
	buffer_add_text(&journal->unwritten, buffer_text(&packed));
}

bool journal_has(const struct journal *journal, const char *const *record)
{
	SCOPED(buffer_free) struct buffer packed = { 0 };

	pack(&packed, record);
	return map_find(&journal->records, buffer_text(&packed));
}

bool journal_add(struct journal *journal, const char *const *record)
{
	if (journal_has(journal, record))
		return false;
	journal_renew(journal, record);
	return true;
}

bool journal_next(const struct journal *journal, const char *kind, struct journal_cursor *cursor)
{
	struct text rest, field;

	do
		cursor->entry =
			cursor->entry ? map_next(cursor->entry) : map_first(&journal->records);
	while (cursor->entry && strcmp(map_key(cursor->entry).data, kind) != 0);
	if (!cursor->entry)
		return false;
	rest = map_key(cursor->entry);
	text_next_item(&rest, &field);
	for (int i = 0; i < RECORD_FIELDS_MAX; i++)
		cursor->fields[i] = text_next_item(&rest, &field) ? field.data : "";
	return true;
}

static char *folder_of(const char *state, const char *run_id)
{
	return format_string("%s/" QUARANTINE_FOLDER "/%s", state, run_id);
}

int journal_create(struct journal *journal, const char *state, const char *run_id, uid_t reader,
		   struct error *error)
{
	AUTO_FREE char *all = folder_of(state, "");
	AUTO_FD int parent = open_public_folder(all, error);
	int err;

	if (parent < 0)
		return parent;
	journal->path = folder_of(state, run_id);
	if (!mkdirat(parent, run_id, 0700))
		journal->folder = openat(parent, run_id, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (journal->folder >= 0)
		journal->file = openat(journal->folder, JOURNAL_FILE,
				       O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	err = journal->file < 0 ? -errno : run_folder_restrict(journal->folder, reader);
	if (!err)
		err = journal_flush(journal);
	return err ? fail_system(error, err, "cannot write in %s", journal->path) : 0;
}

int journal_open(struct journal *journal, const char *state, const char *run_id)
{
	journal->path = folder_of(state, run_id);
	journal->folder = open(journal->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (journal->folder >= 0)
		journal->file =
			openat(journal->folder, JOURNAL_FILE, O_RDWR | O_APPEND | O_CLOEXEC);
	return journal->file < 0 ? -errno : 0;
}

int journal_load(struct journal *journal, bool repair)
{
	SCOPED(buffer_free) struct buffer all = { 0 };
	int err = read_all(journal->file, JOURNAL_BYTES_MAX, &all);
	size_t at = 0;
	u32 size;

	while (!err && all.size - at >= sizeof(size)) {
		memcpy(&size, all.data + at, sizeof(size));
		if (size > all.size - at - sizeof(size))
			break;
		put_last(journal, (struct text){ all.data + at + sizeof(size), size });
		at += sizeof(size) + size;
	}
	if (!err && repair && at < all.size && ftruncate(journal->file, (off_t)at))
		return -errno;
	return err;
}

int journal_flush(struct journal *journal)
{
	off_t end;
	int err;

	if (journal->file < 0 || !journal->unwritten.size)
		return 0;
	end = lseek(journal->file, 0, SEEK_END);
	err = write_all(journal->file, buffer_text(&journal->unwritten));
	if (!err)
		buffer_clear(&journal->unwritten);
	else if (ftruncate(journal->file, end))
		return -errno;
	return err;
}

void journal_remove(struct journal *journal)
{
	if (journal->folder < 0)
		return;
	unlinkat(journal->folder, JOURNAL_FILE, 0);
	rmdir(journal->path);
}

void journal_free(struct journal *journal)
{
	map_free(&journal->records);
	buffer_free(&journal->unwritten);
	free(MOVE(journal->path));
	close_fd(&journal->file);
	close_fd(&journal->folder);
}
