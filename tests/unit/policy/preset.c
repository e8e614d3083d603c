// SPDX-License-Identifier: Apache-2.0
#include "bounds.h"
#include "rig.h"

RIG_SUITE(policy_preset);

Test(policy_preset, each_grants_what_it_says)
{
	static const char *const cases[][3] = {
		/* path, under base, under default */
		{ "/usr/bin/git", "r-x", "r-x" },
		{ "/etc/ssl/openssl.cnf", "r--", "r--" },
		{ "/proc/self/maps", "r--", "r--" },
		{ "/sys/fs/cgroup/a/memory.max", "r--", "r--" },
		{ "/dev/null", "rw-", "rw-" },
		{ "/dev/pts/3", "rw-", "rw-" },
		{ "tmp/x", "rw-", "rw-" },
		{ "/tmp/x", "---", "rw-" },
		{ "ws/a.c", "---", "rwx" },
		{ "ws/.git/config", "---", "rwx" },
		{ "ws/.git/hooks", "---", "rwx" },
		{ "ws/a/.git/hooks/pre-push.sample", "---", "rwx" },
		{ "ws/.git/hooks/pre-push", "---", "r-x" },
		{ "ws/.git/hooks/a.sample/b", "---", "r-x" },
		{ "ws/a/.git/hooks/pre-push", "---", "r-x" },
		{ "ws/.git/modules/a/hooks/pre-push", "---", "r-x" },
		{ "ws/.claude/settings.json", "---", "r-x" },
		{ "ws/a/.env", "---", "---" },
		{ "ws/node_modules/a/.env", "---", "rwx" },
		{ "home/.gitconfig", "---", "r--" },
		{ "home/.npm/_logs/a", "---", "rw-" },
		{ "home/.npm/_npx/a", "---", "r--" },
		{ "home/.bashrc", "---", "---" },
		{ "out/a", "---", "---" },
	};

	for (size_t preset = 1; preset <= 2; preset++) {
		cr_assert_null(rig_try_file(preset == 1 ? "base" : "default"), "%s",
			       rig.error.text);
		cr_expect_eq(rig.table.size, TABLE_CELLS_SMALL);
		for (size_t i = 0; i < COUNT_OF(cases); i++)
			expect_rights(cases[i][0], cases[i][preset]);
	}
}

Test(policy_preset, no_secret_of_the_system_is_readable)
{
	static const char *const secrets[] = {
		"/etc/shadow",
		"/etc/shadow-",
		"/etc/gshadow",
		"/etc/sudoers",
		"/etc/sudoers.d/a",
		"/etc/ssh/ssh_host_ed25519_key",
		"/etc/ssl/private/a.key",
		"/etc/pki/tls/private/a.key",
		"/etc/krb5.keytab",
		"/etc/environment",
		"/usr/local/etc/ssh/key",
		"/proc/1/environ",
		"/proc/kcore",
		"/dev/mem",
		"/dev/sda",
		"/var/lib/sworn/key",
		"/run/secrets/a",
	};

	cr_assert_null(rig_try_file("default"));
	for (size_t i = 0; i < COUNT_OF(secrets); i++)
		expect_rights(secrets[i], "---");
}

Test(policy_preset, credentials_stay_denied_when_a_policy_opens_the_home_folder)
{
	rig_load("extends: default\nfiles: {write: [~]}");
	expect_rights("home/notes", "rw-");
	expect_rights("home/.ssh/id_ed25519", "---");
	expect_rights("home/.aws/credentials", "---");
	expect_rights("home/.gitconfig", "r--");
	expect_rights("home/.ssh/known_hosts", "rw-");
}

Test(policy_preset, the_hooks_cannot_be_swapped_but_ordinary_folders_move)
{
	cr_assert_null(rig_try_file("default"));
	cr_expect(rig_fence("ws/.git/hooks") & FENCE_ANCHORED);
	cr_expect(rig_fence("ws/a/.git") & FENCE_ANCHORED);
	cr_expect_not(rig_fence("ws/node_modules/.bin/tool") & FENCE_ANCHORED);
	cr_expect_eq(rig_fence("ws/a"), rig_fence("ws/b/c"));
}

Test(policy_preset, a_system_path_is_settled_within_a_few_bytes)
{
	const char *path = "/usr/include/linux/bpf.h";
	struct match match;
	size_t fed = 0;

	cr_assert_null(rig_try_file("default"));
	match = automaton_start(rig.table.cells);
	while (match.state != STATE_DONE && path[fed])
		automaton_feed(rig.table.cells, rig.table.size - 1, (const u8 *)&path[fed++], 1,
			       &match);
	cr_expect(rank_allows(match.ranks[ACCESS_READ]));
	cr_expect_leq(fed, strlen("/usr/include/"));
}

Test(policy_preset, default_refuses_the_root_and_the_home_folder)
{
	rig.context.workspace = "/";
	rig_refuses("extends: default", "p.yaml:1:10:", "--workspace");
	rig.context.workspace = rig.context.home;
	rig_refuses("extends: default", "p.yaml:1:10:", "home folder");
	rig_load("extends: base");
}
