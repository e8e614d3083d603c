// SPDX-License-Identifier: Apache-2.0
/* The journal as the log's notes have it. history/receipt.h describes them. */
#include "base/escape.h"
#include "protect/state.h"

/* The notes of a run have 4 MiB in all. */
#define LIST_BYTES_MAX (256 << 10)

struct listing {
	const char *list;
	const char *kind;
	const char *keys[RECORD_FIELDS_MAX];
};

static const struct listing listings[] = {
	{ "hidden", "hidden", { "path", "rule", "reads_as" } },
	{ "hidden_links", "hidden link", { "path", "link" } },
	{ "kept_from_git", "kept from git", { "path" } },
	{ "quarantined", "quarantined", { "kind", "path", "kept", "setting" } },
	{ "removed_folders", "removed folder", { "path" } },
	{ "kept", "kept", { "folder", "path" } },
	{ "failures", "failed", { "action", "path", "reason" } },
};

static void add_list(json_t *report, const struct journal *journal, const struct listing *listing)
{
	json_t *list = json_array();
	size_t bytes = 0;
	json_int_t omitted = 0;

	journal_for_each(record, journal, listing->kind) {
		json_t *entry;

		bytes += map_key(record.entry).size;
		if (bytes > LIST_BYTES_MAX) {
			omitted++;
			continue;
		}
		entry = json_object();
		for (size_t i = 0; listing->keys[i]; i++)
			if (*record.fields[i])
				json_set_text(entry, listing->keys[i], text_of(record.fields[i]));
		json_array_append_new(list, entry);
	}
	json_object_set_new(report, listing->list, list);
	if (omitted)
		json_object_set_new(json_object_get(report, "omitted"), listing->list,
				    json_integer(omitted));
}

json_t *protection_report(const struct protection *protection)
{
	json_t *report = json_pack("{s:{}}", "omitted");

	for (size_t i = 0; i < COUNT_OF(listings); i++)
		add_list(report, &protection->journal, &listings[i]);
	return report;
}

static void set_fields(json_t *object, const char *key, const struct journal *journal,
		       const char *kind, int field)
{
	SCOPED(buffer_free) struct buffer list = { 0 };

	journal_for_each(record, journal, kind)
		buffer_add(&list, record.fields[field], strlen(record.fields[field]) + 1);
	json_set_list(object, key, buffer_text(&list));
}

json_t *protect_describe(const struct protection *protection)
{
	json_t *note = protection ? json_pack("{s:b}", "mounts", protection->mounts) : NULL;

	if (!note)
		return NULL;
	set_fields(note, "private", &protection->journal, "private", 0);
	set_fields(note, "shared", &protection->journal, "shared", 0);
	set_fields(note, "as_committed", &protection->journal, "as committed", 0);
	set_fields(note, "reversible", &protection->journal, "reversible origin", 0);
	return note;
}
