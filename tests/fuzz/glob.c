// SPDX-License-Identifier: Apache-2.0
/* A pattern, a newline and a path: the compiled table must agree with fnmatch(). */
#include <stdint.h>

#include "../unit/policy/naive.h"
#include "policy/match.h"
#include "policy/path.h"

/* Both matchers can take time that is exponential in the wildcards. */
#define PATTERN_BYTES_MAX 20
#define PATH_BYTES 40

/* fnmatch() counts bytes where globs count characters, and has further bracket forms. */
static bool is_comparable(const char *glob, const char *path)
{
	for (const char *byte = path; *byte; byte++)
		if (*byte & 0x80)
			return false;
	return *path == '/' && path[strlen(path) - 1] != '/' && !strstr(path, "//") &&
	       !strstr(glob, "[.") && !strstr(glob, "[=") && !strstr(glob, "[:");
}

static void compare(struct rule *rule, const char *path)
{
	rule_list rules = { rule, 1, 1 };
	SCOPED(table_free) struct table table = { 0 };
	struct error error;
	bool expected = false;

	if (rules_compile(&rules, &table, &error))
		return;
	array_for_each(pattern, &rule->paths) {
		if (!is_comparable(pattern->glob, path))
			return;
		expected |= naive_match(pattern->glob, path, pattern->recursive);
	}
	if (rank_allows(match_path(&table, text_of(path)).ranks[ACCESS_READ]) != expected)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct path_bases places = {
		.context = { .workspace = "/w", .home = "/h", .tmpdir = "/t" }
	};
	SCOPED(rule_free) struct rule rule = { .kind = RULE_READ };
	AUTO_FREE char *pattern = copy_bytes(data, size);
	char *path = strchrnul(pattern, '\n');
	struct error error;

	if (*path)
		*path++ = '\0';
	if (!path_expand(pattern, size % 2, &places, &rule.paths, &error) &&
	    strlen(pattern) <= PATTERN_BYTES_MAX && strlen(path) <= PATH_BYTES)
		compare(&rule, path);
	return 0;
}
