// SPDX-License-Identifier: Apache-2.0
/*
 * Landlock governs neither a file's metadata nor, before ABI 9, sockets. So without BPF LSM all
 * that the run may not write is mounted read-only, and others' sockets are put out of its reach.
 */
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>

#include "backend/landlock.h"
#include "base/file.h"
#include "protect/state.h"

#define SOCKET_LIST_BYTES_MAX (64 << 20)

/* An overlay does not show what is mounted in its folder, and that is where sessions' sockets are.
 */
static void add_mounts_in(const char *folder, string_list *paths)
{
	FILE *table = setmntent("/proc/thread-self/mounts", "re");
	const struct mntent *mount;

	array_push(paths, copy_string(folder));
	while (table && (mount = getmntent(table)))
		if (!strcmp(mount->mnt_type, "tmpfs") && strcmp(mount->mnt_dir, folder) != 0 &&
		    path_within(text_of(mount->mnt_dir), text_of(folder)))
			array_push(paths, copy_string(mount->mnt_dir));
	if (table)
		endmntent(table);
}

/* A folder that the policy allows whole is mounted again as it is. */
static void overlay_socket_folders(struct protection *protection)
{
	SCOPED(strings_free) string_list folders = { 0 };

	add_mounts_in("/run", &folders);
	if (protection->user->home[1])
		array_push(&folders, copy_string(protection->user->home));
	strings_sort(&folders);
	array_for_each(folder, &folders)
		if (user_type(*folder) == S_IFDIR && !private_folder_of(protection, *folder) &&
		    !roots_grant(protection, *folder))
			view_overlay(&protection->view, *folder);
}

/* The rest are known by the names that they were bound to. */
static void cover_listed_sockets(struct protection *protection)
{
	SCOPED(buffer_free) struct buffer list = { 0 };

	read_file(AT_FDCWD, "/proc/net/unix", SOCKET_LIST_BYTES_MAX, &list);
	for (char *rest = list.data; rest;) {
		const char *name = strstr(strsep(&rest, "\n"), " /");
		AUTO_FREE char *path = name ? realpath(name + 1, NULL) : NULL;

		if (path && user_type(path) == S_IFSOCK &&
		    !rank_allows(
			    match_path(&protection->table, text_of(path)).ranks[ACCESS_CONNECT]) &&
		    view_examine(&protection->view, path).is_hosts)
			add_cover(protection, path, COVER_DENY, false);
	}
}

static int mount_root(struct protection *protection, const char *path, struct error *error)
{
	const struct root *root = map_find(&protection->roots, text_of(path));
	mode_t type = user_type(path);
	bool writable = root->accesses & MAY_WRITE && (type == S_IFDIR || type == S_IFREG);
	struct view_status status;
	int err;

	if (root->private || !root->accesses || !type || type == S_IFLNK)
		return 0;
	status = view_examine(&protection->view, path);
	if (status.is_hosts && !(writable && status.read_only))
		return 0;
	err = view_bind(&protection->view, path, path, writable ? 0 : MOUNT_ATTR_RDONLY);
	return err && err != -ENOENT ? fail_system(error, err, "cannot mount %s for the run", path)
				     : 0;
}

int layout_mount(struct protection *protection, struct error *error)
{
	SCOPED(strings_free) string_list roots = { 0 };
	bool ungoverned_sockets = landlock_abi() < LANDLOCK_ABI_UNIX;
	int err = 0;

	if (ungoverned_sockets)
		overlay_socket_folders(protection);
	roots_sorted(protection, &roots);
	for (size_t i = 0; i < roots.count && !err; i++)
		err = mount_root(protection, roots.items[i], error);
	if (!err && ungoverned_sockets)
		cover_listed_sockets(protection);
	return err;
}
