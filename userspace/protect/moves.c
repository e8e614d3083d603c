// SPDX-License-Identifier: Apache-2.0
/*
 * The kernel renames only within one mount, and a private /tmp is a mount of its own. Programs that
 * write a file there and rename it into place would fail where they worked without sworn. So
 * seccomp shows the warden each rename, and it makes those itself. All others go on to the kernel.
 *
 * It resolves each name once and acts on what it found, so the run gains nothing by changing its
 * memory meanwhile. Whatever it does not do fails with EXDEV, as it would have.
 */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/message.h"
#include "host/places.h"
#include "protect/state.h"

/* From Linux 6.6: the caller and the listener take turns on one processor. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, __u64)
#define WAKE_IN_TURN 1

#define LEAVE_TO_KERNEL 1

struct mover {
	const struct protection *protection;
	const struct kernel_view *kernel;
	string_list shared; /* a copy, since the journal belongs to another thread */
	u32 table;
	int inbox;
};

/* One of a rename's two names. */
struct name {
	char *path; /* as the run sees it */
	char *real;
	int folder; /* outside the run's mounts */
	u64 mount;
};

static void name_free(struct name *name)
{
	free(name->path);
	free(name->real);
	close_fd(&name->folder);
}

static u64 mount_of(int dir, const char *path)
{
	struct statx status = { 0 };

	statx(dir, path, AT_EMPTY_PATH, STATX_MNT_ID, &status);
	return status.stx_mnt_id;
}

bool moves_are_needed(const struct protection *protection)
{
	array_for_each(folder, &protection->private_folders)
		if (mount_of(AT_FDCWD, *folder) == mount_of(AT_FDCWD, protection->workspace))
			return !protection->policy->settings.deny_on_loss;
	return false;
}

/* Returns the name as typed, made absolute; or NULL. */
static char *read_name(pid_t thread, int dir, u64 address)
{
	char typed[PATH_MAX + 1] = "";
	size_t first = PATH_MAX - address % PATH_MAX;
	struct iovec local = { typed, PATH_MAX };
	struct iovec remote[] = { { (void *)address, first },
				  { (void *)(address + first), PATH_MAX - first } };
	AUTO_FREE char *link = NULL;
	AUTO_FREE char *base = NULL;

	if (process_vm_readv(thread, &local, 1, remote, 2, 0) <= 0 || !*typed)
		return NULL;
	if (*typed == '/')
		return copy_string(typed);
	link = dir == AT_FDCWD ? format_string("/proc/%d/cwd", thread)
			       : format_string("/proc/%d/fd/%d", thread, dir);
	base = path_of_link(link);
	return base && *base == '/' ? child_path(base, typed) : NULL;
}

static bool is_same_file(int first, const char *first_path, int second)
{
	struct stat a, b;

	return !fstatat(first, first_path, &a, AT_EMPTY_PATH) && !fstat(second, &b) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* A nested sandbox has other names for things, and a process may have given up the user's rights.
 */
static bool is_plain_caller(const struct mover *mover, pid_t thread)
{
	const struct protection *protection = mover->protection;
	AUTO_FREE char *process = format_string("/proc/%d", thread);
	AUTO_FREE char *root = child_path(process, "root");
	AUTO_FREE char *mounts = child_path(process, "ns/mnt");
	struct stat status;

	return !stat(process, &status) && status.st_uid == protection->user->uid &&
	       is_same_file(AT_FDCWD, root, protection->view.own.root) &&
	       is_same_file(AT_FDCWD, mounts, protection->view.own.mounts);
}

static bool touches_shared(const struct mover *mover, const char *path, bool or_holds)
{
	array_for_each(shared, &mover->shared)
		if (path_within(text_of(path), text_of(*shared)) ||
		    (or_holds && path_within(text_of(*shared), text_of(path))))
			return true;
	return false;
}

static char *real_path(const struct mover *mover, const char *path)
{
	const char *folder = private_folder_of(mover->protection, path);

	return folder && !touches_shared(mover, path, false)
		       ? private_backing(mover->protection->run_id, folder, path)
		       : copy_string(path);
}

static bool is_free_to_change(int folder, const char *name)
{
	struct statvfs filesystem;
	struct statx status = { 0 };

	statx(folder, name, AT_SYMLINK_NOFOLLOW, 0, &status);
	return !fstatvfs(folder, &filesystem) && !(filesystem.f_flag & ST_RDONLY) &&
	       !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static bool resolve(const struct mover *mover, char *typed, struct name *out)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT };
	AUTO_FREE char *parent = NULL;
	AUTO_FREE char *found = NULL;
	AUTO_FREE char *real = NULL;
	AUTO_FD int inside = -1;
	const char *leaf;

	for (char *end = strchr(typed, '\0'); end > typed + 1 && end[-1] == '/';)
		*--end = '\0';
	parent = parent_path(typed);
	leaf = basename(typed);
	inside = (int)syscall(SYS_openat2, mover->protection->view.own.root, parent, &how,
			      sizeof(how));
	found = inside < 0 ? NULL : path_of_descriptor(inside);
	if (!found || !*leaf || !strcmp(leaf, ".") || !strcmp(leaf, "..") ||
	    !is_free_to_change(inside, leaf))
		return false;
	real = real_path(mover, found);
	*out = (struct name){ child_path(found, leaf), child_path(real, leaf),
			      user_open(real, O_PATH | O_DIRECTORY), mount_of(inside, "") };
	return is_same_file(inside, "", out->folder);
}

