// SPDX-License-Identifier: Apache-2.0
#include "history/open_files.h"

void open_files_free(struct open_files *files)
{
	struct open_file *open;

	map_for_each(open, &files->opens)
		inode_release(open->inode);
	map_free(&files->opens);
	map_free(&files->nameless);
	buffer_free(&files->key);
}

static struct text open_key(struct open_files *files, const struct event *event)
{
	buffer_clear(&files->key);
	buffer_add(&files->key, &event->actor.process, sizeof(event->actor.process));
	buffer_add_text(&files->key, event->path);
	return buffer_text(&files->key);
}

void open_files_hold(struct open_files *files, const struct event *event, struct inode *inode)
{
	struct open_file *open = map_get(&files->opens, open_key(files, event), sizeof(*open));

	if (!open->count++) {
		open->inode = inode;
		inode->references++;
		inode->opens++;
	}
	open->mixed |= open->inode != inode;
}

struct open_file *open_files_find(struct open_files *files, const struct event *event)
{
	return map_find(&files->opens, open_key(files, event));
}

void open_files_let_go(struct open_files *files, struct open_file *open)
{
	struct inode *inode = open->inode;

	if (--open->count)
		return;
	if (!--inode->opens && inode->nameless) {
		if (!--*inode->nameless)
			map_remove(&files->nameless, inode->nameless);
		inode->nameless = NULL;
	}
	inode_release(inode);
	map_remove(&files->opens, open);
}

void open_files_mark_nameless(struct open_files *files, struct inode *inode, struct text path)
{
	if (!inode->opens || inode->nameless)
		return;
	inode->nameless = map_get(&files->nameless, path, sizeof(*inode->nameless));
	++*inode->nameless;
}

bool open_files_have_nameless(const struct open_files *files, struct text path)
{
	return map_find(&files->nameless, path);
}
