// SPDX-License-Identifier: Apache-2.0
#include "record/join.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#define CAPABILITY_ATTRIBUTE "security.capability"
#define TO_JOIN (CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_SYS_CHROOT))

/* Before each variable's name, since the loader drops some from a program that gains privileges. */
#define VARIABLE_MARK "_"

/* The helper's arguments. The command follows them. */
enum argument {
	ARGUMENT_MOUNTS = 1,
	ARGUMENT_GATE,
	ARGUMENT_INBOX,
	ARGUMENT_BLOCKED,
	ARGUMENT_IGNORES_CHILDREN,
	ARGUMENT_FOLDER,
	ARGUMENT_END
};

static int copy_self(int to)
{
	AUTO_FD int from = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	ssize_t size;

	while ((size = sendfile(to, from, NULL, INT_MAX)) > 0)
		continue;
	return size ? -errno : 0;
}

/* A file cannot be run while it is open for writing, so the descriptor is a second one. */
int join_helper_make(const char *folder)
{
	struct vfs_cap_data wanted = { htole32(VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE),
				       { { .permitted = htole32(TO_JOIN) } } };
	AUTO_FD int file = open(folder, O_TMPFILE | O_EXCL | O_WRONLY | O_CLOEXEC, 0);
	AUTO_FREE char *link = format_string("/proc/self/fd/%d", file);
	int err = file < 0 ? -errno : copy_self(file);
	struct statvfs filesystem;
	int helper;

	if (err)
		return err;
	if (fstatvfs(file, &filesystem) || filesystem.f_flag & (ST_NOSUID | ST_NOEXEC))
		return -EPERM;
	if (fchmod(file, 0555) || fsetxattr(file, CAPABILITY_ATTRIBUTE, &wanted, sizeof(wanted), 0))
		return -errno;
	helper = open(link, O_RDONLY | O_CLOEXEC);
	return helper < 0 ? -errno : helper;
}

void join_helper_revoke(int helper)
{
	if (helper >= 0 && fremovexattr(helper, CAPABILITY_ATTRIBUTE) && errno != ENODATA &&
	    fchmod(helper, 0))
		abort();
}

static void add_descriptor(string_list *arguments, int fd)
{
	fcntl(fd, F_SETFD, 0);
	array_push(arguments, format_string("%d", fd));
}

int join_through_helper(const struct spawn_request *request, const char *folder, int gate)
{
	SCOPED(strings_free) string_list arguments = { 0 };
	SCOPED(strings_free) string_list variables = { 0 };
	u64 blocked;

	memcpy(&blocked, &request->signal_mask, sizeof(blocked));
	array_push(&arguments, copy_string("sworn"));
	add_descriptor(&arguments, request->view->mounts);
	add_descriptor(&arguments, gate);
	add_descriptor(&arguments, request->inbox);
	array_push(&arguments, format_string("%llu", blocked));
	array_push(&arguments, format_string("%d", request->ignores_children));
	array_push(&arguments, copy_string(folder));
	for (char *const *word = request->command; *word; word++)
		array_push(&arguments, copy_string(*word));
	array_push(&arguments, NULL);
	array_for_each(variable, request->environment)
		array_push(&variables, format_string(VARIABLE_MARK "%s", *variable));
	array_push(&variables, NULL);
	fexecve(request->helper, arguments.items, variables.items);
	return -errno;
}

bool is_join_helper(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return getauxval(AT_SECURE) && getuid() &&
	       (syscall(SYS_capget, &header, sets) || sets[0].permitted);
}

static int number_in(const char *argument)
{
	return (int)strtol(argument, NULL, 10);
}

/* Whoever got hold of the copy has chosen the arguments, so nothing else is done with privilege. */
static int join_and_drop(int mounts)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	int err = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || setns(mounts, CLONE_NEWNS) ? -errno : 0;

	if (syscall(SYS_capset, &header, none))
		abort();
	return err;
}

_Noreturn void join_helper_main(int argc, char **argv)
{
	struct spawn_request request = { .output = { -1, -1 }, .helper = -1, .cgroup = -1 };
	u64 blocked;
	int err;

	if (argc <= ARGUMENT_END)
		_exit(EXIT_FAILURE);
	err = join_and_drop(number_in(argv[ARGUMENT_MOUNTS]));
	if (err)
		spawn_give_up(number_in(argv[ARGUMENT_GATE]), -err);
	blocked = strtoull(argv[ARGUMENT_BLOCKED], NULL, 10);
	memcpy(&request.signal_mask, &blocked, sizeof(blocked));
	request.command = argv + ARGUMENT_END;
	request.inbox = number_in(argv[ARGUMENT_INBOX]);
	request.ignores_children = number_in(argv[ARGUMENT_IGNORES_CHILDREN]);
	for (char **variable = environ; *variable; variable++)
		*variable += **variable ? strlen(VARIABLE_MARK) : 0;
	spawn_continue(&request, environ, argv[ARGUMENT_FOLDER], number_in(argv[ARGUMENT_GATE]));
}
