// SPDX-License-Identifier: Apache-2.0
#include "protect/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/vfs.h>

#include "base/memory.h"
#include "base/scope.h"
#include "host/user.h"
#include "protect/access.h"

/* From Linux 6.5: a handle that only has to tell files apart, which every filesystem can give. */
#define HANDLE_FOR_COMPARING 0x200
#define READ_BYTES 65536

static void add_handle(struct buffer *key, const void *filesystem, const struct file_handle *handle)
{
	buffer_add(key, filesystem, sizeof(fsid_t));
	buffer_add(key, handle, sizeof(*handle) + handle->handle_bytes);
}

static bool find_handle(int dir, struct buffer *key)
{
	AUTO_FREE struct file_handle *handle = allocate(1, sizeof(*handle) + MAX_HANDLE_SZ);
	struct statfs filesystem;
	int mount;

	handle->handle_bytes = MAX_HANDLE_SZ;
	if (fstatfs(dir, &filesystem) ||
	    (name_to_handle_at(dir, "", handle, &mount, AT_EMPTY_PATH | HANDLE_FOR_COMPARING) &&
	     name_to_handle_at(dir, "", handle, &mount, AT_EMPTY_PATH)))
		return false;
	add_handle(key, &filesystem.f_fsid, handle);
	return true;
}

static bool watch_by_handle(struct changes *changes, int dir, bool closely, struct buffer *key)
{
	unsigned events = FAN_CREATE | FAN_MOVED_TO | FAN_CLOSE_WRITE | FAN_ONDIR |
			  FAN_EVENT_ON_CHILD |
			  (closely ? FAN_MODIFY | FAN_DELETE | FAN_MOVED_FROM : 0);

	if (changes->fanotify < 0)
		changes->fanotify =
			fanotify_init(FAN_REPORT_DFID_NAME | FAN_UNLIMITED_QUEUE |
					      FAN_UNLIMITED_MARKS | FAN_NONBLOCK | FAN_CLOEXEC,
				      O_RDONLY);
	return find_handle(dir, key) &&
	       !fanotify_mark(changes->fanotify, FAN_MARK_ADD, events, dir, NULL);
}

static bool watch_by_number(struct changes *changes, int dir, bool closely, struct buffer *key)
{
	AUTO_FREE char *link = format_string("/proc/thread-self/fd/%d", dir);
	int watch;

	if (changes->inotify < 0)
		changes->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	watch = inotify_add_watch(changes->inotify, link,
				  IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_MASK_ADD |
					  (closely ? IN_MODIFY | IN_DELETE | IN_MOVED_FROM : 0));
	buffer_clear(key);
	buffer_add(key, &watch, sizeof(watch));
	return watch >= 0;
}

void changes_watch(struct changes *changes, int dir, const char *path, bool closely)
{
	SCOPED(override_end) bool overriding = override_begin(true);
	SCOPED(buffer_free) struct buffer key = { 0 };
	char **known;

	if (!watch_by_handle(changes, dir, closely, &key) &&
	    !watch_by_number(changes, dir, closely, &key)) {
		changes->incomplete = true;
		return;
	}
	known = map_get(&changes->folders, buffer_text(&key), sizeof(*known));
	free(*known);
	*known = copy_string(path);
}

struct listener {
	struct changes *changes;
	change_handler *handler;
	void *context;
};

static void tell(const struct listener *listener, struct text key, const char *name, pid_t pid)
{
	char **folder = map_find(&listener->changes->folders, key);
	AUTO_FREE char *path = folder ? child_path(*folder, name) : NULL;

	if (strcmp(name, ".") != 0)
		listener->handler(listener->context, path, pid);
}

/* Events are only aligned to four bytes, so their parts are copied out. */
static void take_fanotify(const struct listener *listener, const char *bytes, size_t size)
{
	struct fanotify_event_metadata event;

	for (size_t at = 0; at < size; at += event.event_len) {
		SCOPED(buffer_free) struct buffer key = { 0 };
		const struct fanotify_event_info_fid *folder;
		const struct file_handle *handle;

		memcpy(&event, bytes + at, sizeof(event));
		if (event.event_len == event.metadata_len) {
			listener->handler(listener->context, NULL, NO_PID);
			continue;
		}
		folder = (const void *)(bytes + at + event.metadata_len);
		handle = (const void *)folder->handle;
		add_handle(&key, &folder->fsid, handle);
		tell(listener, buffer_text(&key),
		     (const char *)handle->f_handle + handle->handle_bytes, event.pid);
	}
}

static void take_inotify(const struct listener *listener, const char *bytes, size_t size)
{
	const struct inotify_event *event;

	for (size_t at = 0; at < size; at += sizeof(*event) + event->len) {
		event = (const void *)(bytes + at);
		if (event->mask & IN_Q_OVERFLOW)
			listener->handler(listener->context, NULL, NO_PID);
		else if (event->len)
			tell(listener, (struct text){ (const char *)&event->wd, sizeof(event->wd) },
			     event->name, NO_PID);
	}
}

bool changes_read(struct changes *changes, change_handler *handler, void *context)
{
	const struct listener listener = { changes, handler, context };
	AUTO_FREE char *bytes = reallocate(NULL, READ_BYTES, 1);
	bool any = false;
	ssize_t size;

	size = changes->fanotify < 0 ? 0 : read(changes->fanotify, bytes, READ_BYTES);
	if (size > 0)
		take_fanotify(&listener, bytes, (size_t)size);
	any = size > 0;
	size = changes->inotify < 0 ? 0 : read(changes->inotify, bytes, READ_BYTES);
	if (size > 0)
		take_inotify(&listener, bytes, (size_t)size);
	return any || size > 0;
}

void changes_free(struct changes *changes)
{
	char **path;

	map_for_each(path, &changes->folders)
		free(*path);
	map_free(&changes->folders);
	close_fd(&changes->fanotify);
	close_fd(&changes->inotify);
}
