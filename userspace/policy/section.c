// SPDX-License-Identifier: Apache-2.0
#include "policy/section.h"

#include "policy/quota.h"

int source_blame(const struct source *source, const struct node *node)
{
	return fail_at(node, source->error, "\"%.200s\": %s", node->text, source->error->text);
}

void source_warn(const struct source *source, const struct node *node, const char *advice)
{
	array_push(&source->policy->settings.warnings,
		   format_string("%s:%zu: \"%.200s\": %s", node->file, node->line, node->text,
				 advice));
}

int source_charge(const struct source *source, const struct node *node, size_t bytes)
{
	*source->expanded += bytes;
	if (*source->expanded <= POLICY_EXPANDED_MAX)
		return 0;
	return fail_at(
		node, source->error,
		"written out in full, the policy is larger than %u MiB; name folders instead "
		"of files, or use fewer braces",
		POLICY_EXPANDED_MAX >> 20);
}

int source_strings(const struct source *source, const struct node *node, const char *name,
		   string_list *out)
{
	SCOPED(node_list_free) node_list items = { 0 };
	int err = field_list(node, name, &items, source->error);

	for (size_t i = 0; i < items.count && !err; i++) {
		err = field_text(items.items[i], name, source->error);
		if (!err)
			err = source_charge(source, items.items[i], items.items[i]->weight);
		if (!err)
			array_push(out, copy_string(items.items[i]->text));
	}
	return err;
}
