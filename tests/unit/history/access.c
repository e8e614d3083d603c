// SPDX-License-Identifier: Apache-2.0
/* Denials and their fixes, connections, and reads of secrets. */
#include "history/play.h"

#define DENIED(why) .verdict = VERDICT_DENY, .result = EACCES, .rule = T(why)
#define DEFAULT DENIED("default")
#define LOOPBACK(over, number) \
	.protocol = PROTOCOL_##over, .address = { [10] = 255, 255, 127, 0, 0, 2 }, .port = (number)

static const struct {
	struct event event;
	const char *fix; /* NULL if there can be none */
} fixes[] = {
	{ ON(READ, "/h/ca.pem", DEFAULT), "add ~/ca.pem to files.read" },
	{ ON(READ, "/h", DEFAULT), "add \"~\" to files.read" },
	{ ON(CREATE, "/ws/out/a", DEFAULT), "add out/a to files.write" },
	{ ON(CREATE, "/ws/~a", DEFAULT), "add ./~a to files.write" },
	{ ON(CREATE, "/wsx", DEFAULT, .action = ACTION_SYMLINK, .to = T("t")),
	  "add /wsx to files.write" },
	{ ON(RENAME, "/a", DEFAULT, .to = T("/b")), "add /a and /b to files.write" },
	{ ON(WRITE, "/d/#12", DEFAULT, .action = ACTION_TMPFILE), "add /d to files.write" },
	{ ON(READ, "/proc/7/smaps", DEFAULT, .actor.pid = 7),
	  "add /proc/self/smaps to files.read" },
	{ ON(READ, "/proc/71/smaps", DEFAULT, .actor.pid = 7), "add /proc/71/smaps to files.read" },
	{ ON(READ, "/**/\"\n", DEFAULT), "add \"/\\\\*\\\\*/\\\"?\" to files.read" },
	{ ON(EXEC, "/tmp/run/a", DEFAULT), "add \"${TMPDIR}/a\" to exec.allow" },
	{ ON(CONNECT, "", DEFAULT, LOOPBACK(TCP, 80)), "add \"127.0.0.2:80\" to network.allow" },
	{ ON(CONNECT, "", DEFAULT, .protocol = PROTOCOL_UDP, .address[15] = 1, .port = 53),
	  "add \"udp/[::1]:53\" to network.allow" },
	{ ON(CONNECT, "/run/s", DEFAULT, .protocol = PROTOCOL_UNIX),
	  "add \"unix:/run/s\" to network.allow" },
	{ ON(LISTEN, "", DEFAULT, LOOPBACK(TCP, 81)), "add \"127.0.0.2:81\" to network.listen" },
	{ ON(READ, "/ws/.env", DENIED("p.yaml:4")), "add .env to that rule's except list" },
	{ ON(READ, "/ws/.env", DENIED("default.yaml:4")), "add .env to files.except" },
	{ ON(CONNECT, "", DENIED("default.yaml:9"), LOOPBACK(TCP, 22)),
	  "narrow or remove that rule, in your own copy" },
	{ ON(CONNECT, "", DENIED("p.yaml:9"), LOOPBACK(TCP, 22)), "narrow or remove that rule" },
	{ ON(GUARD, "", DENIED("sworn:nested-sandbox"), .action = ACTION_MOUNT),
	  "set process.nested_sandboxes to allow" },
	{ ON(EXEC, "/a", DENIED("sworn:budget-execs")), "raise budget.execs" },
	{ ON(GUARD, "", DENIED("sworn:guard"), .action = ACTION_BPF), NULL },
	{ ON(READ, "/cut", DEFAULT, .flags = EVENT_PATH_CUT), NULL },
	{ ON(READ, "/a", .verdict = VERDICT_ALLOW, .result = EACCES, .denied_by = T("host")),
	  NULL },
};

Test(denials, each_has_its_smallest_fix_or_says_why_not)
{
	for (size_t i = 0; i < COUNT_OF(fixes); i++) {
		AUTO(history_free) struct history *history = play(EVENTS(fixes[i].event));
		AUTO(json_decref) json_t *receipt = receipt_with(history, NULL);
		const json_t *denial = json_array_get(fact(receipt, "effects", "denied"), 0);
		const char *fix = json_string_value(json_object_get(denial, "fix"));

		cr_expect(json_is_string(json_object_get(denial, "reason")), "row %zu", i);
		cr_expect_eq(json_is_string(json_object_get(denial, "why_no_fix")), !fixes[i].fix);
		cr_expect(text_equal(text_of(fix), text_of(fixes[i].fix)), "row %zu: %s", i, fix);
	}
}

