// SPDX-License-Identifier: Apache-2.0
/*
 * sandbox-runtime, as it behaves on Linux: all is readable and nothing writable, allowRead beats
 * denyRead, and denyWrite beats allowWrite.
 */
#include "author/importer.h"
#include "policy/glob.h"
#include "policy/path.h"
#include "policy/rule.h"

/* One entry of a list of paths. */
struct entry {
	const struct node *node;
	char *rule;  /* as a policy spells it */
	char *start; /* absolute, up to its first wildcard, with a slash at the end */
	bool is_pattern;
};

typedef ARRAY(struct entry) entry_list;

enum file_key {
	DENY_READ,
	ALLOW_READ,
	ALLOW_WRITE,
	DENY_WRITE,
	PATH_LISTS,
	ALLOW_GIT_CONFIG = PATH_LISTS,
	DISABLED,
	FILE_KEYS
};

static const char *const file_keys[FILE_KEYS + 1] = { "denyRead",  "allowRead",	     "allowWrite",
						      "denyWrite", "allowGitConfig", "disabled" };

struct files {
	entry_list lists[PATH_LISTS];
};

static void files_free(struct files *files)
{
	for (int list = 0; list < PATH_LISTS; list++) {
		array_for_each(entry, &files->lists[list]) {
			free(entry->rule);
			free(entry->start);
		}
		array_free(&files->lists[list]);
	}
}

/* There, `**` crosses folders even within a name, and braces and backslashes are plain. */
static void add_pattern(struct buffer *out, const char *pattern)
{
	for (const char *at = pattern; *at; at++) {
		size_t stars = strspn(at, "*");
		bool whole_name =
			(at == pattern || at[-1] == '/') && (!at[stars] || at[stars] == '/');

		if (stars > 1) {
			buffer_add_string(out, whole_name ? "**" : "{*,*/**/*}");
			at += stars - 1;
		} else {
			buffer_printf(out, strchr("{}\\$", *at) ? "\\%c" : "%c", *at);
		}
	}
}

static void spell_entry(struct entry *entry, const char *written, bool literal)
{
	AUTO_FREE char *path = copy_string(written);
	struct buffer rule = { 0 };
	size_t size = strlen(path);

	if (!literal && size > 3 && !strcmp(path + size - 3, "/**"))
		path[size - 3] = '\0';
	if (*path == '$' || (*path == '~' && path[1] && path[1] != '/'))
		buffer_add_string(&rule, "./");
	entry->is_pattern = !literal && strpbrk(path, "*?[");
	if (entry->is_pattern)
		add_pattern(&rule, path);
	else
		glob_escape(&rule, path);
	entry->rule = rule.data;
}

static int add_entry(struct import *import, const struct node *node, bool literal, entry_list *out)
{
	const struct path_bases places = { .context = *import->context };
	SCOPED(patterns_free) pattern_list patterns = { 0 };
	struct entry entry = { .node = node };
	struct buffer start = { 0 };
	int err = field_filled(node, "a path", import->error);

	if (err)
		return err;
	if (node->text[1] == ':' && node->text[2] == '\\')
		return fail_at(node, import->error,
			       "%.200s is a Windows path, and sworn runs on Linux", node->text);
	spell_entry(&entry, node->text, literal);
	err = path_expand(entry.rule, true, &places, &patterns, import->error);
	if (patterns.count)
		glob_literal_prefix(patterns.items[0].glob, &start);
	buffer_add_byte(&start, '/');
	entry.start = start.data;
	array_push(out, entry);
	return err ? fail_at(node, import->error, "\"%.200s\": %s", node->text, import->error->text)
		   : 0;
}

static int read_entries(struct import *import, const struct node *node, const char *name,
			entry_list *out)
{
	static const char *const keys[] = { "path", "literal", NULL };
	SCOPED(node_list_free) node_list items = { 0 };
	int err = field_list(node, name, &items, import->error);

	if (items.count > IMPORT_PATHS_MAX)
		return fail_at(node, import->error, "%s may have at most %d items", name,
			       IMPORT_PATHS_MAX);
	for (size_t i = 0; i < items.count && !err; i++) {
		const struct node *item = items.items[i], *values[2] = { 0 };

		if (item->kind == NODE_MAP)
			err = field_map(item, name, keys, values, import->error);
		if (!err && item->kind == NODE_MAP && (!values[0] || !import_is_set(values[1])))
			return fail_at(item, import->error,
				       "write a path, or {\"path\": PATH, \"literal\": true}");
		if (!err)
			err = add_entry(import, values[0] ? values[0] : item, values[0], out);
	}
	return err;
}

