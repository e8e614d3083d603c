// SPDX-License-Identifier: Apache-2.0
#include "history/files.h"

#include <stdint.h>

#include "history/tally.h"

void files_init(struct files *files)
{
	*files = (struct files){ 0 };
	tree_init(&files->tree);
}

void files_free(struct files *files)
{
	open_files_free(&files->open);
	tree_free(&files->tree);
	map_free(&files->digests);
	map_free(&files->programs);
	map_free(&files->undone);
	buffer_free(&files->key);
}

static struct touch touch_of(struct files *files, const struct event *event)
{
	return (struct touch){ event->seq, intern(&files->programs, event->actor.exe) };
}

static enum file_type type_of(const struct event *event)
{
	if (event->flags & EVENT_DIRECTORY)
		return FILE_DIRECTORY;
	if (event->action == ACTION_SYMLINK)
		return FILE_SYMLINK;
	return event->action == ACTION_MKNOD ? FILE_SPECIAL : FILE_REGULAR;
}

/* Calls on a descriptor still carry its path, and must not be taken for a file there. */
static bool is_nameless(struct files *files, struct text path)
{
	return open_files_have_nameless(&files->open, path) && !tree_find(&files->tree, path);
}

/* The node in a slot that the event shows to be taken, whatever the tree had thought. */
static struct node *existing(struct files *files, struct slot slot, const struct event *event)
{
	struct node *node = tree_discover(&files->tree, slot);

	if (!node) {
		node = tree_create(&files->tree, slot, inode_new(type_of(event)));
		node->touch = touch_of(files, event);
	}
	if (event->flags & EVENT_DIRECTORY)
		node->inode->type = FILE_DIRECTORY;
	return node;
}

static struct node *existing_at_path(struct files *files, const struct event *event)
{
	return existing(files, tree_slot(&files->tree, event->path), event);
}

static void change_content(struct files *files, struct inode *inode, enum content content,
			   const struct event *event)
{
	if (content > inode->content)
		inode->content = content;
	if (content != CONTENT_SAME)
		inode->written = event->seq;
	inode->touch = touch_of(files, event);
}

static void doubt(struct files *files, struct node *node, const struct event *event)
{
	node->doubtful = true;
	node->touch = touch_of(files, event);
}

static void add_tmpfile(struct files *files, const struct event *event)
{
	struct inode *inode = inode_new(FILE_REGULAR);

	inode->references++;
	open_files_hold(&files->open, event, inode);
	open_files_mark_nameless(&files->open, inode, event->path);
	inode_release(inode);
}

static void add_write(struct files *files, const struct event *event)
{
	bool emptied = event->action == ACTION_TRUNCATE || (event->flags & EVENT_TRUNCATED);
	struct node *node;

	if (event->action == ACTION_TMPFILE) {
		add_tmpfile(files, event);
		return;
	}
	if (is_nameless(files, event->path))
		return;
	node = existing_at_path(files, event);
	change_content(files, node->inode,
		       emptied && !event->result ? CONTENT_CHANGED : CONTENT_MAYBE, event);
	if (!event->result && !node->original)
		node->doubtful = false;
	if (event->action != ACTION_TRUNCATE)
		open_files_hold(&files->open, event, node->inode);
}

static void add_close(struct files *files, const struct event *event)
{
	struct open_file *open = open_files_find(&files->open, event);
	bool modified = event->flags & EVENT_MODIFIED;
	struct node *node;

	if (open) {
		if (modified && !open->mixed)
			change_content(files, open->inode, CONTENT_CHANGED, event);
		open_files_let_go(&files->open, open);
		return;
	}
	/* The open came before the run, or was lost. */
	if (!modified || is_nameless(files, event->path))
		return;
	node = tree_discover(&files->tree, tree_slot(&files->tree, event->path));
	if (node)
		change_content(files, node->inode, CONTENT_CHANGED, event);
}

static void add_metadata(struct files *files, const struct event *event)
{
	struct node *node;

	if (is_nameless(files, event->path))
		return;
	/* A descriptor outlives a delete, so this is no sign that the name is back. */
	node = tree_discover(&files->tree, tree_slot(&files->tree, event->path));
	if (!node)
		return;
	if (event->flags & EVENT_DIRECTORY)
		node->inode->type = FILE_DIRECTORY;
	node->inode->metadata_changed |= !event->result;
	change_content(files, node->inode, event->result ? CONTENT_MAYBE : CONTENT_SAME, event);
}

/* Gives `path` to `shared`, or to a new file if that is NULL. */
static void add_name(struct files *files, struct text path, struct inode *shared,
		     const struct event *event)
{
	struct slot slot = tree_slot(&files->tree, path);
	struct node *node;

	if (!slot.folder)
		return;
	node = tree_create(&files->tree, slot, shared ? shared : inode_new(type_of(event)));
	node->touch = touch_of(files, event);
	node->doubtful = event->result != 0;
}