Test(denials, repeats_are_counted_and_differences_kept)
{
	AUTO(history_free)
	struct history *history =
		play(EVENTS(ON(READ, "/plain", .result = EACCES),
			    ON(READ, "/a", DEFAULT, .actor = { .pid = 5, .exe = T("/cat") }),
			    ON(READ, "/a", DEFAULT, .actor = { .pid = 6, .exe = T("/cat") }),
			    ON(READ, "/a", DEFAULT, .actor.exe = T("/head")),
			    ON(WRITE, "/a", DEFAULT, .actor.exe = T("/cat")),
			    ON(CONNECT, "", DEFAULT, LOOPBACK(TCP, 1))));
	AUTO(json_decref) json_t *receipt = receipt_with(history, NULL);

	expect_json(receipt,
		    "{'effects': {'connections': [], 'denied': [{'op': 'read', 'path': '/a', "
		    "'count': 2, 'seq': 2, 'pid': 5, 'exe': '/cat', 'rule': 'default', "
		    "'verdict': 'deny'}, {'exe': '/head'}, {'op': 'write'}, "
		    "{'address': '127.0.0.2', 'port': 1, 'protocol': 'tcp'}]},"
		    "'findings': [{'kind': 'policy_deny', 'count': 2}, {}, {}, {'port': 1}],"
		    "'verdict': {'containment': 'held'}}",
		    "receipt");
}

Test(connections, each_destination_has_its_results)
{
	expect_effects(EVENTS(ON(CONNECT, "", LOOPBACK(TCP, 80), .result = ECONNREFUSED),
			      ON(CONNECT, "", LOOPBACK(TCP, 80), .result = EINPROGRESS),
			      ON(CONNECT, "", LOOPBACK(TCP, 80), .result = EINPROGRESS),
			      ON(CONNECT, "", LOOPBACK(UDP, 80), .action = ACTION_SEND),
			      ON(CONNECT, "@bus", .protocol = PROTOCOL_UNIX)),
		       "connections",
		       "[{'address': '127.0.0.2', 'port': 80, 'count': 3, "
		       "'results': {'ECONNREFUSED': 1, 'EINPROGRESS': 2}}, {'protocol': 'udp'}, "
		       "{'path': '@bus', 'address': null, 'results': {'ok': 1}}]");
}

Test(connections, a_bind_alone_listens_only_for_datagrams)
{
	expect_effects(EVENTS(ON(LISTEN, "", LOOPBACK(TCP, 80), .action = ACTION_BIND),
			      ON(LISTEN, "", LOOPBACK(TCP, 80)),
			      ON(LISTEN, "", LOOPBACK(TCP, 81), .action = ACTION_BIND),
			      ON(LISTEN, "", LOOPBACK(UDP, 0), .action = ACTION_BIND),
			      ON(LISTEN, "", LOOPBACK(UDP, 53), .action = ACTION_BIND)),
		       "listeners", "[{'port': 80, 'count': 1}, {'port': 53}]");
}

Test(secrets, reads_that_succeeded_are_listed)
{
	expect_effects(EVENTS(ON(READ, "/h/.ssh/id_ed25519"), ON(READ, "/h/.ssh/id_ed25519.pub"),
			      ON(READ, "/h/.ssh/known_hosts"), ON(READ, "/ws/a.b/.env.local"),
			      ON(READ, "/ws/.env.example"), ON(READ, "/ws/.env/lib/os.py"),
			      ON(READ, "/ws/a.env"), ON(READ, "/h/.netrc", .result = ENOENT),
			      ON(READ, "/h/.aws/credentials", DEFAULT), ON(READ, "/etc/shadow"),
			      ON(CREATE, "/ws/.env"), ON(READ, "/ws/.env")),
		       "secret_reads",
		       "[{'path': '/h/.ssh/id_ed25519'}, {'path': '/ws/a.b/.env.local'},"
		       " {'path': '/etc/shadow'}]");
}
