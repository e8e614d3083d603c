// SPDX-License-Identifier: Apache-2.0
/* A run as an in-toto runtime-trace statement, signed in a DSSE envelope. */
#include <ctype.h>
#include <errno.h>

#include "evidence/digest.h"
#include "evidence/key.h"
#include "evidence/store.h"
#include "export/export.h"
#include "history/changes.h"
#include "history/notes.h"
#include "history/receipt.h"
#include "history/remarks.h"

#define PAYLOAD_TYPE "application/vnd.in-toto+json"
#define OWN_SUBJECT "sworn:"
#define READS_MAX 100000

struct reads {
	struct map paths;
	u64 omitted; /* events */
};

static json_t *json_hex(const u8 *bytes, size_t size)
{
	SCOPED(buffer_free) struct buffer hex = { 0 };

	add_hex(&hex, (struct text){ (const char *)bytes, size });
	return json_string(hex.data);
}

static json_t *json_base64(struct text bytes)
{
	SCOPED(buffer_free) struct buffer encoded = { 0 };

	add_base64(&encoded, bytes);
	return json_string(encoded.data);
}

static json_t *json_digest_of(struct text bytes)
{
	u8 digest[SHA256_BYTES];

	sha256_of(bytes, digest);
	return json_hex(digest, sizeof(digest));
}

static json_t *json_uri(const char *start, struct text rest)
{
	SCOPED(buffer_free) struct buffer uri = { 0 };

	buffer_add_string(&uri, start);
	for (size_t i = 0; i < rest.size; i++) {
		u8 byte = (u8)rest.data[i];

		if (isalnum(byte) || (byte && strchr("/-._~", byte)))
			buffer_add_byte(&uri, (char)byte);
		else
			buffer_printf(&uri, "%%%02X", byte);
	}
	return json_string(uri.data);
}

static json_t *describe_file(struct text path, const char *access)
{
	SCOPED(buffer_free) struct buffer name = { 0 };

	add_valid_utf8(&name, path);
	return json_pack("{ss% so s{ss}}", "name", name.data, name.size, "uri",
			 json_uri("file://", path), "annotations", "access", access);
}

static int take_read(void *context, const struct event *event, u32 proc)
{
	struct reads *reads = context;

	(void)proc;
	if (event->op != OP_READ || !may_have_effect(event) ||
	    (event->flags & (EVENT_DIRECTORY | EVENT_PRIVATE)) ||
	    !text_starts_with(event->path, text_of("/")))
		return 0;
	if (map_count(&reads->paths) < READS_MAX)
		intern(&reads->paths, event->path);
	else
		reads->omitted += !map_find(&reads->paths, event->path);
	return 0;
}

/* What the run made in its workspace is what a policy will ask about, so it is a subject too. */
static void add_changes(json_t *files, json_t *subjects, const struct history *history)
{
	SCOPED(change_list_free) change_list changes = { 0 };
	const struct places *places = &history->places;

	list_changes(&history->files, places->tmpdir, &changes);
	array_for_each(change, &changes) {
		json_t *file = describe_file(text_of(change->path), change_name(change->kind));
		SCOPED(buffer_free) struct buffer name = { 0 };
		const char *start;
		json_t *digest;

		json_array_append_new(files, file);
		set_if_any(json_object_get(file, "annotations"), "from", text_of(change->from));
		if (!change->digest || change->digest->result)
			continue;
		digest =
			json_pack("{so}", "sha256", json_hex(change->digest->sha256, SHA256_BYTES));
		json_object_set_new(file, "digest", digest);
		if (!within_workspace(places, text_of(change->path)) ||
		    change->kind == CHANGE_MAYBE_MODIFIED ||
		    routine_group(places, change->path, change->from).size)
			continue;
		add_safe_path(&name, text_of(change->path), places);
		/* The run chooses its files' names, and none may pass for the log or the receipt.
		 */
		start = text_starts_with(buffer_text(&name), text_of(OWN_SUBJECT)) ? "./" : "";
		json_array_append_new(subjects, json_pack("{ss+ sO}", "name", start, name.data,
							  "digest", digest));
	}
}

/* The predicate has no place for these, and a trace without them would claim too much. */
static json_t *describe_evidence(const json_t *receipt, const struct log_status *status,
				 const struct reads *reads)
{
	static const char *const parts[] = { "verdict", "reasons",  "evidence", "run",
					     "runtime", "teardown", "probes",	"revision",
					     "omitted", "task" };
	json_t *evidence = json_pack("{so}", "signer",
				     json_hex(status->signer.bytes, sizeof(status->signer.bytes)));

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		json_object_set(evidence, parts[i], json_object_get(receipt, parts[i]));
	json_object_set(evidence, "denied", fact(receipt, "effects", "denied"));
	set_number(evidence, "omitted_reads", reads->omitted);
	return evidence;
}

