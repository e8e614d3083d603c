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

/* Gives the copy the real file's bytes, and notes what those were. */
static int fill_copy(struct protection *protection, const char *real, const char *copy)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	AUTO_FREE char *version = NULL;
	AUTO_FREE char *size = NULL;
	AUTO_FD int file = -1;
	struct stat status;
	int err = user_read(real, &status, &content);

	/* `git init` may still be writing it, and its close will bring the warden back here. */
	if (err || !S_ISREG(status.st_mode) || is_being_written(real))
		return err ? err : -EINVAL;
	version = git_blob_id(buffer_text(&content), 64);
	size = format_string("%zu", content.size);
	journal_renew(&protection->journal, RECORD("exclude", real, version, size));
	file = open_copy(copy, O_WRONLY | O_CREAT | O_TRUNC);
	return journal_flush(&protection->journal) ?: write_all(file, buffer_text(&content));
}

static int mount_copy(struct protection *protection, const char *real, const char *copy)
{
	int err = fill_copy(protection, real, copy);
	SCOPED(override_end) bool overriding = override_begin(true);

	return err ? err : view_bind(&protection->view, copy, real, 0);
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

/* What the real file was when the copy was last filled. */
struct original {
	const char *version;
	size_t size;
};

static void find_originals(const struct protection *protection, struct map *out)
{
	journal_for_each(record, &protection->journal, "exclude") {
		struct original *original =
			map_get(out, text_of(record.fields[0]), sizeof(*original));

		*original =
			(struct original){ record.fields[1], strtoul(record.fields[2], NULL, 10) };
	}
}

static bool has_changed(const struct original *original)
{
	AUTO_FREE char *now = version_of(map_key(original).data, 64);

	return strcmp(now, original->version) != 0;
}

static bool starts_as(struct text content, const struct original *original)
{
	AUTO_FREE char *id =
		content.size < original->size
			? NULL
			: git_blob_id((struct text){ content.data, original->size }, 64);

	return id && !strcmp(id, original->version);
}

/* If somebody else has changed the real file too, the lines of both are kept. */
static void write_back(const struct protection *protection, const struct original *original)
{
	SCOPED(buffer_free) struct buffer copied = { 0 };
	SCOPED(buffer_free) struct buffer written = { 0 };
	const char *real = map_key(original).data;
	AUTO_FREE char *copy = copy_path(protection, real);
	AUTO_FD int file = open_copy(copy, O_RDONLY);
	AUTO_FD int target = -1;
	bool extended;
	size_t start;

	if (read_all(file, CONTENT_BYTES_MAX, &copied) || !copied.size)
		return;
	add_unmarked(&written, buffer_text(&copied));
	extended = starts_as(buffer_text(&written), original);
	start = extended ? original->size : 0;
	if (extended && start == written.size)
		return;
	target = user_open_file(
		real, O_WRONLY | (extended || has_changed(original) ? O_APPEND : O_TRUNC));
	write_all(target, (struct text){ written.data + start, written.size - start });
}

/* The run is to see what its user adds to the real file meanwhile. */
static void refresh_copies(struct protection *protection)
{
	SCOPED(map_free) struct map originals = { 0 };
	const struct original *original;

	find_originals(protection, &originals);
	map_for_each(original, &originals) {
		const char *real = map_key(original).data;
		AUTO_FREE char *copy = copy_path(protection, real);

		if (user_type(real) != S_IFREG || !has_changed(original) || is_being_written(real))
			continue;
		write_back(protection, original);
		fill_copy(protection, real, copy);
	}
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
	refresh_copies(protection);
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

void exclude_write_back(struct protection *protection)
{
	SCOPED(map_free) struct map originals = { 0 };
	const struct original *original;

	find_originals(protection, &originals);
	map_for_each(original, &originals) {
		AUTO_FREE char *copy = copy_path(protection, map_key(original).data);

		write_back(protection, original);
		SCOPED(override_end) bool overriding = override_begin(true);
		unlink(copy);
	}
}
