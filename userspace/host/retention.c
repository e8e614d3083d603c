// SPDX-License-Identifier: Apache-2.0
#include "host/retention.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "evidence/folder.h"
#include "evidence/store.h"

#define STAT_BLOCK_BYTES 512

struct stored {
	char *id;
	u64 bytes;
	u64 written; /* the latest change to the folder or a file in it */
	bool dangling;
};

struct store {
	char *path;
	ARRAY(struct stored) runs;
	u64 bytes;
};

static void store_free(struct store *store)
{
	array_for_each(run, &store->runs)
		free(run->id);
	array_free(&store->runs);
	free(store->path);
}

static void count_file(struct stored *run, const struct stat *status)
{
	u64 written = (u64)status->st_mtim.tv_sec * SECOND + (u64)status->st_mtim.tv_nsec;

	run->bytes += (u64)status->st_blocks * STAT_BLOCK_BYTES;
	if (status->st_mtim.tv_sec >= 0 && written > run->written)
		run->written = written;
}

static void count_contents(int runs, const char *id, struct stored *run)
{
	AUTO_FD int dir = openat(runs, id, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(listing_free) DIR *listing = dir < 0 ? NULL : listing_open(dir);
	struct stat status;
	const char *name;

	while (listing && (name = listing_next(listing)))
		if (!fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW))
			count_file(run, &status);
}

/* Any other failure, such as a server that is down, says nothing about the folder. */
static bool leads_nowhere(int runs, const char *id)
{
	struct stat status;

	return fstatat(runs, id, &status, AT_NO_AUTOMOUNT) && (errno == ENOENT || errno == ENOTDIR);
}

static void add_entry(struct store *store, int runs, const char *id)
{
	AUTO_FREE char *quarantine = format_string("%s/" QUARANTINE_FOLDER "/%s", state_dir(), id);
	struct stored run = { 0 };
	struct stat status;

	if (!isdigit((u8)*id) || fstatat(runs, id, &status, AT_SYMLINK_NOFOLLOW))
		return;
	if (S_ISDIR(status.st_mode)) {
		count_file(&run, &status);
		count_contents(runs, id, &run);
		count_contents(AT_FDCWD, quarantine, &run);
	} else if (S_ISLNK(status.st_mode) && leads_nowhere(runs, id)) {
		run.dangling = true;
	} else {
		return;
	}
	run.id = copy_string(id);
	store->bytes += run.bytes;
	array_push(&store->runs, run);
}

static int oldest_first(const void *first, const void *second)
{
	const struct stored *a = first;
	const struct stored *b = second;

	if (a->written != b->written)
		return a->written < b->written ? -1 : 1;
	return strcmp(a->id, b->id);
}

static int survey_store(struct store *store, struct error *error)
{
	AUTO(listing_free) DIR *listing = opendir(store->path);
	const char *id;

	if (!listing && errno == ENOENT)
		return 0;
	while (listing && (id = listing_next(listing)))
		add_entry(store, dirfd(listing), id);
	if (errno)
		return fail_system(error, errno, "cannot list %s", store->path);
	if (store->runs.count)
		qsort(store->runs.items, store->runs.count, sizeof(struct stored), oldest_first);
	return 0;
}

static int remove_run(const struct store *store, const char *id, struct error *error)
{
	AUTO_FREE char *path = format_string("%s/%s", store->path, id);
	struct stat status;
	int cause;

	store_remove_quarantine(id);
	store_remove_run(id);
	cause = errno;
	if (lstat(path, &status) && errno == ENOENT)
		return 0;
	return fail_system(error, cause, "cannot remove the old run %s", path);
}

int retention_apply(u64 max_bytes, u64 max_age, bool (*is_live)(const char *id), u64 *removed,
		    struct error *error)
{
	SCOPED(store_free) struct store store = { .path = format_string("%s/runs", state_dir()) };
	u64 now = clock_now(CLOCK_REALTIME);
	int result = max_bytes || max_age ? survey_store(&store, error) : 0;

	*removed = 0;
	if (result)
		return result;
	array_for_each(run, &store.runs) {
		bool too_old = max_age && run->written < now && now - run->written > max_age;
		bool too_much = max_bytes && store.bytes > max_bytes;
		int err;

		if (!(run->dangling || too_old || too_much) || is_live(run->id))
			continue;
		err = remove_run(&store, run->id, error);
		/* Also if it failed: newer runs must not pay for one that is stuck. */
		store.bytes -= run->bytes;
		*removed += !err;
		result = err ? err : result;
	}
	return result;
}
