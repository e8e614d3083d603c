// SPDX-License-Identifier: Apache-2.0
#include <arpa/inet.h>

#include "host_name.h"
#include "rig.h"

RIG_SUITE(policy_hostname);

static struct match ask(const char *name, u16 port)
{
	return match_host(&rig.table, text_of(name), PROTOCOL_TCP, port);
}

static bool connects(const char *name, u16 port)
{
	return rank_allows(ask(name, port).ranks[ACCESS_CONNECT]);
}

static bool resolves(const char *name)
{
	return rank_allows(match_question(&rig.table, text_of(name)).ranks[ACCESS_CONNECT]);
}

static bool allowed_for(struct match match, const char *program)
{
	return rank_allows(
		match_program(&rig.table, match, text_of(program)).ranks[ACCESS_CONNECT]);
}

Test(policy_hostname, a_name_is_allowed_whole_and_on_its_ports)
{
	rig_load("network: {allow: ['API.test.:443', 'db:5000-5999', 'udp/time.test']}");
	cr_expect(connects("api.test", 443) && connects("db", 5000) && connects("db", 5999));
	cr_expect(!connects("api.test", 80) && !connects("db", 6000) && !connects("time.test", 1));
	cr_expect(!connects("x.api.test", 443) && !connects("api.test.x", 443));
	cr_expect(!connects("pi.test", 443) && !connects("", 443));
	cr_expect(resolves("api.test") && resolves("time.test") && !resolves("x.api.test"));
	cr_expect(!match_host(&rig.table, text_of("api.test"), PROTOCOL_UDP, 443)
			   .ranks[ACCESS_CONNECT]);
}

Test(policy_hostname, a_wildcard_is_any_depth_below_and_a_deny_wins)
{
	rig_load("network: {allow: ['*.cdn.test'],\n"
		 "          deny: ['*.bad.cdn.test', 'ssh.cdn.test:22']}");
	cr_expect(connects("a.cdn.test", 1) && connects("a.b.cdn.test", 1));
	cr_expect(!connects("cdn.test", 1) && !connects("notcdn.test", 1));
	cr_expect(!connects(".cdn.test", 1) && !connects("a?b.cdn.test", 1));
	cr_expect(!connects("a.bad.cdn.test", 1) && !resolves("a.bad.cdn.test"));
	cr_expect(!connects("ssh.cdn.test", 22) && connects("ssh.cdn.test", 23));
	cr_expect(resolves("ssh.cdn.test"));
}

Test(policy_hostname, a_private_address_needs_its_rule_to_say_so)
{
	rig_load("network: {allow: [a.test, {host: [b.test, c.test], private: true}],\n"
		 "          deny: [c.test]}");
	cr_expect(!ask("a.test", 1).ranks[ACCESS_PRIVATE]);
	cr_expect(rank_allows(ask("b.test", 1).ranks[ACCESS_PRIVATE]) && connects("b.test", 1));
	cr_expect_eq(RANK_EFFECT(ask("c.test", 1).ranks[ACCESS_PRIVATE]), EFFECT_DENY);
}

Test(policy_hostname, which_addresses_are_private)
{
	static const char *const cases[][2] = {
		{ "::ffff:127.0.0.1", "::ffff:128.0.0.1" },
		{ "::ffff:10.255.0.1", "::ffff:11.0.0.1" },
		{ "::ffff:172.31.0.1", "::ffff:172.32.0.1" },
		{ "::ffff:192.168.0.1", "::ffff:192.0.2.1" },
		{ "::ffff:192.0.0.192", "::ffff:192.1.0.1" },
		{ "::ffff:169.254.0.1", "::ffff:169.255.0.1" },
		{ "::ffff:100.127.0.1", "::ffff:100.128.0.1" },
		{ "::ffff:0.0.0.0", "::ffff:1.0.0.0" },
		{ "::ffff:224.0.0.1", "::ffff:223.0.0.1" },
		{ "::1", "2001:db8::1" },
		{ "fe80::1", "2000::" },
		{ "fd00::1", "3fff::1" },
		{ "64:ff9b::10.0.0.1", "64:ff9b::192.0.2.1" },
	};

	for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
		u8 address[16];

		cr_assert_eq(inet_pton(AF_INET6, cases[i / 2][i % 2], address), 1);
		cr_expect_eq(address_is_private(address), i % 2 == 0, "%s", cases[i / 2][i % 2]);
	}
}