static json_t *describe_trace(const json_t *receipt, const struct log_status *status, json_t *files)
{
	static const char *const lists[] = { "lookups", "connections", "proxied", "listeners",
					     "accepted" };
	json_t *network = json_array(), *metadata = json_object(), *process;

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		json_array_extend(network, fact(receipt, "effects", lists[i]));
	set_if_any(metadata, "buildStartedOn", json_text(fact(receipt, "run", "started")));
	set_if_any(metadata, "buildFinishedOn", json_text(fact(receipt, "run", "ended")));
	process = json_pack("{so ss}", "hostID",
			    json_uri("urn:sworn:host:", json_text(fact(receipt, "host", "name"))),
			    "type", "urn:sworn:run:v1");
	set_word(process, "event", status->run_id);
	return json_pack("{s{ss sO} so s{sO so so} so}", "monitor", "type", "urn:sworn:monitor:v1",
			 "tracePolicy", json_object_get(receipt, "policy"), "monitoredProcess",
			 process, "monitorLog", "process", fact(receipt, "effects", "commands"),
			 "network", network, "fileAccess", files, "metadata", metadata);
}

/* A log need not bind a receipt, but one that it does bind must be read. */
static int add_own_subjects(json_t *subjects, struct reader *reader, struct error *error)
{
	SCOPED(buffer_free) struct buffer stored = { 0 };
	int err = reader_attachment(reader, RECEIPT_FILE, &stored, error);

	json_array_append_new(subjects,
			      json_pack("{ss s{so}}", "name", OWN_SUBJECT "log", "digest", "sha256",
					json_hex(reader_status(reader)->head, SHA256_BYTES)));
	if (err)
		return err == -ENOENT ? 0 : err;
	json_array_append_new(subjects,
			      json_pack("{ss s{so}}", "name", OWN_SUBJECT RECEIPT_FILE, "digest",
					"sha256", json_digest_of(buffer_text(&stored))));
	return 0;
}

static json_t *make_statement(struct reader *reader, const struct history *history,
			      const struct reads *reads, json_t *subjects)
{
	const struct log_status *status = reader_status(reader);
	AUTO(json_decref) json_t *receipt = receipt_build(history, reader);
	json_t *files = json_array(), *trace;

	add_changes(files, subjects, history);
	for (const void *path = map_first(&reads->paths); path; path = map_next(path))
		json_array_append_new(files, describe_file(map_key(path), "read"));
	trace = describe_trace(receipt, status, files);
	json_object_set_new(trace, "urn:sworn:evidence:v1",
			    describe_evidence(receipt, status, reads));
	return json_pack("{ss sO ss so}", "_type", "https://in-toto.io/Statement/v1", "subject",
			 subjects, "predicateType",
			 "https://in-toto.io/attestation/runtime-trace/v0.1", "predicate", trace);
}

static int write_envelope(FILE *out, const json_t *statement, const struct signing_key *key,
			  struct error *error)
{
	AUTO_FREE char *payload = json_dumps(statement, JSON_COMPACT);
	const struct public_key *public = key_public(key);
	AUTO(json_decref) json_t *envelope = NULL;
	u8 signature[SIGNATURE_BYTES];

	if (!payload || key_sign_envelope(key, PAYLOAD_TYPE, text_of(payload), signature))
		return fail(error, EIO, "cannot sign the statement");
	envelope = json_pack("{ss so s[{so so}]}", "payloadType", PAYLOAD_TYPE, "payload",
			     json_base64(text_of(payload)), "signatures", "keyid",
			     json_hex(public->bytes, sizeof(public->bytes)), "sig",
			     json_base64((struct text){ (char *)signature, sizeof(signature) }));
	json_dumpf(envelope, out, JSON_COMPACT);
	fputc('\n', out);
	return 0;
}

static int read_key(const char *file, struct signing_key **key, struct error *error)
{
	struct error cause;

	if (file)
		return key_read(file, key, error);
	if (!key_of_host(state_dir(), key, &cause))
		return 0;
	return fail(error, EACCES,
		    "%s; only its owner can sign with this host's key, so give one of your own "
		    "with --sign-with",
		    cause.text);
}

int export_in_toto(const struct export_job *job, struct error *error)
{
	const struct log_status *status = reader_status(job->reader);
	AUTO(lineage_free) struct lineage *lineage = lineage_new(reader_notes(job->reader));
	AUTO(key_free) struct signing_key *key = NULL;
	AUTO(json_decref) json_t *subjects = json_array();
	AUTO(json_decref) json_t *statement = NULL;
	struct reads reads = { 0 };
	int err;

	/* A signature of ours would turn anyone's folder into trusted evidence. */
	if (!status->trusted || status->integrity != INTEGRITY_CLOSED)
		return fail(error, EKEYREJECTED,
			    "only a closed run from a trusted signer can be attested");
	err = read_key(job->signing_key, &key, error);
	err = err ?: add_own_subjects(subjects, job->reader, error);
	err = err ?: lineage_read(lineage, job->reader, take_read, &reads, error);
	if (!err)
		statement = make_statement(job->reader, lineage->history, &reads, subjects);
	map_free(&reads.paths);
	return err ?: write_envelope(job->out, statement, key, error);
}
