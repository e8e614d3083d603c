// SPDX-License-Identifier: Apache-2.0
#include "history/protection.h"

#include "history/notes.h"
#include "history/paths.h"
#include "policy/reason.h"

static void take_strings(struct map *set, const json_t *list)
{
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item)
		intern(set, json_text(item));
}

static struct text parent_of(struct text path)
{
	size_t name = base_name(path).size;

	return (struct text){ path.data, path.size > name ? path.size - name - 1 : 0 };
}

void protection_facts_take(struct protection_facts *out, const json_t *facts)
{
	const json_t *entry;
	size_t i;

	take_strings(&out->private_folders, fact(facts, "protection", "private"));
	take_strings(&out->shared, fact(facts, "protection", "shared"));
	take_strings(&out->as_committed, fact(facts, "protection", "as_committed"));
	take_strings(&out->reversible, fact(facts, "protection", "reversible"));
	json_array_foreach(fact(facts, "protection", "quarantined"), i, entry)
		for (struct text path = json_text(json_object_get(entry, "path")); path.size;
		     path = parent_of(path))
			intern(&out->taken_back, path);
}

void protection_facts_free(struct protection_facts *facts)
{
	map_free(&facts->private_folders);
	map_free(&facts->shared);
	map_free(&facts->as_committed);
	map_free(&facts->reversible);
	map_free(&facts->taken_back);
}

bool is_in_private_folder(const struct protection_facts *facts, struct text path)
{
	const void *folder = map_first(&facts->private_folders);

	while (folder && !path_within(path, map_key(folder)))
		folder = map_next(folder);
	for (; folder && path.size; path = parent_of(path))
		if (map_find(&facts->shared, path))
			return false;
	return folder;
}

/* What is made or written under such a rule is checked. Any other change must have been seen to go.
 */
bool was_taken_back(const struct protection_facts *facts, const struct event *event)
{
	bool moves = event->op == OP_RENAME || event->op == OP_LINK;
	bool went = map_find(&facts->taken_back, moves ? event->to : event->path);

	if (event->verdict != VERDICT_WOULD_DENY || !map_count(&facts->reversible))
		return false;
	if (map_find(&facts->reversible, event->rule))
		return went || event->op == OP_CREATE || event->op == OP_WRITE;
	return went && text_equal(event->rule, text_of(reason_name(REASON_CROSSES_RULE)));
}
