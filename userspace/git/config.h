// SPDX-License-Identifier: Apache-2.0
/*
 * A repository's configuration file: reading it as git does, writing a setting, and telling the
 * settings that are safe to leave behind from those that would act when the user next runs git.
 */
#pragma once

#include "base/array.h"
#include "base/text.h"

struct git_setting {
	char *key;   /* as `git config --list` prints it: section and name in lower case */
	char *value; /* NULL for a name with no "=", which means true */
	/*
	 * Its bytes in the file: from the name to the end of the value and any comment, over
	 * continued lines, without the last newline. Overwriting them with "#" and spaces removes
	 * this setting and changes no other.
	 */
	size_t start;
	size_t end;
};

typedef ARRAY(struct git_setting) git_setting_list;

void git_settings_free(git_setting_list *settings);

/*
 * Appends the settings, as git reads them. Returns how many bytes are well formed: text.size, or
 * the start of the first bad header or setting.
 *
 * Git itself accepts a few things that are bad here, so the rest of the file may still take effect:
 * a header over 4 KiB or with a NUL, a long header over very many settings, and an unquoted
 * carriage return inside a value, which versions of git read differently.
 */
size_t git_config_parse(struct text text, git_setting_list *out);

/*
 * Appends a section header and one line that git reads back as exactly this setting, after ending
 * any line that `out` leaves open. The key is one that git_config_parse() could give. One without
 * a section gets no header, and so reads back only if no header comes before it.
 */
void git_setting_format(struct buffer *out, const char *key, const char *value);

/*
 * Whether git, run by the user with this in a repository's configuration, stays harmless: it runs
 * no program, loads no other configuration, works on no other folder and sends no credentials
 * elsewhere on account of it. core.worktree never is, since that depends on where it leads.
 */
bool git_setting_is_harmless(const char *key, const char *value);
