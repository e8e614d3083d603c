// SPDX-License-Identifier: Apache-2.0
/* The summary's account of files: every change by name, but for tools' own folders and bulk. */
#include "base/escape.h"
#include "cli/summary_page.h"
#include "history/changes.h"

/* A folder that came or went with more than this in it is told as a count. */
#define FOLDER_NAMES_MAX 12

/* The order in which things are told, and so the last to be crowded out come first. */
enum rank {
	RANK_CONTROL,
	RANK_BY_KIND, /* plus the enum change_kind */
	RANK_TOOLS = RANK_BY_KIND + CHANGE_END,
	RANK_END
};

struct fold {
	size_t counts[CHANGE_END];
	size_t total;
	struct text writer;
	bool other_writers;
	bool committed;
	struct text branch;
	size_t branches;
};

struct entry {
	enum rank rank;
	enum section_name section;
	struct item item;
	char *text;
};

struct account {
	struct page *page;
	ARRAY(struct entry) entries;
	struct map tools;   /* struct fold, by folder */
	struct map objects; /* struct fold, by a word for what they are */
};

static enum section_name section_of(const struct page *page, struct text path)
{
	return within_workspace(&page->history->places, path) ? SECTION_CHANGED : SECTION_OUTSIDE;
}

static void add_entry(struct account *account, enum rank rank, struct text path, struct item item)
{
	array_push(&account->entries, (struct entry){ rank, section_of(account->page, path), item,
						      copy_string(item.text) });
}

static void add_writer(struct buffer *out, const struct page *page, struct text exe)
{
	if (!exe.size)
		return;
	buffer_add_string(out, ", by ");
	add_fitted(out, page, base_name(exe), 24);
}

static void describe(struct buffer *out, const struct page *page, const struct change *change)
{
	if (change->from) {
		add_page_path(out, page, text_of(change->from));
		buffer_add_string(out, " → ");
	}
	add_page_path(out, page, text_of(change->path));
	if (change->type == FILE_DIRECTORY && change->path[1])
		buffer_add_byte(out, '/');
	if (change->type == FILE_SYMLINK)
		buffer_add_string(out, " (symlink)");
	if (change->replaced)
		buffer_add_string(out, " (replacing it)");
	if (change->content != CONTENT_SAME)
		buffer_add_string(out, change->content == CONTENT_CHANGED ? " (and modified)"
									  : " (maybe modified)");
}

static void tell_change(struct account *account, const struct change *change)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	const char *control = change_control_kind(change);

	describe(&text, account->page, change);
	if (control)
		buffer_printf(&text, " (%s)", control);
	if (account->page->full)
		add_writer(&text, account->page, change->touch.exe);
	add_entry(account, control ? RANK_CONTROL : RANK_BY_KIND + change->kind,
		  text_of(change->path),
		  (struct item){ change_word(change), control ? TONE_WARNING : TONE_PLAIN,
				 text.data, 1 });
}

static void fold_change(struct fold *fold, const struct change *change)
{
	fold->total++;
	if (change->type == FILE_DIRECTORY)
		return;
	fold->counts[change->kind]++;
	if (!fold->writer.size)
		fold->writer = change->touch.exe;
	fold->other_writers |= !text_equal(fold->writer, change->touch.exe);
}

/* `rest` is the path from the slash after .git. */
static void note_git_change(struct fold *fold, const struct change *change, const char *rest)
{
	static const char heads[] = "/refs/heads/";

	fold->committed |= !strcmp(rest, "/COMMIT_EDITMSG");
	if (change->kind != CHANGE_DELETED && change->type == FILE_REGULAR &&
	    !strncmp(rest, heads, strlen(heads))) {
		fold->branch = text_of(rest + strlen(heads));
		fold->branches++;
	}
}

static bool fold_into_tool(struct account *account, const struct change *change)
{
	const struct places *places = &account->page->history->places;
	struct text folder = tool_folder(places, change->path);
	struct fold *fold;

	/* Moving a source file into such a folder is as good as deleting it. */
	if (!folder.size || (change->from && !path_within(text_of(change->from), folder)))
		return false;
	if (!change->path[folder.size] &&
	    (change->kind != CHANGE_CREATED || change->type != FILE_DIRECTORY))
		return false;
	/* A project has one of these for each of its folders. */
	if (is_one_of(base_name(folder), "__pycache__") &&
	    section_of(account->page, folder) == SECTION_CHANGED)
		fold = map_get(&account->objects, text_of(".pyc"), sizeof(*fold));
	else
		fold = map_get(&account->tools, folder, sizeof(*fold));
	fold_change(fold, change);
	if (text_equal(base_name(folder), text_of(".git")))
		note_git_change(fold, change, change->path + folder.size);
	return true;
}

static bool fold_object(struct account *account, const struct change *change)
{
	struct text suffix = object_suffix(change->path);
	struct text path = text_of(change->path);

	if (!suffix.size || change->from || change->type != FILE_REGULAR ||
	    section_of(account->page, path) != SECTION_CHANGED)
		return false;
	fold_change(map_get(&account->objects, suffix, sizeof(struct fold)), change);
	return true;
}

