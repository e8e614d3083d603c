// SPDX-License-Identifier: Apache-2.0
/* A selector that can match nothing would leave an agent unwatched in silence, so it is an error.
 */
#include "host/config_selector.h"

#include <limits.h>
#include <pwd.h>
#include <sys/stat.h>

#include "host/hierarchy.h"
#include "policy/glob.h"
#include "policy/path.h"
#include "policy/quota.h"
#include "policy/suggest.h"
#include "policy/trail.h"
#include "selection.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

enum key {
	KEY_EXE,
	KEY_CGROUP,
	KEY_UNIT,
	KEY_USER,
	KEY_HOST,
	KEY_END
};

static const char *const keys[KEY_END + 1] = { "exe", "cgroup", "unit", "user", "host" };

int config_user(const struct node *node, uid_t *out, struct error *error)
{
	int err = field_filled(node, "user", error);
	const struct passwd *entry = err ? NULL : getpwnam(node->text);
	char *end;
	u64 number = strtoull(node->text, &end, 10);

	if (err)
		return err;
	if (!entry && (*node->text < '0' || *node->text > '9' || *end || number >= (uid_t)-1))
		return fail_at(node, error, "there is no user \"%.80s\"; give a name or a uid",
			       node->text);
	*out = entry ? entry->pw_uid : (uid_t)number;
	return 0;
}

static void add_alternative(struct buffer *out, const char *glob)
{
	while (*glob) {
		const char *start = glob;

		glob_next(&glob);
		if (*start == ',')
			buffer_add_byte(out, '\\');
		buffer_add(out, start, (size_t)(glob - start));
	}
}

/* Puts back together what the braces of one glob stood for. */
static int join_alternatives(const struct node *node, const string_list *globs, char **out,
			     struct error *error)
{
	SCOPED(buffer_free) struct buffer joined = { 0 };

	if (globs->count == 1) {
		buffer_add_string(&joined, *globs->items[0] ? globs->items[0] : "/");
	} else {
		for (size_t i = 0; i < globs->count; i++) {
			buffer_add_byte(&joined, i ? ',' : '{');
			add_alternative(&joined, *globs->items[i] ? globs->items[i] : "/");
		}
		buffer_add_byte(&joined, '}');
	}
	if (joined.size > POLICY_PATTERN_MAX)
		return fail_at(node, error, "written out, a pattern may have at most %d bytes",
			       POLICY_PATTERN_MAX);
	*out = MOVE(joined.data);
	return 0;
}

static int expand_path(const struct node *node, const char *name, pattern_list *out,
		       struct error *error)
{
	int err = field_filled(node, name, error);

	if (err)
		return err;
	if (*node->text != '/' || strstr(node->text, "${"))
		return fail_at(node, error,
			       "%s takes a path that starts with /, and has no ~ or variables; "
			       "write /**/NAME for that name in any folder",
			       name);
	err = path_expand_alone(node->text, out, error);
	return err ? fail_at(node, error, "%s", error->text) : 0;
}

/* The kernel knows a program by its real path, so links before the first wildcard are followed. */
static int add_real_glob(const struct node *node, const struct pattern *pattern, string_list *out,
			 struct error *error)
{
	SCOPED(buffer_free) struct buffer prefix = { 0 };
	SCOPED(trail_free) struct trail trail = { 0 };
	const char *wildcards = glob_literal_prefix(pattern->glob, &prefix);
	AUTO_FREE char *real = NULL;
	struct stat status;

	trail_follow(prefix.data, &trail);
	if (trail.stopped == -ELOOP)
		return fail_at(node, error, "the links in %.200s lead in a circle", prefix.data);
	if (!*wildcards && !pattern->recursive && !stat(trail.real, &status) &&
	    S_ISDIR(status.st_mode))
		return fail_at(node, error,
			       "%.200s is a folder; add /** for every program beneath it",
			       trail.real);
	real = glob_of_path(trail.real);
	array_push(out, format_string("%s%s%s", real, wildcards, pattern->recursive ? "/**" : ""));
	return 0;
}

static int read_exe(const struct node *node, struct selector *out, struct error *error)
{
	SCOPED(patterns_free) pattern_list patterns = { 0 };
	SCOPED(strings_free) string_list globs = { 0 };
	int err = expand_path(node, "exe", &patterns, error);

	for (size_t i = 0; i < patterns.count && !err; i++)
		err = add_real_glob(node, &patterns.items[i], &globs, error);
	out->kind = SELECT_EXE;
	return err ? err : join_alternatives(node, &globs, &out->pattern, error);
}

/* Beside cgroup v1, the hierarchy is mounted one folder further down. */
static const char *without_mount(const char *glob)
{
	const char *const mounts[] = { cgroup_root(), CGROUP_MOUNT };

	for (size_t i = 0; i < COUNT_OF(mounts); i++)
		if (mounts[i] && path_within(text_of(glob), text_of(mounts[i])))
			return glob + strlen(mounts[i]);
	return glob;
}

