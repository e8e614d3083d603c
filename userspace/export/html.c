// SPDX-License-Identifier: Apache-2.0
/*
 * A run as one page. The run goes in as JSON, which the page's script turns into text nodes and
 * never into markup; the page's own policy forbids every request and every other script.
 */
#include "base/embed.h"
#include "evidence/digest.h"
#include "export/export.h"
#include "export/html_events.h"
#include "history/notes.h"
#include "history/outline.h"
#include "history/receipt.h"
#include "history/remarks.h"

#define PROCESSES_MAX 20000
#define REMARKS_MAX 40000
#define PLAIN_REMARKS_MAX 12 /* for each process */

EMBED(page_style, "userspace/export/page.css");
EMBED(page_parts_script, "userspace/export/page_parts.js");
EMBED(page_sections_script, "userspace/export/page_sections.js");

struct page_data {
	const struct lineage *lineage;
	struct wire wire;
	struct buffer text;
	size_t remarks;
};

static void page_data_release(struct page_data *data)
{
	wire_free(&data->wire);
	buffer_free(&data->text);
}

static void set_short_path(json_t *entry, const char *key, const struct places *places,
			   struct text path)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	if (path.size)
		add_safe_path(&text, path, places);
	set_if_any(entry, key, buffer_text(&text));
}

static void annotate_change(json_t *entry, const struct change *change, const struct places *places)
{
	SCOPED(buffer_free) struct buffer group = { 0 };

	if (add_routine_group(&group, change, places))
		set_word(entry, "group", group.data);
	set_if_any(entry, "warning", text_of(change_warning(change, places)));
	set_number(entry, "seq", change->cause);
}

/* The receipt has these changes in the same order, but may leave some out. */
static void annotate_changes(json_t *entries, const struct history *history)
{
	SCOPED(change_list_free) change_list changes = { 0 };
	SCOPED(buffer_free) struct buffer path = { 0 };
	size_t at = 0;

	list_changes(&history->files, history->places.tmpdir, &changes);
	array_for_each(change, &changes) {
		json_t *entry = json_array_get(entries, at);

		buffer_clear(&path);
		add_valid_utf8(&path, text_of(change->path));
		if (json_says(json_object_get(entry, "path"), path.data) &&
		    (u64)json_integer_value(json_object_get(entry, "seq")) == change->touch.seq) {
			annotate_change(entry, change, &history->places);
			at++;
		}
	}
}

/* Adds what the script would otherwise have to work out a second time. */
static void annotate(json_t *receipt, const struct lineage *lineage)
{
	static const char *const lists[] = { "changed",	     "denied",	     "connections",
					     "listeners",    "not_started",  "secret_reads",
					     "own_programs", "proxied",	     "accepted",
					     "lookups",	     "hidden_reads", "quarantined" };
	const struct places *places = &lineage->history->places;
	json_t *entry;
	size_t at;

	json_object_del(json_object_get(receipt, "effects"), "commands");
	json_object_del(receipt, "findings");
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		json_array_foreach(fact(receipt, "effects", lists[i]), at, entry) {
			u64 seq = (u64)json_integer_value(json_object_get(entry, "seq"));

			set_number(entry, "actor", lineage_actor(lineage, seq));
			set_short_path(entry, "path", places,
				       json_text(json_object_get(entry, "path")));
			set_short_path(entry, "to", places,
				       json_text(json_object_get(entry, "to")));
			set_short_path(entry, "from", places,
				       json_text(json_object_get(entry, "from")));
		}
	}
}

static void put_receipt(struct page_data *data, json_t *receipt)
{
	AUTO_FREE char *dumped = NULL;

	annotate_changes(fact(receipt, "effects", "changed"), data->lineage->history);
	annotate(receipt, data->lineage);
	dumped = json_dumps(receipt, JSON_COMPACT);
	wire_raw(&data->wire, "receipt", text_of(dumped));
}

static void put_built(struct page_data *data)
{
	put_page_text(&data->wire, buffer_text(&data->text));
	buffer_clear(&data->text);
}

/* In the order of REMARK_FIELDS in page_parts.js. Returns how many are left out. */
static u64 put_remarks(struct page_data *data, const struct proc *proc)
{
	struct wire *wire = &data->wire;
	u64 plain = 0, left_out = 0;

	wire_open_list(wire, NULL);
	for_each_remark(remark, proc) {
		bool is_plain = remark->kind == REMARK_READ_OWN ||
				(remark->kind == REMARK_CHANGE && !remark->warning);

		if (remark->contained)
			continue;
		if ((is_plain && ++plain > PLAIN_REMARKS_MAX) || data->remarks >= REMARKS_MAX) {
			left_out++;
			continue;
		}
		data->remarks++;
		wire_open_list(wire, NULL);
		put_json_word(wire, NULL, remark_kind_name(remark->kind));
		put_json_word(wire, NULL, remark->word);
		put_page_text(wire, remark->subject);
		put_json_word(wire, NULL, remark->warning);
		put_json_number(wire, NULL, remark->seq);
		put_json_number(wire, NULL, remark->count);
		put_json_number(wire, NULL, remark->contents);
		put_json_number(wire, NULL, lineage_actor(data->lineage, remark->written));
		wire_close(wire);
	}
	wire_close(wire);
	return left_out;
}

