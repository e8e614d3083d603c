// SPDX-License-Identifier: Apache-2.0
#include "history/play.h"

#define START_NOTE                                                                     \
	"{'run': {'workspace': '/ws', 'home': '/h', 'tmpdir': '/tmp/run'}, 'policy': " \
	"{'mode': 'enforce'}, 'probes': [{'kind': 'file', 'denied': true, 'control': true}]}"

json_t *parse(const char *text)
{
	AUTO_FREE char *copy = copy_string(text);
	json_error_t error;
	json_t *value;

	for (char *at = copy; *at; at++)
		if (*at == '\'')
			*at = '"';
	value = json_loads(copy, JSON_DECODE_ANY, &error);
	cr_assert_not_null(value, "%s in %s", error.text, text);
	return value;
}

struct history *play_start(void)
{
	AUTO(json_decref) json_t *notes = parse("[" START_NOTE "]");
	struct history *history = history_new();

	history_take_notes(history, notes);
	return history;
}

void play_event(struct history *history, struct event event)
{
	event.seq = history->counts.events + 1;
	if (!event.actor.process)
		event.actor.process = 1;
	history_add(history, &event);
}

struct history *play(const struct event *events)
{
	struct history *history = play_start();

	for (; events->op; events++)
		play_event(history, *events);
	return history;
}

json_t *receipt_with(const struct history *history, const char *note)
{
	static const u8 head[SHA256_BYTES] = { 0xab };
	AUTO_FREE char *text = format_string(
		"[" START_NOTE ", {'run': {'ended': 'now'}, 'teardown': {'clean': true}, "
		"'evidence': {'attempted': %llu, 'missed_probes': 0}}, %s]",
		history->counts.recorded, note ? note : "{}");
	AUTO(json_decref) json_t *notes = parse(text);

	return receipt_complete(receipt_from_notes(history, notes, head), history);
}

/* An expected null also stands for a key that is absent. */
static bool matches(const json_t *actual, json_t *expected)
{
	bool same = actual && json_typeof(actual) == json_typeof(expected);
	const char *key;
	json_t *value;
	size_t i;

	if (json_is_object(expected)) {
		json_object_foreach(expected, key, value)
			same = same && matches(json_object_get(actual, key), value);
		return same;
	}
	if (json_is_array(expected)) {
		json_array_foreach(expected, i, value)
			same = same && matches(json_array_get(actual, i), value);
		return same && json_array_size(actual) == json_array_size(expected);
	}
	return json_equal(actual ? actual : json_null(), expected);
}

void expect_json(const json_t *actual, const char *expected, const char *what)
{
	AUTO(json_decref) json_t *wanted = parse(expected);
	AUTO_FREE char *got = NULL;

	if (!matches(actual, wanted))
		got = actual ? json_dumps(actual, JSON_ENCODE_ANY) : copy_string("nothing");
	cr_expect_null(got, "%s: expected %s, got %s", what, expected, got);
}

void expect_effects(const struct event *events, const char *list, const char *expected)
{
	AUTO(history_free) struct history *history = play(events);
	AUTO(json_decref) json_t *receipt = receipt_with(history, NULL);

	expect_json(fact(receipt, "effects", list), expected, list);
}
