// SPDX-License-Identifier: Apache-2.0
#include "policy/repository.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/rule.h"

static bool has_type(const char *folder, const char *name, mode_t type)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);
	struct stat status;

	return lstat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

static bool is_git_folder(const char *folder)
{
	return has_type(folder, "HEAD", S_IFREG) && has_type(folder, "objects", S_IFDIR);
}

char *repository_pointer(const char *folder, const char *name, const char *label)
{
	AUTO_FREE char *file = format_string("%s/%s", folder, name);
	SCOPED(buffer_free) struct buffer content = { 0 };
	AUTO_FD int fd = -1;
	char *path;

	if (!has_type(folder, name, S_IFREG))
		return NULL;
	/* It may have become a link or a FIFO since. */
	fd = open(file, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || read_all(fd, PATH_MAX, &content) ||
	    !text_starts_with(buffer_text(&content), text_of(label)))
		return NULL;
	path = content.data + strlen(label);
	path[strcspn(path, "\r\n")] = '\0';
	return *path == '/' ? copy_string(path) : format_string("%s/%s", folder, path);
}

/* Returns the last name, which it cuts off `path`. */
static const char *cut_last_name(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash)
		return "";
	*slash = '\0';
	return slash + 1;
}

/* The `.git` itself is not resolved: as a link, it could borrow another worktree's pointer. */
static bool points_back(const char *worktree, const char *checkout)
{
	AUTO_FREE char *pointer = repository_pointer(worktree, "gitdir", "");
	AUTO_FREE char *real = NULL;

	if (!pointer || strcmp(cut_last_name(pointer), ".git") != 0)
		return false;
	real = realpath(pointer, NULL);
	return real && !strcmp(real, checkout);
}

/* The shared folder is found by position, since the `commondir` file could say anything. */
static void find_worktree(const char *checkout, struct repository *out)
{
	AUTO_FREE char *pointer = repository_pointer(checkout, ".git", "gitdir: ");
	AUTO_FREE char *worktree = pointer ? realpath(pointer, NULL) : NULL;
	AUTO_FREE char *shared = NULL;

	if (!worktree || path_within(text_of(worktree), text_of(checkout)) ||
	    !points_back(worktree, checkout))
		return;
	shared = copy_string(worktree);
	cut_last_name(shared);
	if (strcmp(cut_last_name(shared), "worktrees") != 0 || !*shared || !is_git_folder(shared))
		return;
	out->worktree = MOVE(worktree);
	out->shared = MOVE(shared);
}

static char *git_folder_of(const char *checkout)
{
	SCOPED(repository_free) struct repository linked = { 0 };
	AUTO_FREE char *own = format_string("%s/.git", checkout);

	if (has_type(checkout, ".git", S_IFDIR))
		return is_git_folder(own) ? MOVE(own) : NULL;
	find_worktree(checkout, &linked);
	return MOVE(linked.shared);
}

static bool has_git_entry(const char *folder)
{
	return has_type(folder, ".git", S_IFDIR) || has_type(folder, ".git", S_IFREG);
}

/* The history of a home folder or of /etc holds secrets, and someone else's is not ours to open. */
static bool may_hold_the_project(const char *folder, const struct policy_context *context)
{
	struct stat workspace;
	struct stat status;

	return strrchr(folder, '/') && strcmp(folder, "/etc") != 0 &&
	       !path_within(text_of(context->home), text_of(folder)) &&
	       stat(context->workspace, &workspace) == 0 && stat(folder, &status) == 0 &&
	       status.st_uid == workspace.st_uid;
}

static void find_outer(const struct policy_context *context, struct repository *out)
{
	AUTO_FREE char *folder = copy_string(context->workspace);

	do {
		cut_last_name(folder);
		if (!may_hold_the_project(folder, context))
			break;
		array_push(&out->outer_folders, copy_string(folder));
		out->outer = git_folder_of(folder);
	} while (!has_git_entry(folder));
	if (!out->outer)
		strings_free(&out->outer_folders);
}

void repository_find(const struct policy_context *context, struct repository *out)
{
	*out = (struct repository){ 0 };
	if (has_git_entry(context->workspace))
		find_worktree(context->workspace, out);
	else
		find_outer(context, out);
}

void repository_free(struct repository *repository)
{
	free(MOVE(repository->worktree));
	free(MOVE(repository->shared));
	free(MOVE(repository->outer));
	strings_free(&repository->outer_folders);
}