Test(policy_hostname, a_rule_with_programs_waits_for_one)
{
	static const u8 address[16] = { [10] = 0xff, 0xff, 192, 0, 2, 7 };
	struct match by_address;

	rig_load("network: {allow: [{host: ['a.test:443', '192.0.2.0/24'], programs: [/x/git]},\n"
		 "                  {host: '*.test:443', programs: ['/y/{curl,wget}']}]}");
	by_address = match_endpoint(&rig.table, PROTOCOL_TCP, address, 22);
	cr_expect(!connects("a.test", 443) && !by_address.ranks[ACCESS_CONNECT]);
	cr_expect(resolves("a.test"));
	cr_expect(allowed_for(ask("a.test", 443), "/x/git") && allowed_for(by_address, "/x/git"));
	cr_expect(allowed_for(ask("a.test", 443), "/y/wget"));
	cr_expect(!allowed_for(ask("b.test", 443), "/x/git") &&
		  !allowed_for(by_address, "/y/curl"));
	cr_expect(!allowed_for(ask("a.test", 443), "/x/gitk"));
	cr_expect_eq(ask("a.test", 80).state, STATE_DONE);
}

Test(policy_hostname, a_search_domain_gives_a_name_a_second_spelling)
{
	SCOPED(strings_free) string_list domains = { 0 };
	SCOPED(strings_free) string_list names = { 0 };

	rig_load("network: {allow: ['db:5432', '*.cdn', {host: git, programs: /x/git}]}");
	array_push(&domains, copy_string("corp.test"));
	policy_add_search(rig.policy, &domains);
	table_free(&rig.table);
	cr_assert_eq(policy_compile(rig.policy, &rig.table, &rig.error), 0);
	cr_expect(connects("db.corp.test", 5432) && connects("db", 5432));
	cr_expect(resolves("a.cdn.corp.test") && !resolves("other.corp.test"));
	cr_expect_eq(ask("git", 22).state, ask("git.corp.test", 22).state);
	policy_allowed_names(rig.policy, &names);
	cr_assert_eq(names.count, 4);
	cr_expect_str_eq(names.items[1], "db.corp.test");
}

Test(policy_hostname, allowed_names_close_the_ways_round_the_resolver)
{
	static const u8 stub[16] = { [10] = 0xff, 0xff, 127, 0, 0, 53 };

	for (int named = 0; named < 2; named++) {
		rig_load(named ? "network: {allow: [a.test, 'unix:/run/**']}"
			       : "network: {allow: [localhost, 'unix:/run/**'], deny: a.test}");
		cr_expect_neq(rank_allows(rig_rank(ACCESS_CONNECT, "/run/nscd/socket")), named);
		cr_expect_neq(rank_allows(match_endpoint(&rig.table, PROTOCOL_UDP, stub, DNS_PORT)
						  .ranks[ACCESS_LISTEN]),
			      named);
	}
}

Test(policy_hostname, a_doubtful_rule_is_refused)
{
	static const char *const cases[][2] = {
		{ "allow: ['api.*.test']", "whole first label" },
		{ "allow: ['*api.test']", "whole first label" },
		{ "allow: [.cdn.test]", "write *.example.test" },
		{ "allow: [a..test]", "from 1 to 63" },
		{ "allow: [a.test/path]", "no path" },
		{ "allow: ['https://a.test']", "a URL cannot be a rule" },
		{ "allow: [bücher.test]", "xn--" },
		{ "allow: ['a b.test']", "only letters" },
		{ "allow: [0x7f.1]", "not an IP address or a host name" },
		{ "allow: ['a.test:https']", "the port must be a number" },
		{ "allow: [{host: []}]", "host is empty" },
		{ "allow: [{host: a.test, programs: []}]", "programs is empty" },
		{ "allow: [{host: a.test, programs: }]", "programs is empty" },
		{ "allow: [{host: a.test, programs: [git]}]", "/usr/bin/git" },
		{ "allow: [{host: a.test, privat: true}]", "did you mean \"private\"" },
		{ "deny: [{host: a.test, programs: [/x]}]", "only under network.allow" },
		{ "listen: ['a.test:80']", "takes addresses" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *yaml = format_string("network: {%s}", cases[i][0]);

		rig_refuses(yaml, "p.yaml:1:", cases[i][1]);
	}
}
