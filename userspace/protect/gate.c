// SPDX-License-Identifier: Apache-2.0
#include "protect/gate.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/fanotify.h>
#include <sys/socket.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "host/places.h"

#define ZFS_MAGIC 0x2fc12fc1

/* Returns its parent, or 0. */
static pid_t look_at(pid_t pid, bool *is_warden)
{
	SCOPED(buffer_free) struct buffer status = { 0 };
	AUTO_FREE char *path = format_string("/proc/%d/status", pid);
	const char *parent;

	if (read_file(AT_FDCWD, path, 1 << 16, &status) || !status.size)
		return 0;
	*is_warden |= text_starts_with(buffer_text(&status), text_of("Name:\t" WARDEN_NAME "\n")) &&
		      strstr(status.data, "\nUid:\t0\t");
	parent = strstr(status.data, "\nPPid:\t");
	return parent ? (pid_t)strtol(parent + strlen("\nPPid:\t"), NULL, 10) : 0;
}

/* Two runs in one workspace would otherwise wait for each other, or for the git that they ask. */
static bool works_for_a_warden(pid_t pid)
{
	bool found = false;

	look_at(look_at(pid, &found), &found);
	return found;
}

static bool is_git(pid_t pid)
{
	AUTO_FREE char *link = format_string("/proc/%d/exe", pid);
	AUTO_FREE char *program = path_of_link(link);

	return program && !strcmp(basename(program), "git");
}

/* Only what no other thread changes is looked at here. */
static bool matters(const struct gate *gate, const struct fanotify_event_metadata *event,
		    struct gate_question *question)
{
	AUTO_FREE char *path = NULL;
	struct stat status;
	struct match match;

	if (event->pid == getpid() || fstat(event->fd, &status))
		return false;
	if (status.st_dev == gate->masks) {
		question->mask = status.st_ino;
		return is_git(event->pid);
	}
	path = path_of_descriptor(event->fd);
	if (!path)
		return false;
	*(status.st_nlink ? strchr(path, '\0') : strstr(path, " (deleted)") ?: path) = '\0';
	snprintf(question->path, sizeof(question->path), "%s", path);
	match = match_unhidden(&gate->protection->table, text_of(path));
	return (is_repository_part(path) ||
		RANK_EFFECT(match.ranks[ACCESS_WRITE]) == EFFECT_READ_ONLY) &&
	       !works_for_a_warden(event->pid);
}

static void respond(const struct gate *gate, int fd, bool allow)
{
	struct fanotify_response response = { fd, allow ? FAN_ALLOW : FAN_DENY };

	write_all(gate->group, (struct text){ (char *)&response, sizeof(response) });
	close(fd);
}

/* The warden opens these files itself while it looks, so this thread must never wait for it. */
static void *sort_opens(void *argument)
{
	const struct gate *gate = argument;
	struct fanotify_event_metadata event;

	for (;;) {
		struct gate_question question = { 0 };

		if (read(gate->group, &event, sizeof(event)) != sizeof(event) || event.fd < 0)
			continue;
		question.fd = event.fd;
		if (!matters(gate, &event, &question))
			respond(gate, event.fd, true);
		else if (send(gate->channel[1], &question,
			      offsetof(struct gate_question, path) + strlen(question.path) + 1,
			      MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
			respond(gate, event.fd, !question.mask);
	}
	return NULL;
}

void gate_start(struct gate *gate, const struct protection *protection)
{
	pthread_t thread;

	*gate = (struct gate){ protection, -1, { -1, -1 }, protect_mask_device(protection) };
	gate->group = fanotify_init(FAN_CLASS_CONTENT | FAN_UNLIMITED_QUEUE | FAN_UNLIMITED_MARKS |
					    FAN_CLOEXEC,
				    O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (gate->group < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate->channel) ||
	    pthread_create(&thread, NULL, sort_opens, gate))
		close_fd(&gate->group);
	else if (gate->masks)
		fanotify_mark(gate->group, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, FAN_OPEN_PERM,
			      protection->view.masks, ".");
}

/* The kernel opens each file for the gate, and refuses the caller if root may not, as on FUSE. */
static bool is_local(int dir)
{
	static const long kinds[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
				      TMPFS_MAGIC,	OVERLAYFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
				      ZFS_MAGIC };
	struct statfs filesystem;

	for (size_t i = 0; !fstatfs(dir, &filesystem) && i < COUNT_OF(kinds); i++)
		if (filesystem.f_type == kinds[i])
			return true;
	return false;
}

/* The run's own opens come through its own mounts, and need not wait. */
static void ignore_the_run(const struct gate *gate, const char *path)
{
	SCOPED(view_leave) struct view_visit visit = view_enter(&gate->protection->view);
	AUTO_FD int dir = visit.view ? user_open(path, O_RDONLY | O_DIRECTORY) : -1;
	struct stat status;

	if (dir >= 0 && !fstat(dir, &status) && status.st_dev != gate->masks)
		fanotify_mark(gate->group,
			      FAN_MARK_ADD | FAN_MARK_MOUNT | FAN_MARK_IGNORED_MASK |
				      FAN_MARK_IGNORED_SURV_MODIFY,
			      FAN_OPEN_PERM, dir, NULL);
}

void gate_add(const struct gate *gate, const char *path)
{
	AUTO_FD int dir = gate->group < 0 ? -1 : user_open(path, O_RDONLY | O_DIRECTORY);

	if (dir < 0 || !is_local(dir))
		return;
	ignore_the_run(gate, path);
	fanotify_mark(gate->group, FAN_MARK_ADD, FAN_OPEN_PERM | FAN_EVENT_ON_CHILD, dir, NULL);
}

bool gate_next(const struct gate *gate, struct gate_question *question)
{
	return gate->group >= 0 &&
	       recv(gate->channel[0], question, sizeof(*question), MSG_DONTWAIT) > 0;
}

void gate_answer(const struct gate *gate, const struct gate_question *question, bool allow)
{
	respond(gate, question->fd, allow);
}
