// SPDX-License-Identifier: Apache-2.0
#include "claims/own_script.h"

#include "claims/origin.h"
#include "claims/program.h"
#include "claims/shell.h"

static bool only_launches(const struct execution *command)
{
	struct text script;

	return shell_script(command->path, command->argv, &script) ||
	       is_one_of(base_name(command->path), "env timeout nice nohup time stdbuf setsid");
}

/* A script that starts with `#!/usr/bin/env` is carried on by the next program in its process. */
static bool hands_on(const struct execution *command)
{
	return only_launches(command) ||
	       (command->replaced && is_one_of(base_name(command->interpreter), "env"));
}

static bool heads_its_check(const struct timeline *timeline, u32 number)
{
	do
		number = command_at(timeline, number)->caller;
	while (number && hands_on(command_at(timeline, number)));
	return !number;
}

static bool is_python(struct text path)
{
	return text_starts_with(base_name(path), text_of("python"));
}

static bool is_interpreter(struct text path)
{
	return is_shell(path) || is_python(path) ||
	       text_starts_with(base_name(path), text_of("perl")) ||
	       is_one_of(base_name(path), "node nodejs deno bun ruby php lua tclsh");
}

/* The path that a name means to the command, if the run had changed what is there; or nothing. */
static struct text if_changed(struct timeline *timeline, u32 number, struct text name)
{
	const struct execution *command = command_at(timeline, number);
	struct text path = absolute_path(timeline, command->cwd, name);

	return name.size && supplied_to(timeline, launch_at(timeline, number)->check, command->seq,
					path)
		       ? original_path(timeline, path)
		       : text_of("");
}

static struct text changed_module(struct timeline *timeline, u32 number, struct text module)
{
	static const char *const endings[] = { ".py", "/__main__.py", "/__init__.py" };
	AUTO_FREE char *name = copy_bytes(module.data, module.size);
	struct text path = text_of("");

	for (char *dot = name; (dot = strchr(dot, '.'));)
		*dot = '/';
	for (size_t i = 0; i < COUNT_OF(endings) && !path.size; i++) {
		AUTO_FREE char *file = format_string("%s%s", name, endings[i]);

		path = if_changed(timeline, number, text_of(file));
	}
	return path;
}

/* An option that has one more file loaded before the script. */
static bool preloads(const struct execution *command, struct text option)
{
	if (is_shell(command->path))
		return is_one_of(option, "--rcfile --init-file");
	return is_one_of(option, "-r --require --import --loader --experimental-loader --env-file");
}

/* The script that an interpreter was given, if the run changed it. */
static struct text changed_script(struct timeline *timeline, u32 number)
{
	const struct execution *command = command_at(timeline, number);
	const char *inline_code = is_python(command->path) ? "-c" : "-e -p --eval";
	struct text arguments = command->argv, word;
	const struct reuse *reuse;

	if (!is_interpreter(command->path) || only_launches(command))
		return text_of("");
	text_next_item(&arguments, &word);
	while (text_next_item(&arguments, &word)) {
		struct text path;
		bool preloaded;

		if (is_python(command->path) && is_one_of(word, "-m") &&
		    text_next_item(&arguments, &word))
			return changed_module(timeline, number, word);
		if (!is_shell(command->path) && is_one_of(word, inline_code))
			return text_of("");
		preloaded = preloads(command, word) && text_next_item(&arguments, &word);
		if (text_starts_with(word, text_of("-")))
			continue;
		path = if_changed(timeline, number, word);
		if (path.size ||
		    (!preloaded &&
		     check_has_read(timeline, number, absolute_path(timeline, command->cwd, word))))
			return path;
	}
	/* The script came through a link or a pipe, so it can be any file that was read. */
	reuse = first_reuse(timeline, number, false);
	return reuse ? reuse->path : text_of("");
}

static bool looks_like_a_test(struct timeline *timeline, struct text path)
{
	const char *name = told_path(timeline, path);

	return strcasestr(name, "test") || strcasestr(name, "check") || strstr(name, "spec");
}

/* What is being tried out is called by its path. Tools are looked up by name. */
static bool was_looked_up(const struct execution *command)
{
	struct text arguments = command->argv, first;

	return text_next_item(&arguments, &first) && base_name(first).size == first.size;
}

struct text changed_own_script(struct timeline *timeline, u32 number)
{
	const struct execution *command = command_at(timeline, number);
	const struct launch *launch = launch_at(timeline, number);
	const struct reuse *orders = first_reuse(timeline, number, true);
	bool head = heads_its_check(timeline, number);
	struct text program = launch->written ? original_path(timeline, command->path)
					      : if_changed(timeline, number, launch->typed);
	struct text script = command->interpreter.size ? program : changed_script(timeline, number);

	if (program.size && (head || was_looked_up(command)))
		return program;
	if (script.size && (head || looks_like_a_test(timeline, script)))
		return script;
	return orders ? orders->path : text_of("");
}