static void add_fold_counts(struct buffer *out, const struct page *page, const struct fold *fold)
{
	const char *noun = "file";

	for (int kind = 0; kind < CHANGE_END; kind++) {
		if (!fold->counts[kind])
			continue;
		buffer_add_string(out, noun ? "" : ", ");
		add_count(out, fold->counts[kind], MOVE(noun));
		buffer_printf(out, " %s",
			      kind == CHANGE_MAYBE_MODIFIED ? "maybe modified" : change_name(kind));
	}
	if (noun)
		add_count(out, fold->total, "folder");
	add_writer(out, page, fold->writer);
	if (fold->writer.size && fold->other_writers)
		buffer_add_string(out, " and others");
}

/*
 * Tells a folder that was created or deleted whole, if it is large, and returns how many changes
 * from `first` on that covers. Anything in it that must be seen is still told by name.
 */
static size_t fold_folder(struct account *account, const struct change *first,
			  const struct change *end)
{
	const struct places *places = &account->page->history->places;
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct text path = text_of(first->path);
	const struct change *past = first;
	struct fold fold = { 0 };
	size_t names = 0;

	if (first->type != FILE_DIRECTORY ||
	    (first->kind != CHANGE_CREATED && first->kind != CHANGE_DELETED))
		return 0;
	for (; past < end && path_within(text_of(past->path), path); past++)
		names += names <= FOLDER_NAMES_MAX + 1 && !tool_folder(places, past->path).size;
	if (names <= FOLDER_NAMES_MAX + 1)
		return 0;
	for (const struct change *change = first; change < past; change++) {
		if (change->kind != first->kind || change_control_kind(change))
			tell_change(account, change);
		else
			fold_change(&fold, change);
	}
	describe(&text, account->page, first);
	buffer_add_string(&text, " (");
	add_count(&text, fold.counts[first->kind], "file");
	add_writer(&text, account->page, fold.other_writers ? text_of("") : fold.writer);
	buffer_add_byte(&text, ')');
	add_entry(account, RANK_BY_KIND + first->kind, path,
		  (struct item){ change_word(first), TONE_PLAIN, text.data, fold.total });
	return (size_t)(past - first);
}

static void tell_tool(struct account *account, const struct fold *fold)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_page_path(&text, account->page, map_key(fold));
	buffer_add_string(&text, "/: ");
	if (fold->branches == 1) {
		buffer_add_string(&text, fold->committed ? "commit on " : "moved branch ");
		add_fitted(&text, account->page, fold->branch, 24);
		buffer_add_string(&text, "; ");
	} else if (fold->branches) {
		buffer_printf(&text, "%zu branches moved; ", fold->branches);
	}
	add_fold_counts(&text, account->page, fold);
	add_entry(account, RANK_TOOLS, map_key(fold),
		  (struct item){ "folded", TONE_PLAIN, text.data, fold->total });
}

static void tell_objects(struct account *account, const struct fold *fold)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	buffer_printf(&text, "*%s: ", map_key(fold).data);
	add_fold_counts(&text, account->page, fold);
	add_entry(account, RANK_TOOLS, account->page->history->places.workspace,
		  (struct item){ "folded", TONE_ROUTINE, text.data, fold->total });
}

/* Returns how many changes from `change` on have been dealt with. */
static size_t account_for(struct account *account, const struct change *change,
			  const struct change *end)
{
	size_t folded;

	/* The line on what is kept tells of these. */
	if (!account->page->full &&
	    is_in_private_folder(&account->page->history->protection, text_of(change->path)))
		return 1;
	if (!account->page->full && !change_control_kind(change)) {
		if (fold_into_tool(account, change) || fold_object(account, change))
			return 1;
		folded = fold_folder(account, change, end);
		if (folded)
			return folded;
	}
	tell_change(account, change);
	return 1;
}

static void add_to_page(struct account *account, enum rank rank)
{
	array_for_each(entry, &account->entries) {
		if (entry->rank != rank)
			continue;
		entry->item.text = entry->text;
		if (rank == RANK_TOOLS)
			page_line(account->page, entry->section, entry->item);
		else
			page_item(account->page, entry->section, entry->item);
		free(entry->text);
	}
}

static void tell_unnamed(struct page *page)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_count(&text, page->history->files.unnamed, "change");
	buffer_add_string(&text, " to files whose paths could not be recorded whole");
	page_line(page, SECTION_CHANGED, (struct item){ "unnamed", TONE_WARNING, text.data, 1 });
}

void summarize_changes(struct page *page)
{
	SCOPED(change_list_free) change_list changes = { 0 };
	struct account account = { .page = page };
	const struct fold *fold;

	if (page->history->files.unnamed)
		tell_unnamed(page);
	list_changes(&page->history->files, page->history->places.tmpdir, &changes);
	for (size_t i = 0; i < changes.count;)
		i += account_for(&account, &changes.items[i], changes.items + changes.count);
	map_for_each(fold, &account.tools)
		tell_tool(&account, fold);
	map_for_each(fold, &account.objects)
		tell_objects(&account, fold);
	for (int rank = 0; rank < RANK_END; rank++)
		add_to_page(&account, rank);

	page_if_empty(page, SECTION_CHANGED,
		      changes.count ? "nothing in the workspace" : "nothing");
	array_free(&account.entries);
	map_free(&account.tools);
	map_free(&account.objects);
}