static bool lies_in(const struct entry *inner, const struct entry *outer)
{
	return text_starts_with(text_of(inner->start), text_of(outer->start));
}

/* Linux gives a glob no meaning among the writable paths, nor one that has no folder to start at.
 */
static bool is_skipped(const struct entry *entry, enum file_key list)
{
	return entry->is_pattern && (list >= ALLOW_WRITE || !strcmp(entry->start, "/"));
}

/* What is allowed within a denied folder is mounted back over it. */
static void deny_reading(struct import *import, const struct files *files,
			 const struct entry *denied)
{
	SCOPED(strings_free) string_list excepts = { 0 };

	for (enum file_key list = ALLOW_READ; list <= ALLOW_WRITE; list++) {
		array_for_each(allowed, &files->lists[list]) {
			bool inside = lies_in(allowed, denied), around = lies_in(denied, allowed);

			if (is_skipped(allowed, list))
				continue;
			if (inside &&
			    (!around || (list == ALLOW_READ &&
					 (!denied->is_pattern || allowed->is_pattern))) &&
			    (list == ALLOW_READ || !denied->is_pattern))
				array_push(&excepts, copy_string(allowed->rule));
			else if (around && list == ALLOW_READ)
				import_note(
					import, denied->node,
					"%.200s stays denied, though allowRead has %.200s above it",
					denied->node->text, allowed->node->text);
		}
	}
	if (!strcmp(denied->start, "/") && !denied->is_pattern)
		array_push(&excepts, copy_string("{/dev,/proc,/sys,/tmp/claude,${TMPDIR}}"));
	draft_add_except(&import->draft, DRAFT_DENY, denied->rule, &excepts);
}

static void add_file_rules(struct import *import, const struct files *files)
{
	for (enum file_key list = 0; list < PATH_LISTS; list++) {
		bool denies = list == DENY_READ || list == DENY_WRITE;

		array_for_each(entry, &files->lists[list]) {
			if (is_skipped(entry, list))
				import_note(import, entry->node,
					    "srt skips the glob %.200s on Linux; %s",
					    entry->node->text,
					    denies ? "here it holds" : "it is left out here too");
			if (list == DENY_READ)
				deny_reading(import, files, entry);
			else if (list == DENY_WRITE)
				draft_add(&import->draft, DRAFT_READ_ONLY, entry->rule, NULL);
			else if (list == ALLOW_WRITE && !is_skipped(entry, list))
				draft_add(&import->draft, DRAFT_WRITE, entry->rule, NULL);
		}
	}
}

static void add_standing_rules(struct import *import, bool git_config)
{
	struct draft *draft = &import->draft;

	draft_add_words(draft, DRAFT_WRITE, "/tmp/claude ~/.npm/_logs ~/.claude/debug");
	draft_add_words(draft, DRAFT_READ_ONLY,
			"/**/.{bashrc,bash_profile,zshrc,zprofile,profile,gitconfig,gitmodules} "
			"/**/.{ripgreprc,mcp.json,vscode,idea,claude/commands,claude/agents} "
			"/**/.git/hooks");
	if (!git_config)
		draft_add(draft, DRAFT_READ_ONLY, "/**/.git/config", NULL);
}

