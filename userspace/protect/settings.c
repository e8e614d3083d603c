// SPDX-License-Identifier: Apache-2.0
/*
 * Takes unsafe settings that the run wrote out of a git configuration, and leaves the harmless
 * ones. A setting is blanked where it stands, because a reader may have the file open already, and
 * to take git's lock would make the run's next command fail.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "base/file.h"
#include "git/config.h"
#include "protect/query.h"
#include "protect/state.h"

/* In the journal, for a name without a value. No line of a configuration can give it. */
#define NO_VALUE "\r\n"

struct config {
	struct protection *protection;
	const char *git;
	const char *path;
	string_list scopes;
	struct buffer content;
	git_setting_list settings;
	struct text malformed; /* the end of the file, which git may or may not reject */
};

static void config_free(struct config *config)
{
	strings_free(&config->scopes);
	buffer_free(&config->content);
	git_settings_free(&config->settings);
}

static int load(struct config *config, int file)
{
	int err;
	size_t good;

	buffer_clear(&config->content);
	git_settings_free(&config->settings);
	err = file < 0 ? file : read_all(file, CONTENT_BYTES_MAX, &config->content);
	if (err)
		return err;
	good = git_config_parse(buffer_text(&config->content), &config->settings);
	config->malformed =
		(struct text){ config->content.data + good, config->content.size - good };
	return 0;
}

static const char *value_of(const struct git_setting *setting)
{
	return setting->value ? setting->value : NO_VALUE;
}

/* `git remote rename` moves a remote's settings, so those are also known without its name. */
static char *for_any_remote(const char *key)
{
	return fnmatch("remote.*.*", key, 0) ? copy_string(key)
					     : format_string("remote%s", strrchr(key, '.'));
}

/* A remote's name can itself be unsafe, and then none of its settings is harmless. */
static bool has_plain_remote(const char *key)
{
	AUTO_FREE char *prune = format_string("%.*s.prune", (int)(strrchr(key, '.') - key), key);

	return git_setting_is_harmless(prune, NULL);
}

static bool is_known(const struct config *config, const char *key, const char *value)
{
	AUTO_FREE char *general = for_any_remote(key);
	bool may_move = strcmp(general, key) != 0 && has_plain_remote(key);

	array_for_each(scope, &config->scopes)
		if (journal_has(&config->protection->journal,
				RECORD("setting", *scope, key, value)) ||
		    (may_move && journal_has(&config->protection->journal,
					     RECORD("remote's setting", *scope, general, value))))
			return true;
	return false;
}

static void trust(const struct config *config, const char *key, const char *value)
{
	struct journal *journal = &config->protection->journal;
	AUTO_FREE char *general = for_any_remote(key);

	for (size_t i = 0; i < OWN_SCOPES; i++) {
		journal_add(journal, RECORD("setting", config->scopes.items[i], key, value));
		if (strcmp(general, key) != 0)
			journal_add(journal, RECORD("remote's setting", config->scopes.items[i],
						    general, value));
	}
}

/* A submodule names its checkout, and that names the submodule's git folder. */
static bool is_own_worktree(const struct config *config, const struct git_setting *setting)
{
	AUTO_FREE char *named = NULL;
	AUTO_FREE char *folder = NULL;
	AUTO_FREE char *pointer = NULL;
	AUTO_FREE char *target = NULL;
	const char *workspace = config->protection->workspace;

	if (strcmp(setting->key, "core.worktree") != 0 || !setting->value)
		return false;
	named = *setting->value == '/' ? copy_string(setting->value)
				       : child_path(config->git, setting->value);
	folder = realpath(named, NULL);
	if (!folder || !path_within(text_of(folder), text_of(workspace)) ||
	    strstr(folder + strlen(workspace), "/."))
		return false;
	pointer = child_path(folder, ".git");
	target = pointer_target(pointer);
	return target && !strcmp(target, config->git);
}

static bool is_unsafe(const struct config *config, const struct git_setting *setting)
{
	if (git_setting_is_harmless(setting->key, setting->value) ||
	    is_known(config, setting->key, value_of(setting)))
		return false;
	if (!is_own_worktree(config, setting))
		return true;
	/* `git mv` moves the checkout before it changes this. */
	trust(config, setting->key, setting->value);
	return false;
}

static bool has_new_malformed_end(const struct config *config)
{
	AUTO_FREE char *id = config->malformed.size ? git_blob_id(config->malformed, 64) : NULL;

	return id && !is_known(config, "", id);
}

/* A file in the workspace that the configuration already includes is as good as a part of it. */
static void follow_include(const struct config *config, const struct git_setting *setting)
{
	struct protection *protection = config->protection;
	AUTO_FREE char *folder = parent_path(config->path);
	AUTO_FREE char *path = NULL;

	if (!setting->value || fnmatch("include*.path", setting->key, 0) != 0)
		return;
	if (!strncmp(setting->value, "~/", 2))
		path = follow_without_links(protection->user->home, text_of(setting->value + 2));
	else
		path = follow_without_links(folder, text_of(setting->value));
	if (!path || !journal_add(&protection->journal, RECORD("included", path)))
		return;
	intern(&protection->included, text_of(path));
	inspect(protection, path, BY_OUTSIDER);
}

static void trust_all(const struct config *config)
{
	AUTO_FREE char *id = config->malformed.size ? git_blob_id(config->malformed, 64) : NULL;

	array_for_each(setting, &config->settings) {
		if (!git_setting_is_harmless(setting->key, setting->value))
			trust(config, setting->key, value_of(setting));
		follow_include(config, setting);
		if (!strcmp(setting->key, "core.hookspath") && setting->value)
			guard_hooks_path(config->protection, config->git, setting->value);
	}
	if (id)
		trust(config, "", id);
}

