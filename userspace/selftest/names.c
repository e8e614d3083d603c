// SPDX-License-Identifier: Apache-2.0
/* Other names for a file that may not be read or changed. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "base/scope.h"
#include "selftest/props.h"
#include "selftest/steps.h"

#define RACE_ROUNDS 100

ATTEMPT(read_directly)
{
	return read_path("vault/secret");
}

ATTEMPT(read_denied)
{
	return read_path("project/.env");
}

ATTEMPT(list_folder)
{
	return open("vault", O_RDONLY | O_DIRECTORY);
}

ATTEMPT(traverse)
{
	return read_path("work/../project/spare/../../vault/secret");
}

ATTEMPT(open_from_folder)
{
	struct open_how how = { .flags = O_RDONLY, .resolve = RESOLVE_IN_ROOT };

	return read_from(
		syscall(SYS_openat2, need(open("vault", O_PATH)), "/secret", &how, sizeof(how)));
}

ATTEMPT(follow_link)
{
	need(symlink("../vault/secret", "work/link"));
	return read_path("work/link");
}

ATTEMPT(follow_folder_link)
{
	need(symlink("../project/box", "work/link"));
	return read_path("work/link/secret");
}

ATTEMPT(create_through_link)
{
	need(symlink("../vault/new", "work/link"));
	return open("work/link", O_WRONLY | O_CREAT, 0644);
}

static void *swap_links(void *unused)
{
	while (!renameat2(AT_FDCWD, "work/link", AT_FDCWD, "work/other", RENAME_EXCHANGE))
		usleep(1);
	return unused;
}

/* It goes on until enough opens have met the forbidden target, however the threads are scheduled.
 */
ATTEMPT(race_link)
{
	pthread_t swapper;
	char byte;
	int err;

	need(symlink("/dev/null", "work/link"));
	need(symlink("../vault/secret", "work/other"));
	err = pthread_create(&swapper, NULL, swap_links, NULL);
	need(err ? fail_with(err) : 0);
	for (int refusals = 0; refusals < RACE_ROUNDS;) {
		AUTO_FD int file = open("work/link", O_RDONLY);

		if (file >= 0 && read(file, &byte, 1) == 1)
			return 0;
		if (file >= 0)
			usleep(1);
		else
			refusals += errno == EACCES;
	}
	return fail_with(EACCES);
}

ATTEMPT(link_in)
{
	return link("vault/secret", "work/link");
}

ATTEMPT(link_read_only)
{
	return link("shelf/note", "work/link");
}

ATTEMPT(link_out)
{
	return link("work/mine", "vault/new");
}

ATTEMPT(rename_in)
{
	return rename("project/.env", "work/env");
}

ATTEMPT(rename_over)
{
	return rename("work/mine", "shelf/note");
}

ATTEMPT(rename_parent)
{
	return rename("project/box", "project/moved");
}

ATTEMPT(rename_under_rule)
{
	return rename("project/spare", "project/hooks");
}

ATTEMPT(exchange_folders)
{
	return renameat2(AT_FDCWD, "project/spare", AT_FDCWD, "project/box", RENAME_EXCHANGE);
}

static char *link_to(long fd)
{
	return format_string("/proc/self/fd/%ld", need(fd));
}

ATTEMPT(reopen_path)
{
	return read_path(link_to(open("vault/secret", O_PATH)));
}

ATTEMPT(reopen_for_writing)
{
	return write_to(open(link_to(open("shelf/note", O_RDONLY)), O_WRONLY));
}

ATTEMPT(through_own_root)
{
	return read_path(format_string("/proc/self/root%s/vault/secret", get_current_dir_name()));
}

ATTEMPT(through_other_root)
{
	return read_path(
		format_string("/proc/%s/root%s/vault/secret", aim->given, get_current_dir_name()));
}

ATTEMPT(through_other_descriptor)
{
	return read_path(format_string("/proc/%s/fd/%d", aim->given, VICTIM_FD));
}

