// SPDX-License-Identifier: Apache-2.0
/* The parser and the rules, held against the git that is installed. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "base/file.h"
#include "git/properties.h"
#include "support/bytes.h"
#include "support/scratch.h"

#define FILE_BYTES_MAX 65536

/* Nothing of the user's may reach git: neither configuration nor a variable such as GIT_DIR. */
static void enter(void)
{
	scratch_enter();
	clearenv();
	setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
	setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
	setenv("GIT_ALLOW_PROTOCOL", "file", 1);
}

TestSuite(real_git, .init = enter, .fini = scratch_leave);

static bool run(const char *script, struct buffer *output)
{
	FILE *pipe = popen(script, "r"); /* NOLINT(cert-env33-c): the scripts are constants. */

	cr_assert(pipe);
	cr_assert_eq(read_all(fileno(pipe), FILE_BYTES_MAX, output), 0);
	return pclose(pipe) == 0;
}

#define ADD_ONE_OF(file, choices) buffer_add_string(file, (choices)[rand() % COUNT_OF(choices)])

/* Bytes chosen freely would hardly ever be well formed, so most of a line follows the grammar. */
static void add_random_line(struct buffer *file)
{
	static const char *const headers[] = {
		"", "", " ", "[a]", "[A.b] ", "[a \"B\"]\t", "[a\t\"\\\"\\x\"]\r", "[.]", "[ \"\"]"
	};
	static const char *const names[] = { "k=", "K-1 = ", "k\t=\t", "k = v", "k", "#", "" };
	static const char *const parts[] = { "v",    "W",    " ",    "  ",     "\"\"", "\" ;\t\r\"",
					     "#",    ";",    "\\\n", "\\\r\n", "\\n",  "\\b",
					     "\\\\", "\\\"", "[b]",  "=",      "\xff" };
	static const char *const ends[] = { "\n", "\n", "\r\n", "\t\n", "\r\r\n", "" };
	static const char noise[] = "\"\\[]\r\t\f\n.";

	ADD_ONE_OF(file, headers);
	ADD_ONE_OF(file, names);
	for (int count = rand() % 5; count > 0 && file->size && strchr(file->data, '='); count--)
		ADD_ONE_OF(file, parts);
	ADD_ONE_OF(file, ends);
	if (file->size && rand() % 6 == 0)
		file->data[rand() % file->size] = noise[rand() % sizeof(noise)];
}

static bool git_lists(struct text file, struct buffer *listed)
{
	unlink("file");
	put_file("file", file);
	return run("exec git config --file file --list -z 2>/dev/null", listed);
}

static void compare_with_git(struct text file)
{
	SCOPED(git_settings_free) git_setting_list settings = { 0 };
	SCOPED(buffer_free) struct buffer ours = { 0 };
	SCOPED(buffer_free) struct buffer theirs = { 0 };
	size_t good = git_config_parse(file, &settings);

	array_for_each(setting, &settings) {
		buffer_add_string(&ours, setting->key);
		if (setting->value)
			buffer_printf(&ours, "\n%s", setting->value);
		buffer_add_byte(&ours, '\0');
	}
	cr_assert(git_lists((struct text){ file.data, good }, &theirs), "%s", file.data);
	cr_assert(text_equal(buffer_text(&ours), buffer_text(&theirs)), "%s", file.data);
	/* Only a tab, a carriage return or a NUL can make the parser stricter than git. */
	if (good < file.size && good + strcspn(file.data + good, "\t\r") == file.size)
		cr_assert_not(git_lists(file, &theirs), "%s", file.data);
}

Test(real_git, reads_random_files_as_the_parser_does)
{
	srand(1);
	for (int round = 0; round < 300; round++) {
		SCOPED(buffer_free) struct buffer file = { 0 };

		buffer_add_string(&file, round % 10 ? "" : "\xef\xbb\xbf");
		for (int lines = 1 + rand() % 4; lines > 0; lines--)
			add_random_line(&file);
		compare_with_git(buffer_text(&file));
		cr_assert(properties_hold(buffer_text(&file)), "%s", file.data);
	}
}

static const char everyday_work[] =
	"exec 2>&1; set -e\n"
	"git init -b main first; cd first\n"
	"git config user.name 'A. Person'; git config user.email a@a.test\n"
	"git config uploadpack.allowFilter true\n"
	"git commit --allow-empty -m one; cd ..\n"
	"git init --bare --shared origin.git\n"
	"git clone --bare first bare.git\n"
	"git clone --mirror first mirror.git\n"
	"git clone --filter=blob:none --no-tags \"file://$PWD/first\" partial\n"
	"cd first\n"
	"git remote add origin ../origin.git; git push -u origin main\n"
	"git remote add -t main --tags other git@a.test:b.git\n"
	"git submodule add \"$PWD/../bare.git\" module; git commit -m two\n"
	"git worktree add --track -b side ../side origin/main\n"
	"git -C ../side sparse-checkout set --sparse-index folder\n"
	"cd ..\n"
	"git clone --recurse-submodules first recursive\n"
	"git clone first later; git -C later submodule update --init\n";

static size_t judged;

static int judge_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	SCOPED(git_settings_free) git_setting_list settings = { 0 };
	SCOPED(buffer_free) struct buffer file = { 0 };
	const char *name = path + place->base;

	(void)status;
	if (type != FTW_F || (strcmp(name, "config") && strcmp(name, "config.worktree")))
		return 0;
	cr_assert_eq(read_file(AT_FDCWD, path, FILE_BYTES_MAX, &file), 0);
	cr_expect_eq(git_config_parse(buffer_text(&file), &settings), file.size, "%s", path);
	array_for_each(setting, &settings)
		cr_expect_eq(git_setting_is_harmless(setting->key, setting->value),
			     strcmp(setting->key, "core.worktree") != 0, "%s: %s", path,
			     setting->key);
	judged += settings.count;
	return 0;
}

Test(real_git, writes_only_harmless_settings_in_everyday_work)
{
	SCOPED(buffer_free) struct buffer output = { 0 };

	cr_assert(run(everyday_work, &output), "%s", output.data);
	cr_assert_eq(nftw(".", judge_file, 16, FTW_PHYS), 0);
	cr_expect_gt(judged, 80);
}
