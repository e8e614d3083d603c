// SPDX-License-Identifier: Apache-2.0
#include "history/receipt.h"

#include <errno.h>

#include "history/command_json.h"
#include "history/effects.h"
#include "history/notes.h"
#include "history/outcome.h"
#include "history/verdict.h"

#define RECEIPT_FORMAT 1

/* Every key is there, in one order, however early the log stops. */
static json_t *empty_receipt(void)
{
	return json_pack(
		"{si sn sn s{} s{} s{} s{s[]} s[] sn s{} s{} s{s[] s[]} s{s[] sn} sn sn sn}",
		"format", RECEIPT_FORMAT, "verdict", "reasons", "run", "host", "runtime", "policy",
		"unenforced", "probes", "effects", "revision", "output", "evidence", "blind_spots",
		"outages", "teardown", "survivors", "clean", "task", "findings", "omitted");
}

static json_t *facts_of(const json_t *notes)
{
	AUTO(json_decref) json_t *all = json_pack("[o]", empty_receipt());

	for (size_t i = 0; i < json_array_size(notes); i++)
		json_array_append(all, json_array_get(notes, i));
	return merge_notes(all);
}

static void add_counts(json_t *receipt, const struct counts *counts, const u8 head[SHA256_BYTES])
{
	SCOPED(buffer_free) struct buffer hex = { 0 };

	if (!json_is_object(json_object_get(receipt, "evidence")))
		json_object_set_new(receipt, "evidence", json_object());
	add_hex(&hex, (struct text){ (const char *)head, SHA256_BYTES });
	json_object_update_new(json_object_get(receipt, "evidence"),
			       json_pack("{sI sI sI sI ss sI sI}", "events", counts->events,
					 "recorded", counts->recorded, "lost", counts->lost, "gaps",
					 counts->gaps, "head", hex.data, "redactions",
					 counts->redacted, "unknown_results",
					 counts->unknown_results));
}

json_t *receipt_from_notes(const struct history *history, const json_t *notes,
			   const u8 head[SHA256_BYTES])
{
	json_t *receipt = facts_of(notes);

	/* What is computed comes after the notes, so that no note can stand in for it. */
	json_object_set_new(receipt, "format", json_integer(RECEIPT_FORMAT));
	add_verdict(receipt, history);
	add_counts(receipt, &history->counts, head);
	add_effects(receipt, history);
	add_outcome(receipt);
	return receipt;
}

json_t *receipt_brief(const struct history *history, const struct reader *reader)
{
	return receipt_from_notes(history, reader_notes(reader), reader_status(reader)->head);
}

json_t *receipt_complete(json_t *brief, const struct history *history)
{
	json_object_set_new(json_object_get(brief, "effects"), "commands",
			    commands_to_json(&history->commands));
	return brief;
}

json_t *receipt_build(const struct history *history, const struct reader *reader)
{
	return receipt_complete(receipt_brief(history, reader), history);
}

int receipt_stored(struct reader *reader, json_t **out, struct error *error)
{
	SCOPED(buffer_free) struct buffer stored = { 0 };
	json_error_t problem;
	json_t *receipt;
	int err;

	if (reader_status(reader)->integrity != INTEGRITY_CLOSED)
		return -ENOENT;
	err = reader_attachment(reader, RECEIPT_FILE, &stored, error);
	if (err)
		return err;
	receipt = json_loadb(stored.size ? stored.data : "", stored.size, JSON_ALLOW_NUL, &problem);
	if (!receipt)
		return fail(error, EINVAL, RECEIPT_FILE ":%d: %s", problem.line, problem.text);
	*out = receipt;
	return 0;
}
