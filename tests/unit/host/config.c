// SPDX-License-Identifier: Apache-2.0
#include "host/config.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "policy/match.h"
#include "support/bytes.h"
#include "support/scratch.h"

static struct host_config config;
static struct error error;
static char *here;

static void start(void)
{
	scratch_enter();
	here = realpath(".", NULL);
}

static void finish(void)
{
	host_config_free(&config);
	free(here);
	scratch_leave();
}

TestSuite(host_config, .init = start, .fini = finish);

static int try_load(const char *source)
{
	host_config_free(&config);
	put_file("d.yaml", text_of(source));
	return host_config_load("d.yaml", &config, &error);
}

static void load(const char *source)
{
	cr_assert_eq(try_load(source), 0, "%s", error.text);
}

static void expect_here(const char *path, const char *name)
{
	AUTO_FREE char *wanted = format_string("%s/%s", here, name);

	cr_expect_str_eq(path, wanted);
}

static bool selects(const char *selector, const char *path)
{
	AUTO_FREE char *source = format_string("admin:\n  %s", selector);
	SCOPED(table_free) struct table table = { 0 };
	const struct selector *only;

	load(source);
	only = config.admins.items;
	cr_assert_eq(selectors_compile(&only, 1, &table, &error), 0, "%s", error.text);
	return match_path(&table, text_of(path))
		.ranks[only->kind == SELECT_EXE ? ACCESS_EXEC : ACCESS_READ];
}

Test(host_config, every_key_is_read)
{
	const struct host_rule *rules;

	load("version: 1\nrules:\n"
	     "  - {match: {exe: /made/up}, policy: a.yaml, workspace: /srv/w, user: root}\n"
	     "  - {match: {user: 4321}, policy: default}\n"
	     "  - {match: {host: yes}, policy: /etc/h.yaml}\n"
	     "admin: [{user: root}, {unit: ssh}]\nretention: {size: 10GiB, age: 30d}\n"
	     "metrics: out/s.prom\nbuffer: 1MiB\ncontrol: false\n");
	rules = config.rules.items;
	cr_assert(config.rules.count == 3 && config.admins.count == 2);
	cr_expect_eq(rules[0].match.kind, SELECT_EXE);
	cr_expect_str_eq(rules[0].match.text, "exe: /made/up");
	cr_expect_str_eq(rules[0].origin, "d.yaml:3");
	expect_here(rules[0].policy, "a.yaml");
	cr_expect_str_eq(rules[0].workspace, "/srv/w");
	cr_expect_str_eq(rules[0].user, "root");
	cr_expect(rules[1].match.kind == SELECT_USER && rules[1].match.uid == 4321);
	cr_expect_str_eq(rules[1].policy, "default");
	cr_expect(!rules[1].workspace && !rules[1].user && rules[2].match.kind == SELECT_HOST);
	cr_expect(config.admins.items[0].kind == SELECT_USER && config.admins.items[0].uid == 0);
	cr_expect_str_eq(config.admins.items[1].pattern, "/**/ssh.service");
	cr_expect_str_eq(config.admins.items[1].origin, "d.yaml:6");
	cr_expect(config.max_bytes == 10ULL << 30 && config.max_age == 30 * 86400 * SECOND);
	expect_here(config.metrics, "out/s.prom");
	cr_expect(config.ring_bytes == 1 << 20 && !config.control);
}

Test(host_config, what_is_left_out_has_a_default)
{
	load("\xef\xbb\xbfversion: 1\r\nrules:\r\n");
	cr_expect(!config.rules.count && !config.admins.count && !config.metrics);
	cr_expect(!config.max_bytes && !config.max_age);
	cr_expect(config.ring_bytes == 32 << 20 && config.control);
}

Test(host_config, selectors_mean_what_people_write)
{
	static const struct {
		const char *selector, *match, *miss;
	} cases[] = {
		{ "exe: /made//up/./a", "/made/up/a", "/made/up/a/b" },
		{ "exe: /made/up/**", "/made/up/a/b", "/made/upper" },
		{ "exe: /made/{a,b\\,c}/[x,]", "/made/b,c/,", "/made/b/x" },
		{ "cgroup: /agents/*/", "/agents/a", "/agents/a/b" },
		{ "cgroup: /sys/fs/cgroup/agents", "/agents", "/sys/fs/cgroup/agents" },
		{ "cgroup: /", "/", "/a" },
		{ "unit: ssh", "/system.slice/ssh.service", "/system.slice/xssh.service" },
		{ "unit: a.slice", "/a.slice", "/a.slice.service" },
		{ "unit: org.made.up", "/org.made.up.service", "/org.made.up" },
		{ "unit: bot@*", "/a/b/bot@1.service", "/a/bot@1.scope" },
		{ "unit: bot.*", "/bot.scope", "/bot" },
		{ "unit: '{a,b.scope}'", "/x/a.service", "/x/b.service" },
		{ "unit: memory", "/system.slice/_memory.service", "/__memory.service" },
		{ "unit: _a.scope", "/__a.scope", "/a.scope" },
		{ "unit: memos", "/memos.service", "/_memos.service" },
		{ "unit: a\\x2db", "/a\\x2db.service", "/ax2db.service" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cr_expect(selects(cases[i].selector, cases[i].match), "%s", cases[i].selector);
		cr_expect(!selects(cases[i].selector, cases[i].miss), "%s", cases[i].selector);
	}
}

Test(host_config, a_program_is_known_by_its_real_path)
{
	static const char *const forms[] = { "link", "bin/a*", "{link,other}", "bin/**" };
	AUTO_FREE char *real = format_string("%s/r,[e]al/agent", here);

	cr_assert(!mkdir("r,[e]al", 0700) && !symlink("r,[e]al", "bin") &&
		  !symlink("bin/agent", "link"));
	put_file(real, BYTES(""));
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		AUTO_FREE char *selector = format_string("exe: '%s/%s'", here, forms[i]);

		cr_expect(selects(selector, real), "%s", selector);
	}
}