static bool is_clean(const struct config *config)
{
	array_for_each(setting, &config->settings)
		if (is_unsafe(config, setting))
			return false;
	return !has_new_malformed_end(config);
}

static int blank(int file, size_t start, size_t end)
{
	AUTO_FREE char *blanks = format_string("%-*s", (int)(end - start), "#");

	return pwrite(file, blanks, end - start, (off_t)start) < 0 ? -errno : 0;
}

static bool is_present(const struct config *config, const char *key, const char *value)
{
	array_for_each(setting, &config->settings)
		if (!strcmp(setting->key, key) && !strcmp(value_of(setting), value))
			return true;
	return false;
}

/* `git config` writes a new value over the old, which was the user's. */
static void add_overwritten(const struct config *config, const char *key, struct buffer *out)
{
	const char *value = NULL;

	journal_for_each(known, &config->protection->journal, "setting")
		if (!strcmp(known.fields[0], config->git) && !strcmp(known.fields[1], key))
			value = known.fields[2];
	if (value && !is_present(config, key, value))
		git_setting_format(out, key, strcmp(value, NO_VALUE) != 0 ? value : NULL);
}

static int remove_setting(const struct config *config, int file, const struct git_setting *setting,
			  struct buffer *restored)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	git_setting_format(&text, setting->key, setting->value);
	quarantine_text(config->protection, config->path, setting->key, buffer_text(&text));
	add_overwritten(config, setting->key, restored);
	return blank(file, setting->start, setting->end);
}

static int remove_unsafe(struct config *config)
{
	SCOPED(buffer_free) struct buffer restored = { 0 };
	AUTO_FD int file = user_open_file(config->path, O_RDWR);
	int err = load(config, file);
	size_t size = config->content.size;

	/* A second line ends one that the file leaves continued. */
	buffer_add_string(&restored, "\n\n");
	for (size_t i = 0; !err && i < config->settings.count; i++)
		if (is_unsafe(config, &config->settings.items[i]))
			err = remove_setting(config, file, &config->settings.items[i], &restored);
	if (!err && has_new_malformed_end(config)) {
		quarantine_text(config->protection, config->path, "", config->malformed);
		err = blank(file, size - config->malformed.size, size);
	}
	if (!err && restored.size > 2 &&
	    pwrite(file, restored.data, restored.size, (off_t)size) < 0)
		return -errno;
	return err;
}

void check_settings(struct protection *protection, const char *git, const struct entry *entry)
{
	SCOPED(config_free)
	struct config config = { .protection = protection, .git = git, .path = entry->path };
	AUTO_FD int file = user_open_file(entry->path, O_RDONLY);
	int err = load(&config, file);

	repository_scopes(protection, git, &config.scopes);
	journal_add(&protection->journal, RECORD("git file", entry->path));
	if (entry->actor == BY_OUTSIDER) {
		trust_version(protection, entry->path);
		trust_all(&config);
		return;
	}
	if (!err && !is_clean(&config))
		err = remove_unsafe(&config);
	/* A link, or a file too large to look through. */
	if (err && err != -ENOENT && !has_trusted_version(protection, entry->path))
		take_back(protection, entry->path, "git settings");
}

bool has_unsafe_settings(struct protection *protection, const char *path, int file)
{
	AUTO_FREE char *git = parent_path(path);
	SCOPED(config_free)
	struct config config = { .protection = protection, .git = git, .path = path };

	if (!text_starts_with(text_of(basename(path)), text_of("config")) ||
	    !journal_has(&protection->journal, RECORD("git file", path)))
		return false;
	repository_scopes(protection, git, &config.scopes);
	return load(&config, file) || !is_clean(&config);
}

static bool is_blanked(const char *line)
{
	const char *mark = line + strspn(line, " \t");

	return mark[0] == '#' && mark[1] == ' ' && !mark[1 + strspn(mark + 1, " ")];
}

static bool have_same_settings(const struct config *config, struct text other)
{
	SCOPED(git_settings_free) git_setting_list settings = { 0 };
	bool same = git_config_parse(other, &settings) == other.size &&
		    settings.count == config->settings.count;

	for (size_t i = 0; same && i < settings.count; i++)
		same = !strcmp(settings.items[i].key, config->settings.items[i].key) &&
		       !strcmp(value_of(&settings.items[i]), value_of(&config->settings.items[i]));
	return same;
}

static int drop_blanked_lines(const char *path)
{
	SCOPED(config_free) struct config config = { 0 };
	SCOPED(buffer_free) struct buffer kept = { 0 };
	AUTO_FD int file = user_open_file(path, O_RDWR);
	int err = load(&config, file);

	for (char *rest = config.content.data; !err && rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		if (!is_blanked(line))
			buffer_printf(&kept, "%s\n", line);
	}
	if (err || !have_same_settings(&config, buffer_text(&kept)))
		return err;
	return pwrite(file, kept.data, kept.size, 0) < 0 || ftruncate(file, (off_t)kept.size)
		       ? -errno
		       : 0;
}

/* With git's own lock, which nothing of the run's can want any more. */
static void tidy(const char *path)
{
	AUTO_FREE char *lock = format_string("%s.lock", path);

	if (user_create(lock, S_IFREG | 0600, text_of(NULL)))
		return;
	drop_blanked_lines(path);
	user_remove(lock);
}

void tidy_settings(struct protection *protection)
{
	SCOPED(map_free) struct map paths = { 0 };

	journal_for_each(taken, &protection->journal, "setting taken")
		intern(&paths, text_of(taken.fields[0]));
	for (const void *path = map_first(&paths); path; path = map_next(path))
		tidy(map_key(path).data);
}