static int least_depth(const char *glob)
{
	int depth = cgroup_depth(glob);

	for (const char *any = glob; (any = strstr(any, "/**/")); any += strlen("/**"))
		depth--;
	return depth;
}

static int read_cgroup(const struct node *node, struct selector *out, struct error *error)
{
	SCOPED(patterns_free) pattern_list patterns = { 0 };
	SCOPED(strings_free) string_list globs = { 0 };
	int err = expand_path(node, "cgroup", &patterns, error);

	array_for_each(pattern, &patterns) {
		const char *glob = without_mount(pattern->glob);

		if (least_depth(glob) >= CGROUP_DEPTH_MAX)
			return fail_at(node, error,
				       "that cgroup is %d levels deep, and the limit is %d; select "
				       "one above it",
				       least_depth(glob), CGROUP_DEPTH_MAX - 1);
		array_push(&globs, format_string("%s%s", glob, pattern->recursive ? "/**" : ""));
	}
	out->kind = SELECT_CGROUP;
	return err ? err : join_alternatives(node, &globs, &out->pattern, error);
}

/* In a unit's name, as in its cgroup's, "\x2d" is four characters. */
static void add_unit_name(struct buffer *out, const char *name)
{
	while (*name) {
		size_t size = *name == '\\' && name[1] ? 2 : 1;

		if (!strncmp(name, "\\x", 2))
			buffer_add_byte(out, '\\');
		buffer_add(out, name, size);
		name += size;
	}
}

static int add_unit_glob(const struct node *node, const char *name, string_list *out,
			 struct error *error)
{
	static const char *const without[] = { ".timer",  ".target",	".path",
					       ".device", ".automount", NULL };
	const char *dot = strrchr(name, '.');

	if (dot && word_index(dot, without) >= 0)
		return fail_at(node, error, "a %s unit has no processes; name the service", dot);
	if (strstr(name, "@.") || (*name && name[strlen(name) - 1] == '@'))
		return fail_at(node, error,
			       "a template has no processes; write @* for its instances");
	array_push(out, format_string("/**/%s%s", name, unit_missing_type(name)));
	if (unit_may_be_escaped(name))
		array_push(out, format_string("/**/_%s%s", name, unit_missing_type(name)));
	return 0;
}

static int read_unit(const struct node *node, struct selector *out, struct error *error)
{
	SCOPED(buffer_free) struct buffer name = { 0 };
	SCOPED(strings_free) string_list names = { 0 };
	SCOPED(strings_free) string_list globs = { 0 };
	const char *problem;
	int err = field_filled(node, "unit", error);

	if (err)
		return err;
	if (strpbrk(node->text, "/$ ") || strlen(node->text) > NAME_MAX)
		return fail_at(node, error,
			       "unit takes a name, such as ssh.service; for a path, use cgroup");
	add_unit_name(&name, node->text);
	problem = glob_expand_braces(name.data, &names);
	if (problem)
		return fail_at(node, error, "%s", problem);
	for (size_t i = 0; i < names.count && !err; i++)
		err = add_unit_glob(node, names.items[i], &globs, error);
	out->kind = SELECT_CGROUP;
	return err ? err : join_alternatives(node, &globs, &out->pattern, error);
}

static int read_user(const struct node *node, struct selector *out, struct error *error)
{
	out->kind = SELECT_USER;
	return config_user(node, &out->uid, error);
}

static int read_host(const struct node *node, struct selector *out, struct error *error)
{
	bool chosen = false;
	int err = field_bool(node, "host", &chosen, error);

	out->kind = SELECT_HOST;
	if (!err && !chosen)
		return fail_at(node, error, "host can only be true; to turn a rule off, remove it");
	return err;
}

/* Returns the key of the one value that is given. */
static int only_key(const struct node *node, const char *name, const struct node *const *values,
		    struct error *error)
{
	int found = -1;

	for (int key = 0; key < KEY_END; key++) {
		if (values[key] && found >= 0)
			return fail_at(values[key], error,
				       "%s has both %s and %s, but a selector takes only one", name,
				       keys[found], keys[key]);
		if (values[key])
			found = key;
	}
	if (found < 0)
		return fail_at(node, error, "%s needs a value for exe, cgroup, unit, user or host",
			       name);
	return found;
}

int config_selector(const struct node *node, const char *name, struct selector *out,
		    struct error *error)
{
	static int (*const readers[KEY_END])(const struct node *, struct selector *,
					     struct error *) = {
		[KEY_EXE] = read_exe,	[KEY_CGROUP] = read_cgroup, [KEY_UNIT] = read_unit,
		[KEY_USER] = read_user, [KEY_HOST] = read_host,
	};
	const struct node *values[KEY_END] = { 0 };
	int err = field_map(node, name, keys, values, error);
	int key = err ? err : only_key(node, name, values, error);

	if (key < 0)
		return key;
	out->text = format_string("%s: %s", keys[key], values[key]->text);
	out->origin = format_string("%s:%zu", node->file, values[key]->line);
	return readers[key](values[key], out, error);
}
