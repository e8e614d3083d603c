// SPDX-License-Identifier: Apache-2.0
#include "protect/namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/statvfs.h>

#include "base/memory.h"
#include "base/scope.h"
#include "host/user.h"
#include "protect/access.h"

#define CLONE_FLAGS (OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_SYMLINK_NOFOLLOW | AT_RECURSIVE)
#define EMPTY_LAYER "empty"

static int take_handle(struct view_handle *handle)
{
	handle->mounts = open("/proc/thread-self/ns/mnt", O_RDONLY | O_CLOEXEC);
	handle->root = open("/", O_PATH | O_CLOEXEC);
	return handle->mounts < 0 || handle->root < 0 ? -errno : 0;
}

int view_join(struct view_handle handle)
{
	if (unshare(CLONE_FS) || setns(handle.mounts, CLONE_NEWNS) || fchdir(handle.root) ||
	    chroot("."))
		return -errno;
	return 0;
}

static struct view_visit remember_folder(const struct mount_view *view)
{
	SCOPED(override_end) bool overriding = override_begin(true);

	return (struct view_visit){ view, open("/proc/thread-self/cwd", O_PATH | O_CLOEXEC) };
}

/* To carry on in the wrong namespace is never safe. */
struct view_visit view_enter(const struct mount_view *view)
{
	struct view_visit visit = { NULL, -1 };

	if (view && view->own.mounts >= 0) {
		visit = remember_folder(view);
		if (view_join(view->own))
			abort();
	}
	return visit;
}

void view_leave(struct view_visit *visit)
{
	SCOPED(override_end) bool overriding = override_begin(visit->view);
	int saved = errno;

	if (visit->view && (view_join(visit->view->host) || (fchdir(visit->folder) && chdir("/"))))
		abort();
	close_fd(&visit->folder);
	errno = saved;
}

static int attach(int tree, const char *path)
{
	AUTO_FD int target = tree < 0 ? tree : user_open(path, O_PATH);

	if (target < 0)
		return target;
	return move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH)
		       ? -errno
		       : 0;
}

/* Returns a mount that is not attached yet. `options` has keys and values, and ends with NULL. */
static int new_filesystem(const char *type, const char *const *options)
{
	AUTO_FD int context = fsopen(type, FSOPEN_CLOEXEC);
	int tree;

	for (; context >= 0 && *options; options += 2)
		if (fsconfig(context, FSCONFIG_SET_STRING, options[0], options[1], 0))
			return -errno;
	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;
	tree = fsmount(context, FSMOUNT_CLOEXEC,
		       MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
	return tree < 0 ? -errno : tree;
}

static int fill_namespace(struct mount_view *view, const char *hideout)
{
	static const char *const options[] = { "mode", "711", "uid", "0", "gid", "0", NULL };
	int err =
		mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ? -errno : take_handle(&view->own);

	if (err)
		return err;
	view->masks = new_filesystem("tmpfs", options);
	return attach(view->masks, hideout);
}

int view_create(struct mount_view *view, const char *hideout)
{
	int err = take_handle(&view->host);
	SCOPED(view_leave) struct view_visit visit = remember_folder(err ? NULL : view);

	if (err)
		return err;
	return unshare(CLONE_NEWNS) ? -errno : fill_namespace(view, hideout);
}

void view_close(struct mount_view *view)
{
	close_fd(&view->masks);
	close_fd(&view->own.root);
	close_fd(&view->own.mounts);
	close_fd(&view->host.root);
	close_fd(&view->host.mounts);
}

/* A copy of a shared mount would pass whatever is mounted on it back to the host. */
static int copy_tree(int dir, const char *name, u64 limits)
{
	struct mount_attr wanted = { .attr_set = limits, .propagation = MS_SLAVE };
	AUTO_FD int tree = dir < 0 ? -1 : open_tree(dir, name, CLONE_FLAGS | AT_EMPTY_PATH);

	if (dir < 0)
		return dir;
	if (tree < 0 ||
	    mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &wanted, sizeof(wanted)))
		return -errno;
	return move_fd(&tree);
}

