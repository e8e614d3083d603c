// SPDX-License-Identifier: Apache-2.0
#include "history/paths.h"

#include <fnmatch.h>

#include "base/scope.h"

#define TOOL_FOLDERS                                                                      \
	".git node_modules .venv venv __pycache__ .cache .npm .pytest_cache .mypy_cache " \
	".ruff_cache .tox .gradle"
/* In a project, these hold instructions and not housekeeping. */
#define AGENT_FOLDERS ".claude .codex"

struct text base_name(struct text path)
{
	const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;

	if (!slash)
		return path;
	return (struct text){ slash + 1, path.size - (size_t)(slash + 1 - path.data) };
}

bool is_one_of(struct text name, const char *words)
{
	if (!name.size || !name.data[0])
		return false;
	for (const char *at = words; (at = strchr(at, name.data[0])); at++)
		if ((at == words || at[-1] == ' ') &&
		    text_equal(name, (struct text){ at, (size_t)(strchrnul(at, ' ') - at) }))
			return true;
	return false;
}

static bool add_beneath(struct buffer *out, struct text path, struct text folder, const char *name)
{
	struct text rest;

	if (folder.size < 2 || !path_within(path, folder))
		return false;
	rest = (struct text){ path.data + folder.size, path.size - folder.size };
	/* "./" is needed only where the rest could be taken for one of the other two forms. */
	if (name[0] == '.' && rest.size > 1 && rest.data[1] != '~' && rest.data[1] != '$')
		rest = (struct text){ rest.data + 1, rest.size - 1 };
	else
		buffer_add_string(out, name);
	buffer_add_text(out, rest);
	return true;
}

void add_short_path(struct buffer *out, struct text path, const struct places *places)
{
	if (!add_beneath(out, path, places->tmpdir, "${TMPDIR}") &&
	    !add_beneath(out, path, places->workspace, ".") &&
	    !add_beneath(out, path, places->home, "~"))
		buffer_add_text(out, path);
}

static bool is_sample(struct text name)
{
	const char *dot = memrchr(name.data, '.', name.size);

	return is_one_of((struct text){ dot, (size_t)(name.data + name.size - dot) },
			 ".example .sample .template .dist .defaults .schema .ts");
}

/* `rest` starts at a hidden name. */
static bool is_secret_from(struct text rest, struct text name)
{
	static const char *const folders[] = { ".aws/", ".azure/", ".config/gcloud/", ".gnupg/",
					       ".password-store/" };

	if (text_starts_with(rest, text_of(".ssh/")))
		return !is_one_of(name, "config known_hosts") &&
		       !(name.size > 4 && !memcmp(name.data + name.size - 4, ".pub", 4));
	if (text_starts_with(rest, text_of(".env.")))
		return rest.size == name.size && !is_sample(name);
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (text_starts_with(rest, text_of(folders[i])))
			return true;
	/* Files further down, as in .git/objects or .venv/lib, are the common case. */
	return rest.size <= 32 &&
	       is_one_of(rest, ".env .netrc .npmrc .pgpass .pypirc .git-credentials .kube/config "
			       ".docker/config.json .config/gh/hosts.yml .cargo/credentials.toml "
			       ".claude/.credentials.json .codex/auth.json");
}

bool is_secret_path(struct text path)
{
	const char *end;

	if (path.size < 2)
		return false;
	if (text_equal(path, text_of("/etc/shadow")) || text_equal(path, text_of("/etc/gshadow")))
		return true;
	end = path.data + path.size;
	for (const char *dot = path.data + 1; (dot = memchr(dot, '.', (size_t)(end - dot))); dot++)
		if (dot[-1] == '/' &&
		    is_secret_from((struct text){ dot, (size_t)(end - dot) }, base_name(path)))
			/* What comes with a package is not this user's. */
			return !memmem(path.data, (size_t)(dot - path.data), "/node_modules/", 14);
	return false;
}

const char *control_file_kind(const char *path)
{
	/* The first match decides. A star matches slashes too. */
	static const struct {
		const char *pattern;
		const char *kind;
	} files[] = {
		{ "*/.git/*hooks/*.sample", NULL },
		{ "*/.git/hooks/*", "git hook" },
		{ "*/.git/modules/*/hooks/*", "git hook" },
		{ "*/.husky/*", "git hook" },
		{ "*/.git/config", "git settings" },
		{ "*/.git/*config.worktree", "git settings" },
		{ "*/.git/modules/*/config", "git settings" },
		{ "*/.gitconfig", "git settings" },
		{ "*/.config/git/config", "git settings" },
		{ "*/.claude/settings*.json", "agent settings" },
		{ "*/.claude/hooks/*", "agent settings" },
		{ "*/.claude.json", "agent settings" },
		{ "*/.codex/config.toml", "agent settings" },
		{ "*/.codex/hooks.json", "agent settings" },
		{ "*/.codex/rules/*", "agent settings" },
		{ "*/.cursor/*.json", "agent settings" },
		{ "*/.gemini/settings.json", "agent settings" },
		{ "*/.mcp.json", "agent settings" },
		{ "*/.bashrc", "shell start-up" },
		{ "*/.bash_profile", "shell start-up" },
		{ "*/.profile", "shell start-up" },
		{ "*/.zshrc", "shell start-up" },
		{ "*/.envrc", "shell start-up" },
		{ "*/.ssh/*", "ssh settings" },
	};

	if (!strstr(path, "/."))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (!fnmatch(files[i].pattern, path, 0))
			return files[i].kind;
	return NULL;
}

struct text tool_folder(const struct places *places, const char *path)
{
	size_t at = 0;

	if (places->workspace.size > 1 && path_within(text_of(path), places->workspace))
		at = places->workspace.size;
	else if (places->home.size > 1 && path_within(text_of(path), places->home))
		at = places->home.size;
	while (path[at]) {
		struct text name = { path + at + 1, strcspn(path + at + 1, "/") };
		bool in_home = at == places->home.size && path_within(text_of(path), places->home);

		at += 1 + name.size;
		if (is_one_of(name, TOOL_FOLDERS) || (in_home && is_one_of(name, AGENT_FOLDERS)))
			return (struct text){ path, at };
	}
	return text_of("");
}

struct text object_suffix(const char *path)
{
	struct text suffix = text_of(strrchr(path, '.'));

	return is_one_of(suffix, ".o .lo .gcda .gcno .pyc .class") ? suffix : text_of("");
}

bool within_workspace(const struct places *places, struct text path)
{
	return !places->workspace.size || path_within(path, places->workspace);
}
