// SPDX-License-Identifier: Apache-2.0
#include <stdarg.h>
#include <stdio.h>

#include "author/importer.h"
#include "base/escape.h"
#include "policy/glob.h"
#include "policy/rule.h"

#define SURROGATE_PAIR_BYTES 12

const char *const import_formats[] = { "openshell", "srt", "mxc", NULL };

static const struct {
	const char *title;
	bool json;
	int (*read)(struct import *import, const struct node *root);
} formats[] = {
	{ "OpenShell", false, import_openshell },
	{ "sandbox-runtime", true, import_srt },
	{ "MXC", true, import_mxc },
};

void import_free(struct import *import)
{
	draft_free(&import->draft);
	strings_free(&import->widenings);
}

__attribute__((format(printf, 3, 0))) static char *
describe(const struct node *node, const char *mark, const char *format, va_list args)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, args);
	return format_string("%s:%zu: %s%s", node->file, node->line, mark, text);
}

void import_note(struct import *import, const struct node *node, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	array_push(&import->draft.notes, describe(node, "", format, args));
	va_end(args);
}

void import_widen(struct import *import, const struct node *node, const char *format, ...)
{
	va_list args;
	char *note;

	va_start(args, format);
	note = describe(node, "WIDER: ", format, args);
	va_end(args);
	array_push(&import->widenings, copy_string(note));
	array_push(&import->draft.notes, note);
}

int import_texts(struct import *import, const struct node *node, const char *name, size_t most,
		 node_list *out)
{
	int err = field_list(node, name, out, import->error);

	if (!err && out->count > most)
		return fail_at(node, import->error, "%s may have at most %zu items", name, most);
	for (size_t i = 0; i < out->count && !err; i++)
		err = field_filled(out->items[i], name, import->error);
	return err;
}

int import_number(struct import *import, const struct node *node, const char *name, u64 least,
		  u64 most, u64 *out)
{
	char *end;

	if (!node)
		return 0;
	*out = strtoull(node->text, &end, 10);
	if (*end == '.')
		end += 1 + strspn(end + 1, "0");
	if (*node->text < '0' || *node->text > '9' || *end || *out < least || *out > most)
		return fail_at(node, import->error, "%s must be a whole number from %llu to %llu",
			       name, least, most);
	return 0;
}

bool import_is_set(const struct node *node)
{
	if (!node)
		return false;
	return node->kind == NODE_TEXT ? strcmp(node->text, "false") != 0
				       : node->children.count > 0;
}

int import_absolute_path(struct import *import, const struct node *node, char **glob)
{
	SCOPED(buffer_free) struct buffer clean = { 0 };
	struct text rest = text_of(node->text), name;

	if (*node->text == '\\' || (*node->text && node->text[1] == ':'))
		return fail_at(node, import->error,
			       "%.200s is a Windows path, and sworn runs on Linux", node->text);
	if (*node->text != '/')
		return fail_at(node, import->error, "the path %.200s must start with /",
			       node->text);
	buffer_add_string(&clean, "");
	while (path_next_name(&rest, &name)) {
		if (text_equal(name, text_of("..")))
			return fail_at(node, import->error, "write %.200s without ..", node->text);
		if (!name.size || text_equal(name, text_of(".")))
			continue;
		buffer_add_byte(&clean, '/');
		buffer_add_text(&clean, name);
	}
	*glob = glob_of_path(clean.data);
	return 0;
}

/* The root folder's glob is empty. */
static void import_glob(struct import *import, enum draft_list list, const char *glob)
{
	draft_add(&import->draft, list, *glob ? glob : "/", NULL);
}

void import_readable(struct import *import, const char *glob)
{
	import_glob(import, DRAFT_READ, glob);
	import_glob(import, DRAFT_EXEC, glob);
}

void import_writable(struct import *import, const char *glob)
{
	import_glob(import, DRAFT_WRITE, glob);
	import_glob(import, DRAFT_EXEC, glob);
}

void import_devices(struct import *import)
{
	draft_add_words(&import->draft, DRAFT_WRITE,
			"/dev/{null,zero,full,random,urandom,tty,ptmx} /dev/pts/*");
}

/* The number in a "\uXXXX". */
static unsigned long code_unit(const char *escape)
{
	char digits[5] = "";

	memcpy(digits, escape + 2, 4);
	return strtoul(digits, NULL, 16);
}

