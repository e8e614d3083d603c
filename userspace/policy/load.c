// SPDX-License-Identifier: Apache-2.0
/* Finds a policy's files, and reads each once, after all that it extends. */
#include "policy/links.h"
#include "policy/preset.h"
#include "policy/quota.h"
#include "policy/section.h"
#include "policy/suggest.h"

enum top_key {
	TOP_VERSION,
	TOP_EXTENDS,
	TOP_MODE,
	TOP_UNENFORCEABLE,
	TOP_FILES,
	TOP_EXEC,
	TOP_NETWORK,
	TOP_PROCESS,
	TOP_ENV,
	TOP_BUDGET,
	TOP_EVIDENCE,
	TOP_END
};

static const char *const top_keys[TOP_END + 1] = {
	"version", "extends", "mode", "unenforceable", "files",	   "exec",
	"network", "process", "env",  "budget",	       "evidence",
};

static int (*const sections[TOP_END])(const struct source *, const struct node *) = {
	[TOP_FILES] = section_files,	   [TOP_EXEC] = section_exec,
	[TOP_NETWORK] = section_network,   [TOP_PROCESS] = section_process,
	[TOP_ENV] = section_env,	   [TOP_BUDGET] = section_budget,
	[TOP_EVIDENCE] = section_evidence,
};

struct file {
	char *name;	/* as messages and origins give it */
	char *identity; /* a real path, or a preset's name */
	bool preset;
	struct file *parent; /* the file that first extended it */
	struct document document;
	const struct node *values[TOP_END];
	node_list extends;
	size_t extended; /* how many of those were opened */
	bool finished;
};

struct loader {
	struct policy *policy;
	struct path_bases places;
	struct error *error;
	ARRAY(struct file *) files;
	struct file *current;
	size_t expanded;
	struct text given; /* stands for the top file, if set */
};

static void loader_free(struct loader *loader)
{
	array_for_each(file, &loader->files) {
		free((*file)->name);
		free((*file)->identity);
		document_free(&(*file)->document);
		array_free(&(*file)->extends);
		free(*file);
	}
	array_free(&loader->files);
	repository_free(&loader->places.repository);
	policy_free(loader->policy);
}

static int check_workspace(const struct policy_context *context, struct error *error)
{
	const char *workspace = context->workspace;

	if (strcmp(workspace, "/") != 0 && strcmp(workspace, "/home") != 0 &&
	    !text_equal(text_of(workspace), text_of(context->home)))
		return 0;
	return fail(error, EINVAL,
		    "the preset \"default\" makes the workspace writable, so that cannot be %s%s; "
		    "change to a project's folder, or give --workspace",
		    text_equal(text_of(workspace), text_of(context->home)) ? "the home folder "
									   : "",
		    workspace);
}

/* Parses the current file as far as is needed to know what it extends. */
static int read_header(struct loader *loader, struct text source)
{
	static const struct node base = { .kind = NODE_TEXT, .text = "base" };
	struct file *file = loader->current;
	int err = document_parse(file->name, source, &file->document, loader->error);

	if (!err)
		err = field_map(file->document.root, NULL, top_keys, file->values, loader->error);
	if (!err)
		err = field_version(file->values[TOP_VERSION], loader->error);
	if (err)
		return err;
	return field_list(file->values[TOP_EXTENDS] ? file->values[TOP_EXTENDS] : &base, "extends",
			  &file->extends, loader->error);
}

/* The name of the file that `name` means within the current one. */
static char *locate(const struct loader *loader, const char *name)
{
	const char *from = loader->current ? loader->current->name : "";
	const char *slash = strrchr(from, '/');

	if (loader->current && !strncmp(name, "~/", 2) && loader->places.context.home)
		return format_string("%s%s", loader->places.context.home, name + 1);
	if (*name == '/' || !slash)
		return copy_string(name);
	return format_string("%.*s/%s", (int)(slash - from), from, name);
}

static const struct file *find_file(const struct loader *loader, const char *identity)
{
	array_for_each(file, &loader->files)
		if (!strcmp((*file)->identity, identity))
			return *file;
	return NULL;
}

/* Returns a descriptor, or an error for fetch() to tell. */
static int open_source(const struct loader *loader, const char *path, char **real)
{
	const struct policy_context *context = &loader->places.context;

	if (context->open)
		return context->open(context->opener, path, !loader->current, real);
	return document_open(path, !loader->current, real);
}

static int fetch(struct loader *loader, const char *name, const char *path, int fd,
		 struct buffer *out)
{
	int preset = word_index(name, preset_names);
	AUTO_FREE char *hint = NULL;
	int err;

