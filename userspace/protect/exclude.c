// SPDX-License-Identifier: Apache-2.0
/*
 * Keeps git from adding the mask of a file that it neither tracks nor ignores. The run sees a copy
 * of .git/info/exclude that names the file too, and what it writes there goes to the real one
 * later.
 */
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "protect/query.h"
#include "protect/state.h"

#define MARK "\n# The next line is for this run only: sworn hides that file.\n"

static bool is_ignored(struct text ignored, const char *name)
{
	struct text item;

	while (text_next_item(&ignored, &item))
		if (text_equal(item, text_of(name)))
			return true;
	return false;
}

static void add_line(struct buffer *lines, const char *name)
{
	buffer_add_string(lines, MARK "/");
	for (; *name; name++) {
		if (strchr("*?[\\ ", *name))
			buffer_add_byte(lines, '\\');
		buffer_add_byte(lines, (char)(*name == '\n' || *name == '\r' ? '?' : *name));
	}
	buffer_add_byte(lines, '\n');
}

static char *copy_path(const struct protection *protection, const char *real)
{
	AUTO_FREE char *id = git_blob_id(text_of(real), 64);

	return format_string("%s/exclude-%s", protection->journal.path, id);
}

static int open_copy(const char *copy, int flags)
{
	SCOPED(override_end) bool overriding = override_begin(true);

	return open(copy, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static int mount_copy(struct protection *protection, const char *real, const char *copy)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	AUTO_FD int file = -1;
	AUTO_FREE char *version = version_of(real, 64);
	struct stat status;
	int err = user_read(real, &status, &content);

	/* `git init` may still be writing it, and its close will bring the warden back here. */
	if (err || !S_ISREG(status.st_mode) || is_being_written(real))
		return err ? err : -EINVAL;
	journal_renew(&protection->journal, RECORD("exclude", real, version));
	file = open_copy(copy, O_WRONLY | O_CREAT | O_TRUNC);
	err = journal_flush(&protection->journal) ?: write_all(file, buffer_text(&content));
	if (!err) {
		SCOPED(override_end) bool overriding = override_begin(true);

		err = view_bind(&protection->view, copy, real, 0);
	}
	return err;
}

/* If this fails, the gate still keeps git from reading the masks. */
static void exclude(struct protection *protection, const struct checkout *checkout,
		    struct text names, struct text ignored)
{
	SCOPED(buffer_free) struct buffer known = { 0 };
	AUTO_FREE char *real = child_path(checkout->common, "info/exclude");
	AUTO_FREE char *copy = copy_path(protection, real);
	AUTO_FD int file = -1;
	struct text name;

	while (text_next_item(&names, &name)) {
		SCOPED(buffer_free) struct buffer line = { 0 };

		if (is_ignored(ignored, name.data))
			continue;
		if (file < 0 && !view_examine(&protection->view, real).is_mount &&
		    mount_copy(protection, real, copy))
			return;
		if (file < 0)
			file = open_copy(copy, O_RDWR | O_APPEND);
		read_all(file, CONTENT_BYTES_MAX, &known);
		add_line(&line, name.data);
		if (!memmem(known.data, known.size, line.data, line.size))
			write_all(file, buffer_text(&line));
	}
}

struct untracked {
	struct checkout checkout;
	struct buffer names; /* each with its NUL */
};

static void exclude_group(struct protection *protection, struct untracked *group, bool ask)
{
	static const char *const arguments[] = { "check-ignore", "--no-index", "--stdin", "-z",
						 NULL };
	SCOPED(buffer_free) struct buffer ignored = { 0 };
	struct git_query query = { arguments, buffer_text(&group->names), .needs_files = true };

	if (ask)
		git_ask(&group->checkout, protection->user, &query, &ignored);
	exclude(protection, &group->checkout, query.input, buffer_text(&ignored));
	checkout_free(&group->checkout);
	buffer_free(&group->names);
}

void exclude_masks(struct protection *protection, bool unless_ignored)
{
	SCOPED(map_free) struct map groups = { 0 };
	struct untracked *group;
	const struct mask *mask;

	protection->excludes_stale = false;
	map_for_each(mask, &protection->masks) {
		SCOPED(checkout_free) struct checkout checkout = { 0 };
		const char *path = map_key(mask).data, *name;
		AUTO_FREE char *folder = parent_path(path);

		if (mask->tracked || !checkout_find(&protection->table, folder, &checkout))
			continue;
		name = path + strlen(checkout.top) + 1;
		group = map_get(&groups, text_of(checkout.top), sizeof(*group));
		buffer_add(&group->names, name, strlen(name) + 1);
		checkout_free(&group->checkout);
		group->checkout = checkout;
		checkout = (struct checkout){ 0 };
	}
	map_for_each(group, &groups)
		exclude_group(protection, group, unless_ignored);
}

static void add_unmarked(struct buffer *out, struct text rest)
{
	const char *mark, *end;

	while ((mark = memmem(rest.data, rest.size, MARK, strlen(MARK))) &&
	       (end = memchr(mark + strlen(MARK), '\n',
			     rest.size - (size_t)(mark - rest.data) - strlen(MARK)))) {
		buffer_add(out, rest.data, (size_t)(mark - rest.data));
		rest = (struct text){ end + 1, rest.size - (size_t)(end + 1 - rest.data) };
	}
	buffer_add_text(out, rest);
}

static void write_back(struct protection *protection, const char *real, const char *before)
{
	SCOPED(buffer_free) struct buffer copied = { 0 };
	SCOPED(buffer_free) struct buffer written = { 0 };
	AUTO_FREE char *copy = copy_path(protection, real);
	AUTO_FREE char *now = version_of(real, 64);
	AUTO_FREE char *id = NULL;
	AUTO_FD int file = open_copy(copy, O_RDONLY);
	AUTO_FD int target = -1;

	if (read_all(file, CONTENT_BYTES_MAX, &copied) || !copied.size)
		return;
	add_unmarked(&written, buffer_text(&copied));
	id = git_blob_id(buffer_text(&written), 64);
	if (!strcmp(id, before))
		return;
	/* If somebody else has changed it too, the lines of both are kept. */
	target = user_open_file(real, O_WRONLY | (strcmp(now, before) != 0 ? O_APPEND : O_TRUNC));
	write_all(target, buffer_text(&written));
}

void exclude_write_back(struct protection *protection)
{
	SCOPED(map_free) struct map newest = { 0 };
	const char **version;

	journal_for_each(record, &protection->journal, "exclude") *
		(const char **)map_get(&newest, text_of(record.fields[0]), sizeof(char *)) =
		record.fields[1];
	map_for_each(version, &newest) {
		AUTO_FREE char *copy = copy_path(protection, map_key(version).data);

		write_back(protection, map_key(version).data, *version);
		SCOPED(override_end) bool overriding = override_begin(true);
		unlink(copy);
	}
}
