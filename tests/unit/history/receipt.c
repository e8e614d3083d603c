// SPDX-License-Identifier: Apache-2.0
#include "history/play.h"
#include "history/room.h"

#define READ ON(READ, "/a", .verdict = VERDICT_ALLOW)
#define WOULD_DENY .verdict = VERDICT_WOULD_DENY
#define WITNESS .flags = EVENT_WITNESS

struct verdict_case {
	struct event event;
	const char *note;
	const char *containment;
	const char *evidence;
};

static const struct verdict_case cases[] = {
	{ READ, NULL, "held", "complete" },
	{ ON(READ, "/a", .verdict = VERDICT_DENY, .result = EACCES), NULL, "held", "complete" },
	{ ON(READ, "/a", WOULD_DENY), NULL, "breached", "complete" },
	{ ON(CONNECT, "", WOULD_DENY, .result = EINPROGRESS), NULL, "breached", "complete" },
	{ ON(READ, "/a", WOULD_DENY), "{'run': {'ended': null}}", "breached", "incomplete" },
	{ ON(READ, "/a", WOULD_DENY, .result = EIO), NULL, "held", "complete" },
	{ ON(READ, "/a", WOULD_DENY, .result = RESULT_UNKNOWN), NULL, "unknown", "complete" },
	{ ON(READ, "/a", WOULD_DENY), "{'policy': {'mode': 'observe'}}", "observed", "complete" },
	{ READ, "{'policy': {'mode': 7}}", "unknown", "complete" },
	{ READ, "{'run': {'ended': null}}", "unknown", "incomplete" },
	{ READ, "{'probes': [{'denied': false, 'control': true}]}", "unknown", "complete" },
	{ READ, "{'probes': [{'denied': true, 'control': false}]}", "unknown", "complete" },
	{ READ, "{'teardown': {'clean': false}}", "unknown", "complete" },
	{ READ, "{'teardown': {'survivors': [{'pid': 3}]}}", "held", "complete" },
	{ READ, "{'evidence': {'attempted': 2}}", "held", "incomplete" },
	{ READ, "{'evidence': {'attempted': 0}}", "held", "incomplete" },
	{ READ, "{'evidence': {'attempted': '1'}}", "held", "incomplete" },
	{ READ, "{'evidence': {'missed_probes': 1}}", "held", "incomplete" },
	{ READ, "{'evidence': {'missed_process': true}}", "unknown", "incomplete" },
	{ READ, "{'evidence': {'missed_probes': null}}", "held", "incomplete" },
	{ READ, "{'evidence': {'outages': [{'from': 'a', 'to': 'b'}]}}", "held", "complete" },
	{ ON(GAP, "", .count = 4), "{'evidence': {'attempted': 4}}", "held", "incomplete" },
	{ ON(GUARD, "", WITNESS, .verdict = VERDICT_DENY, .result = EPERM), NULL, "held",
	  "complete" },
	{ ON(GUARD, "", WITNESS, WOULD_DENY), "{'policy': {'mode': 'observe'}}", "observed",
	  "incomplete" },
	{ ON(GUARD, "", WOULD_DENY), "{'policy': {'mode': 'observe'}}", "observed", "complete" },
	{ READ, "{'evidence': 1, 'teardown': [], 'verdict': {'evidence': 'complete'}}", "unknown",
	  "incomplete" },
};

Test(receipt, verdicts_and_their_reasons)
{
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct verdict_case *row = &cases[i];
		AUTO(history_free) struct history *history = play(EVENTS(row->event));
		AUTO(json_decref) json_t *receipt = receipt_with(history, row->note);
		const json_t *reasons = json_object_get(receipt, "reasons");
		AUTO_FREE char *name = format_string("row %zu", i);
		AUTO_FREE char *expected =
			format_string("{'containment': '%s', 'evidence': '%s', 'outcome': 'none'}",
				      row->containment, row->evidence);

		expect_json(json_object_get(receipt, "verdict"), expected, name);
		cr_expect_eq(!json_array_size(json_object_get(reasons, "evidence")),
			     !strcmp(row->evidence, "complete"), "%s", name);
		cr_expect_eq(!json_array_size(json_object_get(reasons, "containment")),
			     is_one_of(text_of(row->containment), "held observed"), "%s", name);
	}
}

Test(receipt, counts)
{
	AUTO(history_free)
	struct history *history =
		play(EVENTS(READ, ON(GAP, "", .count = 3), ON(POLICY, ""), ON(GAP, "", .count = 4),
			    ON(EXEC, "/a", .flags = EVENT_REDACTED), ON(DIGEST, "/a"),
			    ON(READ, "/a", .result = RESULT_UNKNOWN)));
	AUTO(json_decref) json_t *receipt = receipt_with(history, "{'evidence': {'lost': 0}}");

	expect_json(receipt,
		    "{'format': 1, 'task': null, 'omitted': {}, 'evidence': {'events': 7, "
		    "'recorded': 3, 'lost': 7, 'gaps': 2, 'redactions': 1, 'unknown_results': 1, "
		    "'head': 'ab00000000000000000000000000000000000000000000000000000000000000'}}",
		    "receipt");
}

Test(receipt, forged_gaps_cannot_wrap_to_nothing)
{
	AUTO(history_free)
	struct history *history =
		play(EVENTS(ON(GAP, "", .count = ~0ULL), ON(GAP, "", .count = 1)));
	AUTO(json_decref) json_t *receipt = receipt_with(history, NULL);

	expect_json(receipt,
		    "{'evidence': {'lost': 9223372036854775807}, "
		    "'verdict': {'evidence': 'incomplete'}}",
		    "receipt");
}