/* YAML reads all of JSON but its pairs of surrogates, and tabs before or after the outer braces. */
static void add_json_as_yaml(struct buffer *out, struct text json)
{
	bool in_string = false;

	for (size_t at = 0; at < json.size; at++) {
		char byte = json.data[at];
		unsigned long high, low;

		in_string ^= byte == '"';
		if (byte != '\\') {
			buffer_add_byte(out, !in_string && byte == '\t' ? ' ' : byte);
			continue;
		}
		/* The JSON is valid, so each escape is whole. */
		high = json.data[at + 1] == 'u' ? code_unit(json.data + at) : 0;
		if (high < 0xd800 || high > 0xdbff) {
			buffer_add(out, json.data + at++, 2);
			continue;
		}
		low = code_unit(json.data + at + SURROGATE_PAIR_BYTES / 2);
		buffer_printf(out, "\\U%08lx", 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00));
		at += SURROGATE_PAIR_BYTES - 1;
	}
}

static const char *json_fix(const char *problem)
{
	if (strstr(problem, "near '/'") || strstr(problem, "near '#'"))
		return "; JSON has no comments";
	if (strstr(problem, "near '`'"))
		return "; remove the Markdown fence";
	if (strstr(problem, "'}' expected near '}'") || strstr(problem, "token near ']'"))
		return "; remove the comma before it";
	return "";
}

/* Jansson tells what is wrong in JSON's terms; the YAML reader then knows each value's line. */
static int read_json(const char *path, struct text source, struct buffer *yaml, struct error *error)
{
	AUTO(json_decref) json_t *parsed = NULL;
	json_error_t problem;

	if (text_starts_with(source, text_of("\xff\xfe")) ||
	    text_starts_with(source, text_of("\xfe\xff"))) {
		buffer_add_text(yaml, source); /* UTF-16, which only the YAML reader knows */
		return 0;
	}
	if (text_starts_with(source, text_of("\xef\xbb\xbf")))
		source = (struct text){ source.data + 3, source.size - 3 };
	parsed = json_loadb(source.size ? source.data : "", source.size, 0, &problem);
	if (!parsed)
		return fail(error, EINVAL, "%s:%d:%d: this is not valid JSON: %s%s", path,
			    problem.line, problem.column, problem.text, json_fix(problem.text));
	add_json_as_yaml(yaml, source);
	return 0;
}

/* These sandboxes give a command a loopback of its own, a temp folder and the usual variables. */
static void add_common_ground(struct import *import)
{
	struct draft *draft = &import->draft;

	import_writable(import, "${TMPDIR}");
	draft_add(draft, DRAFT_CONNECT, "self", NULL);
	draft_add_words(draft, DRAFT_LISTEN, "127.0.0.0/8 [::1] udp/127.0.0.0/8 udp/[::1]");
	draft_add_words(draft, DRAFT_ENV, "PATH HOME USER LOGNAME SHELL TERM TZ LANG LC_*");
}

int import_text(int format, const char *path, struct text source,
		const struct policy_context *context, struct import *out, struct error *error)
{
	SCOPED(document_free) struct document document = { 0 };
	SCOPED(rulebook_free) struct rulebook book = { 0 };
	SCOPED(buffer_free) struct buffer yaml = { 0 };
	int err = formats[format].json ? read_json(path, source, &yaml, error) : 0;

	*out = (struct import){ .context = context, .error = error };
	array_push(&out->draft.heading,
		   format_string("Imported from %s (%s).", path, formats[format].title));
	array_push(&out->draft.heading,
		   copy_string("A run sees this host's own files, processes and loopback, and not "
			       "private ones."));
	if (!err)
		err = document_parse(path, formats[format].json ? buffer_text(&yaml) : source,
				     &document, error);
	if (!err)
		err = formats[format].read(out, document.root);
	if (err)
		return err;
	add_common_ground(out);
	err = draft_load(&out->draft, context, &book, error);
	if (err) {
		struct error cause = *error;

		return fail(error, err, "%s: sworn cannot hold this policy: %.1500s", path,
			    cause.text);
	}
	return 0;
}

int import_file(int format, const char *path, const struct policy_context *context,
		struct import *out, struct error *error)
{
	SCOPED(buffer_free) struct buffer source = { 0 };
	int err = document_read(path, "policy", true, &source, error);

	return err ? err : import_text(format, path, buffer_text(&source), context, out, error);
}
