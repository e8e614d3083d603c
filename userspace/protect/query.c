// SPDX-License-Identifier: Apache-2.0
#include "protect/query.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <linux/securebits.h>
#include <openssl/evp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/file.h"
#include "policy/match.h"
#include "policy/repository.h"
#include "protect/access.h"

#define OUTPUT_BYTES_MAX (64 << 20)
#define TIMEOUT_MILLISECONDS 10000
#define FOLDERS_MAX 10
#define NOT_STARTED 127

void checkout_free(struct checkout *checkout)
{
	free(MOVE(checkout->top));
	free(MOVE(checkout->git));
	free(MOVE(checkout->common));
}

static bool may_read(const struct table *table, const char *folder)
{
	AUTO_FREE char *head = folder ? child_path(folder, "HEAD") : NULL;

	return head && rank_allows(match_path(table, text_of(head)).ranks[ACCESS_READ]) &&
	       user_type(head) != S_IFIFO;
}

static char *follow_pointer(const char *folder, const char *name, const char *label,
			    const char *otherwise)
{
	AUTO_FREE char *pointer = repository_pointer(folder, name, label);

	return realpath(pointer ? pointer : otherwise, NULL);
}

bool checkout_find(const struct table *table, const char *folder, struct checkout *out)
{
	AUTO_FREE char *entry = child_path(folder, ".git");

	*out = (struct checkout){ .top = copy_string(folder) };
	while (!user_type(entry) && out->top[1]) {
		AUTO_FREE char *below = MOVE(out->top);

		out->top = parent_path(below);
		free(entry);
		entry = child_path(out->top, ".git");
	}
	out->git = follow_pointer(out->top, ".git", "gitdir: ", entry);
	out->common = out->git ? follow_pointer(out->git, "commondir", "", out->git) : NULL;
	return may_read(table, out->git) && may_read(table, out->common);
}

/* All that the child needs. Other threads may hold libc's locks, so it cannot allocate. */
struct jail {
	const struct user *user;
	const char *folders[FOLDERS_MAX];
	size_t real_from; /* the folders from here on are a run's to change, and so have no links */
	ARRAY(const char *) arguments;
	string_list environment;
	const char *start;
	int input;
	int output;
};

static void jail_free(struct jail *jail)
{
	array_free(&jail->arguments);
	strings_free(&jail->environment);
	close_fd(&jail->input);
	close_fd(&jail->output);
}

static int copy_folder(const char *path, bool real)
{
	struct open_how how = { .flags = O_PATH, .resolve = real ? RESOLVE_NO_SYMLINKS : 0 };
	struct mount_attr limits = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID };
	AUTO_FD int place = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	int tree = open_tree(place, "", OPEN_TREE_CLONE | AT_EMPTY_PATH | AT_RECURSIVE);

	mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &limits, sizeof(limits));
	return tree;
}

/* The current folder is the new root. */
static void place_folder(int tree, const char *path)
{
	char name[PATH_MAX];
	struct stat status;

	for (size_t end = 1; end < sizeof(name) && path[end - 1]; end++) {
		name[end - 1] = '\0';
		if (path[end] == '/')
			mkdir(name, 0755);
		name[end - 1] = path[end];
	}
	if (!fstat(tree, &status) && S_ISDIR(status.st_mode))
		mkdir(path + 1, 0755);
	else
		mknod(path + 1, S_IFREG, 0);
	move_mount(tree, "", AT_FDCWD, path + 1, MOVE_MOUNT_F_EMPTY_PATH);
}

static bool enter_jail(const struct jail *jail)
{
	int trees[FOLDERS_MAX];
	size_t count = 0;

	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		return false;
	for (; count < FOLDERS_MAX && jail->folders[count]; count++)
		trees[count] = copy_folder(jail->folders[count], count >= jail->real_from);
	if (mount("tmpfs", "/proc", "tmpfs", MS_NOSUID, "mode=755") || chdir("/proc"))
		return false;
	for (size_t i = 0; i < count; i++)
		if (trees[i] >= 0)
			place_folder(trees[i], jail->folders[i]);
	return !chroot(".") && !chdir(jail->start);
}