static int copy_path(const char *path, u64 limits)
{
	AUTO_FD int place = user_open(path, O_PATH);

	return copy_tree(place, "", limits);
}

int view_bind(const struct mount_view *view, const char *source, const char *path, u64 limits)
{
	AUTO_FD int tree = copy_path(source, limits);
	SCOPED(view_leave) struct view_visit visit = view_enter(view);

	return attach(tree, path);
}

int view_mask(const struct mount_view *view, const char *mask, const char *path, u64 limits)
{
	SCOPED(view_leave) struct view_visit visit = view_enter(view);
	AUTO_FD int tree = copy_tree(view->masks, mask, limits);

	return attach(tree, path);
}

int view_pin(const struct mount_view *view, const char *path)
{
	SCOPED(view_leave) struct view_visit visit = view_enter(view);
	AUTO_FD int tree = copy_path(path, 0);

	return attach(tree, path);
}

static int make_empty_layer(const struct mount_view *view)
{
	SCOPED(override_end) bool overriding = override_begin(true);

	return mkdirat(view->masks, EMPTY_LAYER, 0555) && errno != EEXIST ? -errno : 0;
}

/* An overlay without an upper layer needs two lower ones. Descriptors spare escaping their paths.
 */
int view_overlay(const struct mount_view *view, const char *path)
{
	SCOPED(view_leave) struct view_visit visit = view_enter(view);
	AUTO_FD int lower = user_open(path, O_PATH | O_DIRECTORY);
	AUTO_FREE char *layers = format_string(
		"/proc/thread-self/fd/%d:/proc/thread-self/fd/%d/" EMPTY_LAYER, lower, view->masks);
	int err = lower < 0 ? lower : make_empty_layer(view);
	AUTO_FD int tree =
		err ? err : new_filesystem("overlay", (const char *[]){ "lowerdir", layers, NULL });

	return attach(tree, path);
}

static bool is_read_only(int fd)
{
	struct statvfs filesystem;

	return !fstatvfs(fd, &filesystem) && filesystem.f_flag & ST_RDONLY;
}

int view_freeze(const struct mount_view *view)
{
	SCOPED(view_leave) struct view_visit visit = view_enter(view);
	struct mount_attr frozen = { .attr_set = MOUNT_ATTR_RDONLY };
	struct mount_attr thawed = { .attr_clr = MOUNT_ATTR_RDONLY };
	AUTO_FD int proc = open("/proc", O_PATH | O_CLOEXEC);
	AUTO_FD int terminals = open("/dev/pts", O_PATH | O_CLOEXEC);
	int spared[] = { view->masks, is_read_only(proc) ? -1 : proc,
			 is_read_only(terminals) ? -1 : terminals };

	if (mount_setattr(view->own.root, "", AT_EMPTY_PATH | AT_RECURSIVE, &frozen,
			  sizeof(frozen)))
		return -errno;
	for (size_t i = 0; i < COUNT_OF(spared); i++)
		mount_setattr(spared[i], "", AT_EMPTY_PATH, &thawed, sizeof(thawed));
	return 0;
}

static int open_inside(const struct mount_view *view, const char *path)
{
	SCOPED(view_leave) struct view_visit visit = view_enter(view);

	return visit.view ? user_open(path, O_PATH) : -ENOENT;
}

struct view_status view_examine(const struct mount_view *view, const char *path)
{
	AUTO_FD int place = open_inside(view, path);
	struct stat inside, outside, masks;
	struct statx more;

	if (place < 0 || fstat(place, &inside) || fstat(view->masks, &masks) ||
	    statx(place, "", AT_EMPTY_PATH, 0, &more))
		return (struct view_status){ 0 };
	return (struct view_status){
		.is_mount = more.stx_attributes & STATX_ATTR_MOUNT_ROOT,
		.is_mask = inside.st_dev == masks.st_dev,
		.is_hosts = !user_stat(path, &outside) && inside.st_dev == outside.st_dev &&
			    inside.st_ino == outside.st_ino,
		.read_only = is_read_only(place),
	};
}
