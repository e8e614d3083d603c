// SPDX-License-Identifier: Apache-2.0
#include "claims/path_set.h"

#include <errno.h>
#include <fts.h>

#include "claims/housekeeping.h"
#include "policy/glob.h"
#include "policy/match.h"
#include "policy/path.h"

int path_set_compile(struct path_set *set, const struct policy_context *context, size_t *culprit,
		     struct error *error)
{
	SCOPED(rule_free) struct rule rule = { .kind = RULE_READ };
	SCOPED(rule_free) struct rule by_products = { .kind = RULE_PROGRAM };
	const struct path_bases places = { .context = *context };

	for (*culprit = 0; *culprit < set->written.count; ++*culprit) {
		size_t before = rule.paths.count;
		int err = path_expand(set->written.items[*culprit], !set->shallow, &places,
				      &rule.paths, error);

		if (err)
			return err;
		if (rule.paths.count == before)
			return fail(error, EINVAL, "its variable has no value in a task");
	}
	*culprit = 0;
	array_for_each(pattern, &rule.paths) {
		SCOPED(buffer_free) struct buffer root = { 0 };

		pattern->recursive |= *glob_literal_prefix(pattern->glob, &root) != '\0';
		array_push(&set->roots, copy_string(root.size ? root.data : "/"));
		if (is_by_product(text_of(pattern->glob)))
			array_push(&by_products.paths,
				   (struct pattern){ .glob = copy_string(pattern->glob),
						     .recursive = true });
	}
	if (rule.paths.count &&
	    rules_compile(&(rule_list){ (struct rule[]){ rule, by_products }, 2, 2 }, &set->table,
			  error))
		return fail(error, E2BIG, "these paths are too complex; use fewer wildcards");
	return 0;
}

void path_set_free(struct path_set *set)
{
	strings_free(&set->written);
	strings_free(&set->roots);
	table_free(&set->table);
}

bool path_set_has(const struct path_set *set, struct text path)
{
	return set->table.cells && text_starts_with(path, text_of("/")) &&
	       rank_allows(match_path(&set->table, path).ranks[ACCESS_READ]);
}

bool path_set_skips(const struct path_set *set, struct text path)
{
	return is_by_product(path) &&
	       !(set->table.cells && match_path(&set->table, path).ranks[ACCESS_EXEC]);
}

bool path_set_reaches(const struct path_set *set, struct text folder)
{
	return set->table.cells &&
	       (path_set_has(set, folder) || match_goes_beneath(&set->table, folder));
}

static int visit_entry(const struct path_set *set, FTS *walk, FTSENT *entry, path_visitor *visit,
		       void *context)
{
	struct text path = text_of(entry->fts_path);

	switch (entry->fts_info) {
	case FTS_F:
		return path_set_has(set, path) ? visit(context, path.data, entry->fts_statp, 0) : 0;
	case FTS_D:
		if (path_set_reaches(set, path))
			return visit(context, path.data, entry->fts_statp, 0);
		fts_set(walk, entry, FTS_SKIP);
		return 0;
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		if (entry->fts_errno == ENOENT || !path_set_reaches(set, path))
			return 0;
		return visit(context, path.data, NULL, entry->fts_errno);
	default:
		return 0;
	}
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

int path_set_walk(const struct path_set *set, path_visitor *visit, void *context)
{
	int err = 0;

	for (size_t i = 0; i < set->roots.count && !err; i++) {
		char *roots[] = { set->roots.items[i], NULL };
		FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
		FTSENT *entry;

		if (!walk)
			return negative(errno);
		while (!err && (entry = fts_read(walk)))
			err = visit_entry(set, walk, entry, visit, context);
		if (!err && errno)
			err = visit(context, roots[0], NULL, errno);
		fts_close(walk);
	}
	return err;
}