/* In the order of PROCESS_FIELDS in page_parts.js. */
static void put_process(struct page_data *data, u32 number)
{
	const struct lineage *lineage = data->lineage;
	const struct proc *proc = proc_at(lineage, number);
	struct wire *wire = &data->wire;
	char status[STATUS_BYTES];

	proc_status(status, proc);
	wire_open_list(wire, NULL);
	put_json_number(wire, NULL, number);
	put_json_number(wire, NULL, proc->above);
	put_json_number(wire, NULL, proc->pid);
	put_json_number(wire, NULL, page_time(lineage, proc->start));
	put_json_number(wire, NULL,
			page_time(lineage, proc->ended ? proc->end : lineage->history->last_time));
	put_json_word(wire, NULL, status);
	wire_bool(wire, 0, NULL, proc->replaced);
	if (number)
		add_proc_command(&data->text, proc);
	put_built(data);
	if (proc->cwd.size)
		add_safe_path(&data->text, proc->cwd, &lineage->history->places);
	put_built(data);
	put_json_number(wire, NULL, put_remarks(data, proc));
	wire_close(wire);
}

/* Marks in `wanted` the processes that it lists. */
static void put_outline(struct page_data *data, const char *key, bool all, bool *wanted)
{
	SCOPED(outline_free) outline rows = { 0 };
	struct wire *wire = &data->wire;

	outline_make(data->lineage, all, &rows);
	wire_open(wire, 0, key);
	put_json_number(wire, "total", rows.count);
	wire_open_list(wire, "rows");
	for (size_t i = 0; i < rows.count && i < PROCESSES_MAX; i++) {
		wanted[rows.items[i].proc] = true;
		wire_open_list(wire, NULL);
		put_json_number(wire, NULL, rows.items[i].proc);
		put_json_number(wire, NULL, rows.items[i].depth);
		put_json_number(wire, NULL, rows.items[i].folded);
		wire_close(wire);
	}
	wire_close(wire);
	wire_close(wire);
}

static void put_processes(struct page_data *data)
{
	const struct lineage *lineage = data->lineage;
	AUTO_FREE bool *wanted = allocate(lineage->procs.count, sizeof(*wanted));

	wanted[0] = true;
	put_outline(data, "folded", false, wanted);
	put_outline(data, "unfolded", true, wanted);
	for (size_t number = lineage->procs.count - 1; number; number--)
		wanted[lineage->procs.items[number].above] |= wanted[number];
	wire_open_list(&data->wire, "processes");
	for (u32 number = 0; number < lineage->procs.count; number++)
		if (wanted[number])
			put_process(data, number);
	wire_close(&data->wire);
}

static void put_run(struct page_data *data, const json_t *receipt, const struct log_status *status)
{
	SCOPED(buffer_free) struct buffer command = { 0 };
	struct wire *wire = &data->wire;

	add_json_words(&command, fact(receipt, "run", "command"));
	add_shell_words(&data->text, buffer_text(&command));
	put_json_text(wire, "command", buffer_text(&data->text));
	buffer_clear(&data->text);
	put_json_word(wire, "id", status->run_id);
	wire_bool(wire, 0, "trusted", status->trusted);
	wire_id(wire, 0, "signer",
		(struct text){ (const char *)status->signer.bytes, PUBLIC_KEY_BYTES });
	if (status->integrity != INTEGRITY_CLOSED)
		wire_text(wire, 0, "unfinished", text_of(status->problem));
	put_json_number(wire, "duration",
			page_time(data->lineage, data->lineage->history->last_time));
}

static char *source_hash(const char *source)
{
	struct buffer encoded = { 0 };
	u8 digest[SHA256_BYTES];

	sha256_of(text_of(source), digest);
	add_base64(&encoded, (struct text){ (const char *)digest, sizeof(digest) });
	return encoded.data;
}

/* Only a "<" can end a script element, and in JSON one can only be within a string. */
static void write_data(FILE *out, struct text json)
{
	for (const char *angle; (angle = memchr(json.data, '<', json.size));) {
		size_t before = (size_t)(angle - json.data);

		fwrite(json.data, 1, before, out);
		fputs("\\u003c", out);
		json = (struct text){ angle + 1, json.size - before - 1 };
	}
	fwrite(json.data, 1, json.size, out);
}

/* The verdicts are words of our own, and so need no escaping. */
static void write_page(FILE *out, const json_t *receipt, struct text json)
{
	AUTO_FREE char *script = format_string("%s%s", page_parts_script, page_sections_script);
	AUTO_FREE char *script_hash = source_hash(script);
	AUTO_FREE char *style_hash = source_hash(page_style);

	fprintf(out,
		"<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; base-uri 'none'; "
		"form-action 'none'; require-trusted-types-for 'script'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n"
		"<title>sworn report</title>\n<style>%s</style>\n</head>\n<body>\n"
		"<noscript><p>Containment %s, evidence %s, outcome %s. The rest of this report "
		"needs JavaScript.</p></noscript>\n"
		"<script id=\"run\" type=\"application/json\">",
		script_hash, style_hash, page_style,
		json_string_value(fact(receipt, "verdict", "containment")),
		json_string_value(fact(receipt, "verdict", "evidence")),
		json_string_value(fact(receipt, "verdict", "outcome")));
	write_data(out, json);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
}

int export_html(const struct export_job *job, struct error *error)
{
	AUTO(lineage_free) struct lineage *lineage = lineage_new(reader_notes(job->reader));
	SCOPED(page_events_free) struct page_events events = { .lineage = lineage };
	SCOPED(page_data_release) struct page_data data = { .lineage = lineage, .wire.json = true };
	AUTO(json_decref) json_t *receipt = NULL;
	int err = lineage_read(lineage, job->reader, page_events_add, &events, error);

	if (err)
		return err;
	receipt = receipt_brief(lineage->history, job->reader);
	wire_open(&data.wire, 0, NULL);
	put_run(&data, receipt, reader_status(job->reader));
	put_receipt(&data, receipt);
	put_processes(&data);
	page_events_write(&events, &data.wire);
	wire_close(&data.wire);
	write_page(job->out, receipt, buffer_text(&data.wire.out));
	return 0;
}
