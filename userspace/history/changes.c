// SPDX-License-Identifier: Apache-2.0
#include "history/changes.h"

#include "base/scope.h"
#include "bounds.h"
#include "history/paths.h"

/* What the walk of the present tree learnt about a node that was there at the start. */
struct fate {
	bool explained;	  /* it still exists, or the change at its old path tells of it */
	size_t rename_at; /* 1 + the index of the change that is waiting for its old path */
};

struct visit {
	const struct node *node;
	struct node *was; /* what had the same path at the start, if known */
	size_t folder_size;
};

struct survey {
	const struct files *files;
	struct text tmpdir;
	struct fate *fates;
	struct buffer path;
	struct buffer key;
	change_list *changes;
};

const char *change_name(enum change_kind kind)
{
	static const char *const names[CHANGE_END] = {
		[CHANGE_DELETED] = "deleted",
		[CHANGE_MODIFIED] = "modified",
		[CHANGE_RENAMED] = "renamed",
		[CHANGE_CREATED] = "created",
		[CHANGE_MAYBE_MODIFIED] = "maybe_modified",
	};

	return names[kind];
}

/* Without the cut, nesting n folders by renames would take n * n bytes to list. */
static char *copy_path(const struct survey *survey, struct change *change)
{
	bool cut = survey->path.size > PATH_BYTES_MAX;

	change->cut |= cut;
	if (!survey->path.size)
		return copy_string("/");
	return copy_bytes(survey->path.data, cut ? PATH_BYTES_MAX : survey->path.size);
}

static void add_change(struct survey *survey, const struct node *node, struct change change)
{
	const struct inode *inode = node->inode;
	bool gone = change.kind == CHANGE_DELETED;

	/* A rename keeps its place in the list, since its old name is filled in later. */
	if (change.kind != CHANGE_RENAMED &&
	    map_find(&survey->files->undone, buffer_text(&survey->path)))
		return;
	change.path = copy_path(survey, &change);
	change.type = inode->type;
	change.touch = gone || node->touch.seq > inode->touch.seq ? node->touch : inode->touch;
	change.cause = node->touch.seq;
	if (!gone && change.kind != CHANGE_RENAMED && inode->written > change.cause)
		change.cause = inode->written;
	if (!change.cause || change.metadata_only)
		change.cause = change.touch.seq;
	if (!gone && !change.cut)
		change.digest = map_find(&survey->files->digests, text_of(change.path));
	if (change.digest && change.digest->seq < change.touch.seq)
		change.digest = NULL;
	array_push(survey->changes, change);
}

/* For a file that is where it was, or has only moved with its folder. */
static void compare_content(struct survey *survey, const struct node *node)
{
	const struct inode *inode = node->inode;
	bool maybe = inode->content == CONTENT_MAYBE || node->doubtful;

	if (inode->content == CONTENT_CHANGED)
		add_change(survey, node, (struct change){ .kind = CHANGE_MODIFIED });
	else if (inode->metadata_changed)
		add_change(survey, node,
			   (struct change){ .kind = CHANGE_MODIFIED, .metadata_only = !maybe });
	else if (maybe)
		add_change(survey, node, (struct change){ .kind = CHANGE_MAYBE_MODIFIED });
}

static bool moved_by_itself(const struct node *node)
{
	return node->at[NOW].parent != node->at[AT_START].parent ||
	       !text_equal(node_name(node, NOW), node_name(node, AT_START));
}

/* A folder that was removed and made again is no change; what it held speaks for itself. */
static bool is_same(const struct node *node, const struct node *was)
{
	return was->inode == node->inode ||
	       (!node->original && was->inode->type == FILE_DIRECTORY &&
		node->inode->type == FILE_DIRECTORY);
}

static void visit_present(struct survey *survey, const struct node *node, const struct node *was)
{
	struct change change = { .kind = was ? CHANGE_MODIFIED : CHANGE_CREATED };

	survey->fates[node->original].explained = true;
	if (was)
		survey->fates[was->original].explained = true;

	if (was ? is_same(node, was) : node->original && !moved_by_itself(node)) {
		compare_content(survey, node);
		return;
	}
	if (node->original) {
		change.kind = CHANGE_RENAMED;
		change.content = node->inode->content;
		change.replaced = was != NULL;
		survey->fates[node->original].rename_at = survey->changes->count + 1;
	} else if (node->doubtful) {
		change.kind = CHANGE_MAYBE_MODIFIED;
	}
	add_change(survey, node, change);
}

static void visit_original(struct survey *survey, const struct node *node)
{
	const struct fate *fate = &survey->fates[node->original];

	if (fate->rename_at) {
		struct change *change = &survey->changes->items[fate->rename_at - 1];

		change->from = copy_path(survey, change);
	} else if (!fate->explained && !path_within(buffer_text(&survey->path), survey->tmpdir)) {
		add_change(survey, node, (struct change){ .kind = CHANGE_DELETED });
	}
}

static void walk(struct survey *survey, enum when when)
{
	const struct tree *tree = &survey->files->tree;
	ARRAY(struct visit) stack = { 0 };

	array_push(&stack, (struct visit){ tree->root, tree->root, 0 });
	while (stack.count) {
		struct visit visit = stack.items[--stack.count];
		const struct node *child = visit.node->at[when].child;

		survey->path.size = visit.folder_size;
		if (visit.node != tree->root) {
			buffer_add_byte(&survey->path, '/');
			buffer_add_text(&survey->path, node_name(visit.node, when));
		}
		if (when == AT_START)
			visit_original(survey, visit.node);
		else if (path_within(buffer_text(&survey->path), survey->tmpdir))
			continue;
		else
			visit_present(survey, visit.node, visit.was);

		for (; child; child = child->at[when].next) {
			struct slot slot = { visit.was, node_name(child, when) };
			struct node *was = tree_child(tree, slot, AT_START, &survey->key);

			array_push(&stack, (struct visit){ child, was, survey->path.size });
		}
	}
	array_free(&stack);
}

/* The slash sorts first, which keeps all that is in a folder together. */
static int rank(char byte)
{
	return byte == '/' ? 1 : byte ? (u8)byte + 1 : 0;
}

static int compare_paths(const void *left, const void *right)
{
	const char *a = ((const struct change *)left)->path;
	const char *b = ((const struct change *)right)->path;

	while (*a && *a == *b) {
		a++;
		b++;
	}
	return rank(*a) - rank(*b);
}

void list_changes(const struct files *files, struct text tmpdir, change_list *out)
{
	struct survey survey = { .files = files, .tmpdir = tmpdir, .changes = out };

	survey.fates = allocate(files->tree.originals + 1, sizeof(*survey.fates));
	walk(&survey, NOW);
	walk(&survey, AT_START);
	if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), compare_paths);
	free(survey.fates);
	buffer_free(&survey.path);
	buffer_free(&survey.key);
}

void change_list_free(change_list *list)
{
	array_for_each(change, list) {
		free(change->path);
		free(change->from);
	}
	array_free(list);
}

const char *change_control_kind(const struct change *change)
{
	const char *kind = control_file_kind(change->path);

	return !kind && change->from ? control_file_kind(change->from) : kind;
}

const char *change_word(const struct change *change)
{
	if (change->kind == CHANGE_MAYBE_MODIFIED)
		return "modified?";
	return change->metadata_only ? "metadata" : change_name(change->kind);
}
