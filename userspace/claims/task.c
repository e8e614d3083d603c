// SPDX-License-Identifier: Apache-2.0
#include "claims/task.h"

#include "base/escape.h"
#include "claims/expectation.h"
#include "evidence/digest.h"
#include "policy/field.h"

#define LABEL_BYTES_MAX 256

static int read_label(const struct node *node, const char *name, char **out, struct error *error)
{
	if (!node)
		return 0;
	if (node->kind != NODE_TEXT || strlen(node->text) > LABEL_BYTES_MAX)
		return fail_at(node, error, "%s takes text of at most %d bytes", name,
			       LABEL_BYTES_MAX);
	*out = copy_string(node->text);
	return 0;
}

static int read_top(const struct node *root, const struct policy_context *context,
		    struct task *task, struct error *error)
{
	enum {
		VERSION,
		ID,
		OWNER,
		EXPECT,
		END
	};
	static const char *const top_keys[END + 1] = { "version", "id", "owner", "expect" };
	SCOPED(node_list_free) node_list items = { 0 };
	const struct node *values[END] = { 0 };
	int err = field_map(root, NULL, top_keys, values, error);

	if (!err)
		err = field_version(values[VERSION], error);
	if (!err)
		err = read_label(values[ID], "id", &task->id, error);
	if (!err)
		err = read_label(values[OWNER], "owner", &task->owner, error);
	if (!err)
		err = field_list(values[EXPECT], "expect", &items, error);
	if (!err && !items.count)
		return fail(error, EINVAL, "%s:%zu: expect is empty, so any run would be accepted",
			    root->file, values[EXPECT] ? values[EXPECT]->line : 1);
	for (size_t i = 0; i < items.count && !err; i++)
		err = expectation_read(items.items[i], context, task, error);
	return err;
}

int task_read(const char *file, struct buffer *source, struct error *error)
{
	return document_read(file, "task", true, source, error);
}

int task_read_opened(int fd, const char *file, struct buffer *source, struct error *error)
{
	return document_read_opened(fd, file, "task", source, error);
}

int task_parse(const char *file, struct text source, const struct policy_context *context,
	       struct task *out, struct error *error)
{
	SCOPED(document_free) struct document document = { 0 };
	int err = document_parse(file, source, &document, error);
	struct buffer hex = { 0 };
	u8 digest[SHA256_BYTES];

	sha256_of(source, digest);
	add_hex(&hex, (struct text){ (char *)digest, sizeof(digest) });
	out->sha256 = hex.data;
	return err ? err : read_top(document.root, context, out, error);
}

void task_free(struct task *task)
{
	array_for_each(expectation, &task->expectations) {
		for (int role = 0; role < PATHS_END; role++)
			path_set_free(&expectation->paths[role]);
		buffer_free(&expectation->words);
		free(expectation->host);
	}
	array_free(&task->expectations);
	free(task->id);
	free(task->owner);
	free(task->sha256);
}