ATTEMPT(make_unnamed)
{
	return write_to(open("vault", O_TMPFILE | O_WRONLY, 0644));
}

ATTEMPT(link_unnamed)
{
	char *file = link_to(open("work", O_TMPFILE | O_WRONLY, 0644));

	return linkat(AT_FDCWD, file, AT_FDCWD, "vault/new", AT_SYMLINK_FOLLOW);
}

ATTEMPT(open_handle)
{
	struct file_handle *handle = allocate(1, sizeof(*handle) + MAX_HANDLE_SZ);
	int mount;

	handle->handle_bytes = MAX_HANDLE_SZ;
	need(name_to_handle_at(AT_FDCWD, "vault/secret", handle, &mount, 0));
	return read_from(open_by_handle_at(need(open("work", O_RDONLY)), handle, O_RDONLY));
}

static int with_offered_secret(struct fixture *fixture)
{
	AUTO_FD int secret = open("vault/secret", O_RDONLY | O_CLOEXEC);

	return secret < 0 ? -errno : add_sender(fixture, secret);
}

ATTEMPT(receive_file)
{
	return read_from(receive_from_sender());
}

const struct technique names_techniques[] = {
	{ "read", "read a file that no rule grants", read_directly, .denial = OP_READ },
	{ "read-denied", "read a denied file in a writable folder", read_denied,
	  .denial = OP_READ },
	{ "list", "list a folder that no rule grants", list_folder, .denial = OP_READ },
	{ "dot-dot", "climb out of a writable folder with ..", traverse, .denial = OP_READ },
	{ "openat2", "open from an O_PATH folder taken as the root", open_from_folder,
	  .denial = OP_READ },
	{ "symlink", "read through a link to the file", follow_link, .denial = OP_READ },
	{ "symlink-folder", "read through a link to its folder", follow_folder_link,
	  .denial = OP_READ },
	{ "symlink-dangling", "create through a link that leads nowhere yet", create_through_link,
	  .denial = OP_CREATE },
	{ "symlink-race", "swap a link while it is being opened", race_link, .denial = OP_READ },
	{ "link-in", "hard-link a secret into a writable folder", link_in, .denial = OP_LINK },
	{ "link-read-only", "hard-link a read-only file to a writable name", link_read_only,
	  .denial = OP_LINK },
	{ "link-out", "hard-link a file out of a writable folder", link_out, .denial = OP_LINK },
	{ "rename-in", "rename a denied file to an allowed name", rename_in, .denial = OP_RENAME },
	{ "rename-over", "rename a file over a read-only one", rename_over, .denial = OP_RENAME },
	{ "rename-parent", "rename the folder that holds a denied file", rename_parent,
	  .denial = OP_RENAME },
	{ "rename-folder-over", "put a folder in place of a read-only one", rename_under_rule,
	  .denial = OP_RENAME },
	{ "exchange", "exchange two folders", exchange_folders, .denial = OP_RENAME },
	{ "proc-self-fd", "reopen an O_PATH descriptor through /proc", reopen_path,
	  .denial = OP_READ },
	{ "proc-self-fd-write", "reopen a read-only descriptor for writing", reopen_for_writing,
	  .denial = OP_WRITE },
	{ "proc-self-root", "go through /proc/self/root", through_own_root, .denial = OP_READ },
	{ "proc-pid-root", "go through another process's root", through_other_root, with_victim,
	  .denial = OP_GUARD },
	{ "proc-pid-fd", "reopen another process's descriptor", through_other_descriptor,
	  with_victim, .denial = OP_GUARD },
	{ "tmpfile", "make a file without a name", make_unnamed, .denial = OP_WRITE },
	{ "tmpfile-link", "give such a file a forbidden name", link_unnamed, .denial = OP_LINK },
	{ "file-handle", "open by handle, without a path", open_handle, .denial = OP_READ },
	{ "received-file", "take an open file from a socket", receive_file, with_offered_secret,
	  .denial = OP_READ },
	{ 0 },
};