static void add_link(struct files *files, const struct event *event)
{
	struct inode *shared = NULL;

	if (!is_nameless(files, event->path))
		shared = existing_at_path(files, event)->inode;
	add_name(files, event->to, shared, event);
}

static void remove_name(struct files *files, struct node *node, struct text path,
			const struct event *event)
{
	open_files_mark_nameless(&files->open, node->inode, path);
	node->touch = touch_of(files, event);
	tree_remove(&files->tree, node);
}

static void add_delete(struct files *files, struct text path, const struct event *event)
{
	struct slot slot = tree_slot(&files->tree, path);
	struct node *node;

	if (!slot.folder)
		return;
	node = existing(files, slot, event);
	if (event->result)
		doubt(files, node, event);
	else
		remove_name(files, node, path, event);
}

static struct node *rename_target(struct files *files, struct slot to, const struct event *event)
{
	struct event plain = *event;

	if (event->action != ACTION_EXCHANGE && !(event->flags & EVENT_REPLACED))
		return tree_child(&files->tree, to, NOW, &files->key);
	/* The two sides of an exchange need not be of one type. */
	if (event->action == ACTION_EXCHANGE)
		plain.flags &= ~EVENT_DIRECTORY;
	return existing(files, to, &plain);
}

static void add_rename(struct files *files, const struct event *event)
{
	struct node *node = existing_at_path(files, event);
	struct slot to = tree_slot(&files->tree, event->to);
	struct node *target;

	/* The kernel refuses these, so only a call in doubt or a forged log has them. */
	if (!to.folder || node_within(to.folder, node))
		return;
	target = rename_target(files, to, event);
	if (target && (target->inode == node->inode || node_within(node, target)))
		return;

	if (event->result) {
		doubt(files, node, event);
		if (target)
			doubt(files, target, event);
		else
			add_name(files, event->to, NULL, event);
		return;
	}
	node->touch = touch_of(files, event);
	if (target && event->action == ACTION_EXCHANGE) {
		target->touch = node->touch;
		tree_exchange(&files->tree, node, target);
		return;
	}
	if (target)
		remove_name(files, target, event->to, event);
	tree_move(&files->tree, node, to);
}

/* A socket or pipe is no change itself, but it can leave the tree, or push a file out of it. */
static void add_special(struct files *files, const struct event *event)
{
	if (event->op != OP_DELETE && event->op != OP_RENAME)
		return;
	if (tree_find(&files->tree, event->path))
		add_delete(files, event->path, event);
	if (event->op == OP_RENAME && (event->flags & EVENT_REPLACED))
		add_delete(files, event->to, event);
}

static void add_digest(struct files *files, const struct event *event)
{
	struct digest *digest = map_get(&files->digests, event->path, sizeof(*digest));

	*digest = (struct digest){ .seq = event->seq, .result = event->result };
	if (event->sha256.size == SHA256_BYTES)
		memcpy(digest->sha256, event->sha256.data, SHA256_BYTES);
	else if (!event->result)
		digest->result = RESULT_UNKNOWN;
}

static bool is_absolute(struct text path)
{
	return path.size && path.data[0] == '/' && !memchr(path.data, '\0', path.size);
}

static bool is_named(const struct event *event)
{
	bool two_names = event->op == OP_RENAME || event->op == OP_LINK;

	return !(event->flags & EVENT_PATH_CUT) && is_absolute(event->path) &&
	       (!two_names || is_absolute(event->to));
}

static bool is_anonymous(struct text path)
{
	return text_starts_with(path, text_of("pipe:")) ||
	       text_starts_with(path, text_of("memfd:"));
}

static void add_change(struct files *files, const struct event *event)
{
	switch (event->op) {
	case OP_WRITE:
		add_write(files, event);
		break;
	case OP_CLOSE:
		add_close(files, event);
		break;
	case OP_CREATE:
		add_name(files, event->path, NULL, event);
		break;
	case OP_DELETE:
		add_delete(files, event->path, event);
		break;
	case OP_RENAME:
		add_rename(files, event);
		break;
	case OP_LINK:
		add_link(files, event);
		break;
	default:
		add_metadata(files, event);
	}
}

void files_add(struct files *files, const struct event *event)
{
	if (event->op == OP_DIGEST) {
		add_digest(files, event);
		return;
	}
	if (!may_have_effect(event) || (event->flags & EVENT_PRIVATE) || is_anonymous(event->path))
		return;
	if (event->flags & EVENT_SPECIAL) {
		if (is_named(event))
			add_special(files, event);
	} else if (is_named(event)) {
		add_change(files, event);
	} else if (event->op != OP_CLOSE) {
		files->unnamed++;
	}
}

u64 files_written(struct files *files, struct text path)
{
	const struct node *node = is_absolute(path) ? tree_find(&files->tree, path) : NULL;

	if (!node || (node->original && node->inode->content == CONTENT_SAME))
		return 0;
	/* A folder that was only inferred has no event of its own. */
	return node->inode->written ?: node->touch.seq ?: UINT64_MAX;
}