	if (loader->files.count == POLICY_FILES_MAX)
		return fail(loader->error, E2BIG, "a policy may have at most %d files",
			    POLICY_FILES_MAX);
	if (preset >= 0) {
		buffer_add_text(out, preset_source(preset));
		return strcmp(name, "default")
			       ? 0
			       : check_workspace(&loader->places.context, loader->error);
	}
	err = document_read_opened(fd, path, "policy", out, loader->error);
	if (err != -ENOENT || strpbrk(name, "/."))
		return err;
	hint = suggest(name, preset_names);
	return fail(loader->error, err, "there is no preset or file \"%.200s\"; %s", name, hint);
}

/* Makes `name` the current file, unless it was read already. `at` is where it is extended, if so.
 */
static int open_file(struct loader *loader, const char *name, const struct node *at)
{
	bool preset = word_index(name, preset_names) >= 0;
	AUTO_FREE char *path = preset ? format_string("%s.yaml", name) : locate(loader, name);
	bool given = !loader->current && loader->given.data;
	AUTO_FREE char *real = NULL;
	AUTO_FD int fd = preset || given ? -1 : open_source(loader, path, &real);
	const char *identity = real ? real : preset ? name : path;
	const struct file *known = find_file(loader, identity);
	SCOPED(buffer_free) struct buffer source = { 0 };
	struct file *file;
	int err;

	if (known && known->finished)
		return 0;
	if (known)
		err = fail(loader->error, ELOOP, "%s ends up extending itself", known->name);
	else
		err = given ? 0 : fetch(loader, name, path, fd, &source);
	if (err)
		return at && at->file ? fail_at(at, loader->error, "%s", loader->error->text) : err;
	file = allocate(1, sizeof(*file));
	*file = (struct file){ .identity = copy_string(identity),
			       .preset = preset,
			       .parent = loader->current };
	file->name = MOVE(path);
	array_push(&loader->files, file);
	loader->current = file;
	if (real)
		array_push(&loader->policy->settings.files, copy_string(real));
	return read_header(loader, given ? loader->given : buffer_text(&source));
}

static int compare_places(const void *first, const void *second)
{
	const struct rule *a = first;
	const struct rule *b = second;

	if (a->line != b->line)
		return a->line < b->line ? -1 : 1;
	if (a->column != b->column)
		return a->column < b->column ? -1 : 1;
	return (int)a->kind - (int)b->kind;
}

static int read_body(struct loader *loader, const struct file *file)
{
	static const char *const modes[] = { "enforce", "observe", NULL };
	static const char *const reactions[] = { "refuse", "report", NULL };
	struct source source = { .policy = loader->policy,
				 .places = &loader->places,
				 .error = loader->error,
				 .expanded = &loader->expanded,
				 .top = !file->parent,
				 .preset = file->preset };
	rule_list *rules = &loader->policy->rules;
	size_t first = rules->count;
	int observe = false;
	int report = false;
	int err = field_choice(file->values[TOP_MODE], "mode", modes, &observe, loader->error);

	if (!err)
		err = field_choice(file->values[TOP_UNENFORCEABLE], "unenforceable", reactions,
				   &report, loader->error);
	source.report = report;
	if (source.top)
		loader->policy->settings.observe = observe;
	for (int key = TOP_FILES; key < TOP_END && !err; key++)
		err = sections[key](&source, file->values[key]);
	/* Of two rules with the same effect, the later line is the one that an event names. */
	if (rules->count > first)
		qsort(rules->items + first, rules->count - first, sizeof(struct rule),
		      compare_places);
	return err;
}

/* Opens the next file that the current one extends or, if there is none, finishes the current one.
 */
static int advance(struct loader *loader)
{
	struct file *file = loader->current;
	const struct node *next;
	int err;

	if (file->extended == file->extends.count) {
		file->finished = true;
		loader->current = file->parent;
		return read_body(loader, file);
	}
	next = file->extends.items[file->extended++];
	err = field_text(next, "extends", loader->error);
	return err ? err : open_file(loader, next->text, next);
}

int policy_load_text(const char *name, struct text source, const struct policy_context *context,
		     struct policy **out, struct error *error)
{
	SCOPED(loader_free)
	struct loader loader = { .policy = allocate(1, sizeof(struct policy)),
				 .places.context = *context,
				 .error = error,
				 .given = source };
	int err;

	repository_find(context, &loader.places.repository);
	err = open_file(&loader, name, NULL);
	while (!err && loader.current)
		err = advance(&loader);
	if (err)
		return err;
	policy_lift(loader.policy);
	err = links_drop_untrusted(loader.policy, error);
	if (err)
		return err;
	policy_add_name_rules(loader.policy);
	*out = MOVE(loader.policy);
	return 0;
}

int policy_load(const char *name, const struct policy_context *context, struct policy **out,
		struct error *error)
{
	return policy_load_text(name, (struct text){ 0 }, context, out, error);
}
