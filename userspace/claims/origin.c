// SPDX-License-Identifier: Apache-2.0
#include "claims/origin.h"

#include "history/notes.h"

bool run_supplied(struct timeline *timeline, struct text path)
{
	struct tree *tree = &timeline->history->files.tree;
	struct node *node = tree->root;
	struct text name;

	if (!text_starts_with(path, text_of("/")))
		return path.size > 0; /* a memory file */
	while (path_next_name(&path, &name)) {
		struct slot slot = { node, name };

		node = tree_child(tree, slot, NOW, &tree->key);
		if (node != tree_child(tree, slot, AT_START, &tree->key))
			return true;
		if (!node)
			return false;
	}
	return node->doubtful || node->inode->content != CONTENT_SAME;
}

struct text original_path(struct timeline *timeline, struct text path)
{
	struct text copy = json_text(fact(timeline->facts, "task", "fresh_folder"));
	struct buffer *key = &timeline->key;

	if (!copy.size || !path_within(path, copy))
		return path;
	buffer_clear(key);
	buffer_add_text(key, timeline->history->places.workspace);
	buffer_add(key, path.data + copy.size, path.size - copy.size);
	return intern(&timeline->pool, buffer_text(key));
}

static struct text check_key(struct timeline *timeline, u64 check, struct text path)
{
	buffer_clear(&timeline->key);
	buffer_add(&timeline->key, &check, sizeof(check));
	buffer_add_text(&timeline->key, path);
	return buffer_text(&timeline->key);
}

static void note_first(struct map *seqs, struct text key, u64 seq)
{
	u64 *first = map_get(seqs, key, sizeof(*first));

	if (!*first)
		*first = seq;
}

/* What a check does in a fresh copy is gone before the next one starts. */
static void note_in_place(struct timeline *timeline, const struct event *event, struct text path)
{
	if (!text_equal(path, original_path(timeline, path)))
		return;
	note_first(&timeline->check_changes, path, event->seq);
	if (event->op == OP_RENAME &&
	    (event->flags & EVENT_DIRECTORY || event->action == ACTION_EXCHANGE))
		note_first(&timeline->check_moves, path, event->seq);
}

void note_check_change(struct timeline *timeline, const struct event *event)
{
	bool two_names = event->op == OP_RENAME || event->op == OP_LINK;
	struct text path = two_names ? event->to : event->path;

	if (event->op == OP_METADATA || event->flags & (EVENT_PRIVATE | EVENT_SPECIAL))
		return;
	note_in_place(timeline, event, path);
	if (event->op == OP_RENAME)
		note_in_place(timeline, event, event->path);
	if (!event->result &&
	    (event->op == OP_CREATE || two_names || event->flags & EVENT_TRUNCATED))
		note_first(&timeline->check_makes, check_key(timeline, timeline->check, path),
			   event->seq);
}

/* The path less its last name, or nothing. */
static struct text folder_of(struct text path)
{
	size_t name = base_name(path).size;

	return (struct text){ path.data, name < path.size ? path.size - name - 1 : 0 };
}

bool supplied_to(struct timeline *timeline, u64 check, u64 seq, struct text path)
{
	struct text original = original_path(timeline, path);
	const u64 *first;

	for (struct text part = path; check && part.size; part = folder_of(part)) {
		first = map_find(&timeline->check_makes, check_key(timeline, check, part));
		if (first && *first < seq)
			return false;
	}
	for (struct text part = original; check && part.size; part = folder_of(part)) {
		first = map_find(&timeline->check_changes, part);
		if (first && *first < check)
			return true;
	}
	return run_supplied(timeline, original);
}