Test(host_config, a_mistake_is_told_with_its_place_and_a_fix)
{
	static const char *const cases[][2] = {
		{ "", "1:1: the file is empty" },
		{ "version: 2", "1:10: this sworn reads only" },
		{ "rule: []", "1:1: unknown key \"rule\"; did you mean \"rules\"?" },
		{ "rules: [{match: {user: 0}}]", "1:9: this rule has no policy" },
		{ "rules: [{policy: base}]", "1:9: this rule has no match" },
		{ "rules: [{match: {user: 0}, policy: defualt}]",
		  "1:36: there is no preset or file \"defualt\"; did you mean \"default\"?" },
		{ "rules: [{match: {user: 0}, policy: default.}]", "1:36: there is no preset" },
		{ "rules: [{match: {user: 0}, policy: ~/p.yaml}]", "1:36: policy cannot have ~" },
		{ "rules: [{match: {user: 0}, policy: [a]}]", "1:36: policy takes text" },
		{ "rules: [{match: {user: 0}, policy: base, user: no-one}]",
		  "1:48: there is no user" },
		{ "rules: [{match: {host: true}, policy: base}]",
		  "1:9: a rule for the whole host" },
		{ "rules: [{match: {host: false}, policy: base}]", "1:24: host can only be true" },
		{ "admin: {host: true}", "1:8: admin cannot be the whole host" },
		{ "admin: root", "1:8: admin must hold keys" },
		{ "admin: {exe: }", "1:8: admin needs a value" },
		{ "admin: {exe: ''}", "1:14: exe cannot be empty" },
		{ "admin: {exe: /a, user: 0}", "1:24: admin has both exe and user" },
		{ "admin: {cgruop: /a}", "1:9: unknown key \"cgruop\" under admin; did you mean" },
		{ "admin: {exe: agent}", "1:14: exe takes a path that starts with /" },
		{ "admin: {exe: '/${HOME}/a'}", "1:14: exe takes a path that starts with /" },
		{ "admin: {exe: /usr}", "1:14: /usr is a folder" },
		{ "admin: {cgroup: '/a['}", "1:17: a [ is never closed" },
		{ "admin: {unit: a/b}", "1:15: unit takes a name" },
		{ "admin: {unit: a.timer}", "1:15: a .timer unit has no processes" },
		{ "admin: {unit: a@.service}", "1:15: a template has no processes" },
		{ "admin: {user: 4294967295}", "1:15: there is no user" },
		{ "admin: {user: -1}", "1:15: there is no user" },
		{ "retention: {size: 10}", "1:19: retention.size cannot be \"10\"" },
		{ "retention: {age: 30}", "1:18: retention.age cannot be \"30\"" },
		{ "retention: {age: 0d}", "1:18: retention.age cannot be \"0d\"" },
		{ "buffer: 32MB", "1:9: buffer cannot be \"32MB\": it must be a power of two" },
		{ "buffer: 4GiB", "1:9: buffer cannot be" },
		{ "buffer: 0", "1:9: buffer cannot be" },
		{ "control: flase", "1:10: control cannot be \"flase\"; did you mean \"false\"?" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *wanted = format_string("d.yaml:%s", cases[i][1]);

		cr_expect_eq(try_load(cases[i][0]), -EINVAL, "%s", cases[i][0]);
		cr_expect(text_starts_with(text_of(error.text), text_of(wanted)), "%s", error.text);
		cr_expect(!config.rules.items && !config.admins.items);
	}
	cr_expect_eq(host_config_load("absent.yaml", &config, &error), -ENOENT);
	cr_expect_eq(host_config_load(".", &config, &error), -EINVAL);
}

static void expect_limit(const char *key, const char *item, int most)
{
	SCOPED(buffer_free) struct buffer source = { 0 };

	buffer_printf(&source, "%s:\n", key);
	for (int i = 0; i < most; i++)
		buffer_printf(&source, "- %s\n", item);
	load(source.data);
	buffer_printf(&source, "- %s\n", item);
	cr_expect(try_load(source.data) && strstr(error.text, "at most"));
}

Test(host_config, the_limits_are_exact)
{
	expect_limit("rules", "{match: {user: 1}, policy: base}", 32);
	expect_limit("admin", "user: 1", 16);
}

Test(host_config, a_cgroup_deeper_than_the_kernel_looks_is_refused)
{
	SCOPED(buffer_free) struct buffer source = { 0 };

	buffer_add_string(&source, "admin:\n  cgroup: /sys/fs/cgroup/**");
	for (int level = 0; level < 31; level++)
		buffer_add_string(&source, "/a");
	load(source.data);
	buffer_add_string(&source, "/*");
	cr_expect_eq(try_load(source.data), -EINVAL);
	cr_expect(strstr(error.text, "d.yaml:2:11: that cgroup is 32 levels deep"), "%s",
		  error.text);
}
