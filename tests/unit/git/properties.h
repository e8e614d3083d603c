// SPDX-License-Identifier: Apache-2.0
/* What must hold for any configuration file. The unit tests and the fuzzer share it. */
#pragma once

#include "base/scope.h"
#include "git/config.h"

static inline bool same_setting(const struct git_setting *a, const struct git_setting *b)
{
	return !strcmp(a->key, b->key) && !a->value == !b->value &&
	       text_equal(text_of(a->value), text_of(b->value));
}

static inline bool blanking_removes_only(struct text text, size_t good,
					 const git_setting_list *settings, size_t index)
{
	const struct git_setting *gone = &settings->items[index];
	SCOPED(git_settings_free) git_setting_list left = { 0 };
	AUTO_FREE char *blanked = copy_bytes(text.data, text.size);

	memset(blanked + gone->start, ' ', gone->end - gone->start);
	blanked[gone->start] = '#';
	if (git_config_parse((struct text){ blanked, text.size }, &left) != good ||
	    left.count != settings->count - 1)
		return false;
	for (size_t i = 0; i < left.count; i++) {
		const struct git_setting *was = &settings->items[i + (i >= index)];

		if (!same_setting(&left.items[i], was) || left.items[i].start != was->start ||
		    left.items[i].end != was->end)
			return false;
	}
	return true;
}

/* Formats one of the file's settings at its end, or alone if the setting has no section. */
static inline bool appending_adds_only(struct text text, const git_setting_list *settings,
				       size_t index)
{
	const struct git_setting *added = &settings->items[index];
	size_t kept = strchr(added->key, '.') ? settings->count : 0;
	SCOPED(git_settings_free) git_setting_list all = { 0 };
	SCOPED(buffer_free) struct buffer file = { 0 };

	if (kept)
		buffer_add_text(&file, text);
	git_setting_format(&file, added->key, added->value);
	if (git_config_parse(buffer_text(&file), &all) != file.size || all.count != kept + 1)
		return false;
	for (size_t i = 0; i < kept; i++)
		if (!same_setting(&all.items[i], &settings->items[i]))
			return false;
	return same_setting(&all.items[kept], added);
}

/* The text must be too short to reach the limit on the size of all keys. */
static inline bool properties_hold(struct text text)
{
	SCOPED(git_settings_free) git_setting_list settings = { 0 };
	size_t good = git_config_parse(text, &settings);

	for (size_t i = 0; i < settings.count; i++)
		if (!blanking_removes_only(text, good, &settings, i) ||
		    !appending_adds_only((struct text){ text.data, good }, &settings, i))
			return false;
	return true;
}
