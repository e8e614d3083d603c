// SPDX-License-Identifier: Apache-2.0
#include "record/live.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "backend/backend.h"
#include "base/escape.h"
#include "base/file.h"
#include "evidence/folder.h"

#define LIVE_DIR RUNTIME_DIR "/live"
#define LIVE_BYTES_MAX (64 << 20)

#define AMENDED "amended"
#define NEXT_AMENDED "next"

/* A process's lock, not a descriptor's, so that a child never inherits it. */
static int lock(int fd)
{
	struct flock whole = { .l_type = F_WRLCK };

	return TEMP_FAILURE_RETRY(fcntl(fd, F_SETLKW, &whole)) ? -errno : 0;
}

int live_create(const char *run_id, struct live_file *out, struct error *error)
{
	mkdir(RUNTIME_DIR, 0700);
	mkdir(LIVE_DIR, 0700);
	out->path = format_string(LIVE_DIR "/%s", run_id);
	out->fd = open(out->path, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (out->fd < 0 || lock(out->fd))
		return fail_system(error, errno, "cannot make %s", out->path);
	return 0;
}

int live_add(const struct live_file *file, json_t *facts, struct error *error)
{
	AUTO_FREE char *dump = json_dumps(facts, JSON_COMPACT);
	AUTO_FREE char *line = format_string("%s\n", dump ? dump : "");
	int err = dump ? write_all(file->fd, text_of(line)) : -EINVAL;

	json_decref(facts);
	return err ? fail_system(error, err, "cannot write %s", file->path) : 0;
}

/* Such a name is no run's id. */
char *live_beside(const struct live_file *file, const char *ending)
{
	if (!file || file->fd < 0)
		return NULL;
	return format_string(LIVE_DIR "/.%s.%s", basename(file->path), ending);
}

int live_amend(const struct live_file *file, json_t *facts, struct error *error)
{
	AUTO(json_decref) json_t *owned = facts;
	AUTO_FREE char *next = live_beside(file, NEXT_AMENDED);
	AUTO_FREE char *path = live_beside(file, AMENDED);

	if (json_dump_file(owned, next, JSON_COMPACT) || rename(next, path))
		return fail_system(error, errno, "cannot write %s", path);
	return 0;
}

int live_open(const char *run_id, struct live_file *out, struct error *error)
{
	out->path = format_string(LIVE_DIR "/%s", run_id);
	if (strchr(run_id, '/') || run_id[0] == '.')
		return fail(error, ENOENT, "there is no run %s", run_id);
	out->fd = open(out->path, O_RDWR | O_APPEND | O_CLOEXEC);
	return out->fd < 0 ? fail_system(error, errno, "cannot open %s", out->path) : 0;
}

pid_t live_holder(const struct live_file *file)
{
	struct flock whole = { .l_type = F_WRLCK };

	return fcntl(file->fd, F_GETLK, &whole) || whole.l_type == F_UNLCK ? 0 : whole.l_pid;
}

json_t *live_take(const struct live_file *file)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	AUTO_FREE char *amended = live_beside(file, AMENDED);
	struct stat status;
	json_t *facts;
	char *rest;

	if (lock(file->fd) || fstat(file->fd, &status) || !status.st_nlink ||
	    read_all(file->fd, LIVE_BYTES_MAX, &content))
		return NULL;
	facts = json_object();
	rest = content.data;
	while (rest)
		json_object_update_new(facts, json_loads(strsep(&rest, "\n"), 0, NULL));
	json_object_update_new(facts, json_load_file(amended, 0, NULL));
	return facts;
}

void live_remove(const struct live_file *file)
{
	static const char *const endings[] = { AMENDED, NEXT_AMENDED, LIVE_HANDOVER,
					       LIVE_NEXT_HANDOVER };

	if (file->fd < 0)
		return;
	unlink(file->path);
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		AUTO_FREE char *path = live_beside(file, endings[i]);

		unlink(path);
	}
}

void live_close(struct live_file *file)
{
	close_fd(&file->fd);
	free(MOVE(file->path));
}

bool live_exists(const char *run_id)
{
	AUTO_FREE char *path = format_string(LIVE_DIR "/%s", run_id);

	return !access(path, F_OK);
}

void live_list(string_list *ids)
{
	AUTO(listing_free) DIR *listing = opendir(LIVE_DIR);
	const char *name;

	while (listing && (name = listing_next(listing)))
		if (name[0] != '.')
			array_push(ids, copy_string(name));
}
