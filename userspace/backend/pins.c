// SPDX-License-Identifier: Apache-2.0
#include "backend/pins.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define HOST_MOUNT "/sys/fs/bpf"
#define OWN_MOUNT RUNTIME_DIR "/bpf"
#define SETS "/sworn"

int pins_lock(struct error *error)
{
	AUTO_FD int fd = -1;

	if (mkdir(RUNTIME_DIR, 0700) && errno != EEXIST)
		return fail_system(error, errno, "cannot make %s", RUNTIME_DIR);
	fd = open(RUNTIME_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
		return fail_system(error, errno, "cannot lock %s", RUNTIME_DIR);
	return move_fd(&fd);
}

static bool is_bpf_filesystem(const char *path)
{
	struct statfs info;

	return !statfs(path, &info) && (u32)info.f_type == BPF_FS_MAGIC;
}

int pins_root(const char **path, struct error *error)
{
	/* Ours first: the host may have mounted one since a live run began. */
	bool own = is_bpf_filesystem(OWN_MOUNT) || !is_bpf_filesystem(HOST_MOUNT);

	if (own && !is_bpf_filesystem(OWN_MOUNT) &&
	    ((mkdir(OWN_MOUNT, 0700) && errno != EEXIST) ||
	     mount("bpf", OWN_MOUNT, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700")))
		return fail_system(error, errno, "cannot mount a BPF filesystem at %s", OWN_MOUNT);
	*path = own ? OWN_MOUNT SETS : HOST_MOUNT SETS;
	if (mkdir(*path, 0700) && errno != EEXIST)
		return fail_system(error, errno, "cannot make %s", *path);
	return 0;
}

const char *pins_current_root(void)
{
	return is_bpf_filesystem(OWN_MOUNT) ? OWN_MOUNT SETS : HOST_MOUNT SETS;
}

int pins_remove(const char *folder)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;

	if (!listing)
		return errno == ENOENT ? 0 : -errno;
	while ((entry = readdir(listing)))
		if (entry->d_name[0] != '.')
			unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
	return rmdir(folder) ? -errno : 0;
}

/* The mount point stays: to remove it would unpin the runs of every other mount namespace. */
void pins_tidy(void)
{
	if (!is_bpf_filesystem(OWN_MOUNT))
		rmdir(HOST_MOUNT SETS);
	else if (!rmdir(OWN_MOUNT SETS))
		umount2(OWN_MOUNT, MNT_DETACH);
}

int pin_object(int fd, const char *folder, const char *name)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);

	return bpf_obj_pin(fd, path);
}

int open_pinned(const char *folder, const char *name)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);

	return bpf_obj_get(path);
}

bool is_pinned(const char *folder, const char *name)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);

	return !access(path, F_OK);
}