static bool is_ordinary(const struct table *table, const char *path)
{
	struct match match = match_path(table, text_of(path));

	return rank_allows(match.ranks[ACCESS_WRITE]) && match.state == STATE_DONE &&
	       RANK_EFFECT(match.ranks[ACCESS_EXEC]) < EFFECT_DENY;
}

/* Every name that is moved must be one that the run could have made in its new place. */
static bool may_move(const struct mover *mover, const struct name *from, const struct name *to)
{
	const struct protection *protection = mover->protection;
	char *const top[] = { from->real, NULL };
	FTS *tree = fts_open(top, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	bool allowed = tree && !(fence_of(protection, to->path) & FENCE_ANCHORED);
	const FTSENT *entry;

	while (allowed && (entry = fts_read(tree))) {
		const char *rest = entry->fts_path + strlen(from->real);
		AUTO_FREE char *old = format_string("%s%s", from->path, rest);
		AUTO_FREE char *new = format_string("%s%s", to->path, rest);

		allowed = entry->fts_info != FTS_DNR && entry->fts_info != FTS_ERR &&
			  is_ordinary(&protection->table, old) &&
			  is_ordinary(&protection->table, new);
	}
	if (tree)
		fts_close(tree);
	return allowed;
}

static int move_as_user(const struct mover *mover, char *source, char *target, unsigned flags)
{
	SCOPED(rights_restore) struct rights own = rights_borrow(mover->protection->user);
	SCOPED(name_free) struct name from = { .folder = -1 };
	SCOPED(name_free) struct name to = { .folder = -1 };

	if (!resolve(mover, source, &from) || !resolve(mover, target, &to) ||
	    from.mount == to.mount || !private_folder_of(mover->protection, from.path) ||
	    touches_shared(mover, from.path, true) || !may_move(mover, &from, &to))
		return LEAVE_TO_KERNEL;
	if (!renameat2(from.folder, basename(from.path), to.folder, basename(to.path), flags))
		return 0;
	return errno == EXDEV ? LEAVE_TO_KERNEL : -errno;
}

/* As renameat2() takes them. */
static void read_arguments(const struct seccomp_data *call, u64 out[5])
{
	const u64 plain[] = { (u64)AT_FDCWD, call->args[0], (u64)AT_FDCWD, call->args[1] };
	bool has_folders = call->nr == SYS_renameat || call->nr == SYS_renameat2;

	for (int i = 0; i < 4; i++)
		out[i] = has_folders ? call->args[i] : plain[i];
	out[4] = call->nr == SYS_renameat2 ? (u32)call->args[4] : 0;
}

/* Returns 0, a negative errno, or LEAVE_TO_KERNEL. Only this policy is known here. */
static int stand_in(const struct mover *mover, int listener, const struct seccomp_notif *call)
{
	pid_t thread = (pid_t)call->pid;
	AUTO_FREE char *source = NULL;
	AUTO_FREE char *target = NULL;
	u64 arguments[5];

	read_arguments(&call->data, arguments);
	source = read_name(thread, (int)arguments[0], arguments[1]);
	if (!source || !private_folder_of(mover->protection, source) ||
	    touches_shared(mover, source, false) || arguments[4] & ~(u64)RENAME_NOREPLACE ||
	    mover->kernel->view->shared || mover->kernel->run->table != mover->table)
		return LEAVE_TO_KERNEL;
	target = read_name(thread, (int)arguments[2], arguments[3]);
	if (!target || !is_plain_caller(mover, thread) ||
	    ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id))
		return LEAVE_TO_KERNEL;
	return move_as_user(mover, source, target, (unsigned)arguments[4]);
}

/* The count tells the kernel programs to believe a success that they did not see begin. */
static void answer(const struct mover *mover, int listener, const struct seccomp_notif *call)
{
	struct seccomp_notif_resp response = { .id = call->id };
	int result = stand_in(mover, listener, call);

	if (result == LEAVE_TO_KERNEL)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		response.error = result;
	if (!result)
		__sync_fetch_and_add(&mover->kernel->view->stood_in, 1);
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static void *serve(void *argument)
{
	const struct mover *mover = argument;
	AUTO_FD int listener = receive_descriptor(mover->inbox);
	struct pollfd waiting = { listener, POLLIN, 0 };

	ioctl(listener, SET_LISTENER_FLAGS, WAKE_IN_TURN);
	while (listener >= 0 && poll(&waiting, 1, -1) > 0 && waiting.revents & POLLIN) {
		struct seccomp_notif call = { 0 };

		if (!ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			answer(mover, listener, &call);
	}
	return NULL;
}

int moves_start(const struct protection *protection, const struct kernel_view *kernel, int inbox)
{
	static struct mover mover;
	pthread_t thread;

	mover = (struct mover){ protection, kernel, .table = kernel->run->table, .inbox = inbox };
	journal_for_each(shared, &protection->journal, "shared")
		array_push(&mover.shared, copy_string(shared.fields[0]));
	return -pthread_create(&thread, NULL, serve, &mover);
}