static int read_filesystem(struct import *import, const struct node *node)
{
	SCOPED(files_free) struct files files = { 0 };
	const struct node *values[FILE_KEYS] = { 0 };
	bool disabled = false, git_config = false;
	int err = import_srt_map(import, node, "filesystem", file_keys, values);

	for (int list = 0; list < PATH_LISTS && !err; list++)
		err = read_entries(import, values[list], file_keys[list], &files.lists[list]);
	if (!err)
		err = field_bool(values[DISABLED], "disabled", &disabled, import->error);
	if (!err)
		err = field_bool(values[ALLOW_GIT_CONFIG], "allowGitConfig", &git_config,
				 import->error);
	if (err)
		return err;
	draft_add_yaml(&import->draft, DRAFT_EXEC, "{path: /, except: /dev}",
		       "which includes reading");
	import_devices(import);
	if (disabled) {
		draft_add_yaml(&import->draft, DRAFT_WRITE, "{path: /, except: /dev}", NULL);
		return 0;
	}
	add_file_rules(import, &files);
	add_standing_rules(import, git_config);
	return 0;
}

static int read_credential_file(struct import *import, const struct node *node)
{
	static const char *const keys[] = {
		"path",	  "mode",	"extract",	  "onExtractNoMatch",
		"decode", "maskClaims", "maskDuplicates", "injectHosts",
		NULL
	};
	const struct node *values[COUNT_OF(keys)] = { 0 };
	SCOPED(files_free) struct files files = { 0 };
	int err = field_map(node, "credentials.files", keys, values, import->error);

	if (!err && (!values[0] || !values[1]))
		return fail_at(node, import->error, "a credential file needs a path and a mode");
	if (!err)
		err = add_entry(import, values[0], false, &files.lists[DENY_READ]);
	if (err)
		return err;
	draft_add(&import->draft, DRAFT_DENY, files.lists[DENY_READ].items[0].rule, NULL);
	if (strcmp(values[1]->text, "deny") != 0)
		import_note(import, node,
			    "sworn masks and injects no credentials, so %.200s is denied",
			    values[0]->text);
	return 0;
}

static int read_credentials(struct import *import, const struct node *node)
{
	static const char *const keys[] = {
		"files", "envVars", "awsPairs", "sigv4", "allowPlaintextInject", NULL
	};
	const struct node *values[COUNT_OF(keys)] = { 0 };
	SCOPED(node_list_free) node_list files = { 0 };
	int err = field_map(node, "credentials", keys, values, import->error);

	if (!err)
		err = field_list(values[0], "credentials.files", &files, import->error);
	for (size_t i = 0; i < files.count && !err; i++)
		err = read_credential_file(import, files.items[i]);
	for (size_t key = 1; keys[key] && !err; key++)
		if (import_is_set(values[key]))
			import_note(import, values[key],
				    "credentials.%s is left out; sworn injects nothing, and passes "
				    "on only what env.keep names",
				    keys[key]);
	return err;
}

int import_srt(struct import *import, const struct node *root)
{
	enum {
		NETWORK,
		FILESYSTEM,
		CREDENTIAL_RULES,
		IGNORE_VIOLATIONS
	};
	/* The rest set up srt itself, or are for other systems. Some name commands; none is run. */
	static const char *const keys[] = { "network",
					    "filesystem",
					    "credentials",
					    "ignoreViolations",
					    "mandatoryDenySearchDepth",
					    "enableWeakerNestedSandbox",
					    "enableWeakerNetworkIsolation",
					    "allowAppleEvents",
					    "allowPty",
					    "ripgrep",
					    "seccomp",
					    "git",
					    "bwrapPath",
					    "socatPath",
					    "javaAgentJarPath",
					    "windows",
					    "$schema",
					    NULL };
	const struct node *values[COUNT_OF(keys)] = { 0 };
	int err = import_srt_map(import, root, NULL, keys, values);

	if (!err && (!values[NETWORK] || !values[FILESYSTEM]))
		return fail_at(
			root, import->error,
			"sandbox-runtime's settings need both \"network\" and \"filesystem\"");
	if (!err)
		err = read_filesystem(import, values[FILESYSTEM]);
	if (!err)
		err = read_credentials(import, values[CREDENTIAL_RULES]);
	if (!err)
		err = import_srt_network(import, values[NETWORK]);
	for (size_t key = IGNORE_VIOLATIONS; keys[key] && !err; key++)
		if (import_is_set(values[key]) && *keys[key] != '$')
			import_note(import, values[key], "%s is left out; %s", keys[key],
				    key == IGNORE_VIOLATIONS ? "sworn records every refusal"
							     : "it sets up srt itself");
	return err;
}