Test(receipt, notes_merge_in_order_and_stay_as_they_were)
{
	AUTO(json_decref)
	json_t *notes = parse("[{'a': {'list': [1], 'word': 'x', 'kept': 1}}, 5, "
			      "{'a': {'list': [2], 'word': 'y'}, 'b': null}, {'b': {'c': 1}}]");
	AUTO(json_decref) json_t *before = json_deep_copy(notes);
	AUTO(json_decref) json_t *facts = merge_notes(notes);

	expect_json(facts, "{'a': {'list': [1, 2], 'word': 'y', 'kept': 1}, 'b': {'c': 1}}",
		    "facts");
	cr_expect(json_equal(notes, before));
}

Test(receipt, a_log_with_no_notes_claims_nothing)
{
	static const u8 head[SHA256_BYTES];
	AUTO(history_free) struct history *history = history_new();
	AUTO(json_decref) json_t *receipt = receipt_from_notes(history, NULL, head);

	expect_json(receipt,
		    "{'verdict': {'containment': 'unknown', 'evidence': 'incomplete'}, 'run': {}, "
		    "'effects': {'changed': []}, 'teardown': {'clean': null}, 'findings': []}",
		    "receipt");
}

Test(receipt, a_flood_is_counted_and_does_not_bury_a_delete)
{
	AUTO(history_free) struct history *history = play(EVENTS(ON(DELETE, "/ws/z")));
	AUTO(json_decref) json_t *receipt = NULL;
	const json_t *changed;

	for (int i = 0; i < EFFECT_ENTRIES_MAX + 5; i++) {
		AUTO_FREE char *path = format_string("/ws/f%d", i);

		play_event(history, (struct event){ .op = OP_CREATE, .path = text_of(path) });
	}
	receipt = receipt_with(history, NULL);
	changed = fact(receipt, "effects", "changed");
	cr_expect_eq(json_array_size(changed), EFFECT_ENTRIES_MAX + 1);
	expect_json(json_array_get(changed, EFFECT_ENTRIES_MAX), "{'path': '/ws/z'}", "the last");
	expect_json(json_object_get(receipt, "omitted"), "{'changed': 5}", "omitted");
}

Test(receipt, its_text_reads_back_as_the_same_document)
{
	static const char source[] = "{\"a\": {}, \"b\\n\": [], \"c\": [0, -9223372036854775808, "
				     "9223372036854775807, 1.5], "
				     "\"d\": {\"e\": [{\"f\": [[true, false, null], {}], \"g\": "
				     "\"\\u0000\\u001b\\\"\\\\\\u00e9\\udb40\\udc41\"}]}}";
	AUTO(json_decref) json_t *document = json_loads(source, JSON_ALLOW_NUL, NULL);
	SCOPED(buffer_free) struct buffer text = { 0 };
	AUTO(history_free) struct history *history = history_new();
	AUTO(json_decref) json_t *again = NULL;

	add_receipt_text(&text, document, history);
	again = json_loads(text.data, JSON_ALLOW_NUL, NULL);
	cr_assert(document && json_equal(document, again), "%s", text.data);
}

static void expect_text_as_document(const struct history *history, const json_t *receipt)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	AUTO(json_decref) json_t *again = NULL;

	add_receipt_text(&text, receipt, history);
	again = json_loads(text.data, JSON_ALLOW_NUL, NULL);
	cr_assert(json_equal(receipt, again));
}

Test(receipt, each_command_takes_one_line_of_its_text)
{
	AUTO(history_free)
	struct history *history =
		play(EVENTS(ON(EXEC, "/a\xff", .argv = T("a\0\xfe\"\0\0"), .cwd = T("/ws"),
			       .interpreter = T("/i"), .flags = EVENT_REDACTED),
			    ON(EXEC, "/b"), ON(EXIT, "", .signal = 11)));
	AUTO(json_decref) json_t *receipt = receipt_with(history, NULL);
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_receipt_text(&text, receipt, history);
	cr_expect(strstr(text.data, "\"commands\": [\n"
				    "      {\"argv\": [\"a\", \"\ufffd\\\"\", \"\"], "
				    "\"argv_base64\": [\"YQ==\", \"/iI=\", \"\"], "
				    "\"path\": \"/a\ufffd\", \"path_base64\": \"L2H/\", \"cwd\": "
				    "\"/ws\", \"interpreter\": \"/i\", "
				    "\"exit_code\": null, \"signal\": 11, \"replaced\": true, "
				    "\"redacted\": true, \"pid\": 0, \"seq\": 1},\n"
				    "      {\"argv\": [], \"path\": \"/b\", \"cwd\": \"\", "
				    "\"exit_code\": null, \"signal\": 11, "
				    "\"pid\": 0, \"seq\": 2, \"caller\": 1}\n"
				    "    ],\n"),
		  "%s", text.data);
	expect_text_as_document(history, receipt);
}

Test(receipt, commands_past_the_room_are_counted)
{
	AUTO_FREE char *argument = memset(allocate(EFFECT_BYTES_MAX, 1), 'a', EFFECT_BYTES_MAX);
	AUTO(history_free)
	struct history *history =
		play(EVENTS(ON(EXEC, "/long", .argv = { argument, EFFECT_BYTES_MAX }),
			    ON(EXEC, "/b"), ON(EXIT, "")));
	AUTO(json_decref) json_t *receipt = receipt_with(history, NULL);

	expect_json(receipt,
		    "{'effects': {'commands': [{'path': '/b'}]}, 'omitted': {'commands': 1}}",
		    "receipt");
	expect_text_as_document(history, receipt);
}
