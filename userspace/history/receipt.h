// SPDX-License-Identifier: Apache-2.0
/*
 * The receipt of docs/receipt.md. It is a function of the log alone, so it can be built again from
 * any run folder, also a live or unfinished one.
 *
 * What events cannot tell comes from notes: JSON objects shaped like parts of the receipt. They are
 * merged in order: objects key by key, arrays appended, anything else replaced.
 *
 * At the start:
 *	run:      id, command, workspace, user, uid, home, tmpdir, invoked_by, started, adopted,
 *	          inherited: [{fd, path, access}], and if adopted, target and selector
 *	host:     name, boot_id, kernel
 *	runtime:  version, backend, bpf_sha256
 *	policy:   name, sha256, mode, nested_sandboxes, on_loss, unenforced: [{rule, reason}],
 *	          absent: [path], reloads: [], grants: []
 *	probes:   [{kind, denied, control}], the last two true if that half went as it should
 *	revision: before
 *	evidence: blind_spots: [string], telemetry
 *	protection, for a command: mounts, and lists of private folders, of the real paths that are
 *	          shared in them, of hidden files left as_committed, and of the reversible rules
 * As processes are adopted, and as the policy changes: more entries for its lists.
 * After a crash:
 *	evidence: outages: [{from, to}]
 * At the end (`run.ended` marks the end note):
 *	run:      ended, exit_code, ended_by: exit | signal | stop | recover | budget:NAME
 *	revision: after
 *	output:   stdout: {sha256, bytes}, stderr: {sha256, bytes}
 *	evidence: attempted, missed_probes
 *	teardown: survivors: [{pid, exe}], clean
 *	protection: hidden: [{path, rule, reads_as}], hidden_links: [{path, link}], quarantined:
 *	          [{kind, path, kept, setting}], removed_folders: [{path}], kept: [{folder, path}],
 *	          failures: [{action, path, reason}], unshared: [{op, path}], omitted: {LIST: count}
 * With a task:
 *	task:     id, owner, file, sha256, listed (the last digest from before the start); then
 *	          checks, checks_from and fresh_folder; then claims, as claims/judge.h gives them
 *
 * Times are RFC 3339 strings, and `command` is an array of strings.
 */
#pragma once

#include "history/history.h"

#define RECEIPT_FILE "receipt.json"

/* `history` holds all of the reader's events. The caller owns the result. */
json_t *receipt_build(const struct history *history, const struct reader *reader);

/* The same with `effects.commands` empty, which is most of the work for most runs. */
json_t *receipt_brief(const struct history *history, const struct reader *reader);

/* Fills in a brief receipt's commands, and returns it. */
json_t *receipt_complete(json_t *brief, const struct history *history);

/* A brief receipt from a log's parts: its array of notes, and the head of its chain. */
json_t *receipt_from_notes(const struct history *history, const json_t *notes,
			   const u8 head[SHA256_BYTES]);

/*
 * Parses the folder's receipt, which even when signed may hold anything. -ENOENT unless the run is
 * closed and has one: a recovered run may go on past its receipt.
 */
int receipt_stored(struct reader *reader, json_t **out, struct error *error);

/* Appends the content of RECEIPT_FILE, with the commands from `history`. */
void add_receipt_text(struct buffer *out, const json_t *brief, const struct history *history);
