// SPDX-License-Identifier: Apache-2.0
/* The files that a run has open for writing, which outlive renames and deletes of their paths. */
#pragma once

#include "evidence/event.h"
#include "history/tree.h"

/* One process's opens of one path, which is how a close names them. */
struct open_file {
	struct inode *inode;
	size_t count;
	bool mixed; /* the path has led to several files, so a close could be of any of them */
};

/* All zeros is none. */
struct open_files {
	struct map opens;
	struct map nameless; /* how many open files go by a path that does not lead to them */
	struct buffer key;
};

void open_files_free(struct open_files *files);

/* Counts an open of the event's path by its process. */
void open_files_hold(struct open_files *files, const struct event *event, struct inode *inode);

/* What a close is of, or NULL if its open was not seen. */
struct open_file *open_files_find(struct open_files *files, const struct event *event);
void open_files_let_go(struct open_files *files, struct open_file *open);

/* Notes that `path` no longer leads to `inode`, for as long as that stays open. */
void open_files_mark_nameless(struct open_files *files, struct inode *inode, struct text path);
bool open_files_have_nameless(const struct open_files *files, struct text path);