_Noreturn static void be_git(const struct jail *jail)
{
	static const char *const programs[] = { "/usr/bin/git", "/usr/local/bin/git" };
	const struct rlimit size = { OUTPUT_BYTES_MAX, OUTPUT_BYTES_MAX };
	int nothing = open("/dev/null", O_WRONLY);

	umask(022);
	if (dup2(jail->input, STDIN_FILENO) < 0 || dup2(jail->output, STDOUT_FILENO) < 0 ||
	    dup2(nothing, STDERR_FILENO) < 0 || !enter_jail(jail) ||
	    close_range(STDERR_FILENO + 1, ~0U, 0) || setrlimit(RLIMIT_FSIZE, &size) ||
	    setpriority(PRIO_PROCESS, 0, 0) || prctl(PR_SET_SECUREBITS, SECBIT_NOROOT) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || user_become(jail->user) || setsid() < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL))
		_exit(NOT_STARTED);
	for (size_t i = 0; i < COUNT_OF(programs); i++)
		execve(programs[i], (char **)jail->arguments.items, jail->environment.items);
	_exit(NOT_STARTED);
}

static int run_jailed(const struct jail *jail)
{
	int flags = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | CLONE_PIDFD;
	/* A repository can make git wait for ever, and must not get to hold up each question. */
	static bool has_hung;
	AUTO_FD int process = -1;
	struct pollfd ended = { .events = POLLIN };
	pid_t child;
	int status;

	if (has_hung)
		return -ETIMEDOUT;
	child = (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, &process, NULL, NULL);
	if (!child)
		be_git(jail);
	if (child < 0)
		return -errno;
	ended.fd = process;
	has_hung = TEMP_FAILURE_RETRY(poll(&ended, 1, TIMEOUT_MILLISECONDS)) <= 0;
	if (has_hung)
		kill(child, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return -errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : -ETIMEDOUT;
}

static void describe_command(struct jail *jail, const struct checkout *checkout,
			     const struct git_query *query)
{
	static const char *const start[] = { "git", "-c", "core.fsmonitor=false", NULL };
	static const char *const variables[] = { "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
						 "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C" };

	for (const char *const *word = start; *word; word++)
		array_push(&jail->arguments, *word);
	for (const char *const *word = query->arguments; *word; word++)
		array_push(&jail->arguments, *word);
	array_push(&jail->arguments, NULL);
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		array_push(&jail->environment, copy_string(variables[i]));
	array_push(&jail->environment, format_string("GIT_DIR=%s", checkout->git));
	array_push(&jail->environment, format_string("GIT_WORK_TREE=%s", jail->start));
	array_push(&jail->environment, NULL);
}

int git_ask(const struct checkout *checkout, const struct user *user, const struct git_query *query,
	    struct buffer *output)
{
	SCOPED(jail_free)
	struct jail jail = {
		.user = user,
		.folders = { "/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/dev/null",
			     query->needs_files ? checkout->top : checkout->common,
			     checkout->common, checkout->git },
		.real_from = 5,
		.start = query->needs_files ? checkout->top : "/",
		.input = memfd_create("input", MFD_CLOEXEC),
		.output = memfd_create("output", MFD_CLOEXEC),
	};
	int status = write_all(jail.input, query->input);

	describe_command(&jail, checkout, query);
	buffer_add_string(output, "");
	if (!status)
		status = lseek(jail.input, 0, SEEK_SET) ? -errno : run_jailed(&jail);
	if (status < 0 || lseek(jail.output, 0, SEEK_SET))
		return negative(status);
	return read_all(jail.output, OUTPUT_BYTES_MAX, output) ?: status;
}

char *git_blob_id(struct text content, size_t digits)
{
	SCOPED(buffer_free) struct buffer object = { 0 };
	struct buffer hex = { 0 };
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned size = 0;

	buffer_printf(&object, "blob %zu%c", content.size, '\0');
	buffer_add_text(&object, content);
	if (!EVP_Digest(object.data, object.size, digest, &size,
			digits == 40 ? EVP_sha1() : EVP_sha256(), NULL))
		out_of_memory();
	add_hex(&hex, (struct text){ (char *)digest, size });
	return hex.data;
}
