// SPDX-License-Identifier: Apache-2.0
#include "export/database.h"

#include <errno.h>

#include "base/clock.h"
#include "base/embed.h"
#include "evidence/event_json.h"
#include "export/export.h"
#include "export/library.h"
#include "history/changes.h"
#include "history/notes.h"
#include "history/receipt.h"
#include "history/remarks.h"

EMBED(database_schema, "userspace/export/schema.sql");

struct sqlite_calls sqlite;

/* Takes a row's values in the order of its table's columns. What is not given is NULL. */
struct inserter {
	sqlite3_stmt *statement;
	int column;
	struct buffer text;
	bool failed;
};

void database_close(sqlite3 *database)
{
	if (database)
		sqlite.close_v2(database);
}

void statement_free(sqlite3_stmt *statement)
{
	if (statement)
		sqlite.finalize(statement);
}

static int failure(sqlite3 *database, struct error *error)
{
	return fail(error, EIO, "cannot build the database: %s", sqlite.errmsg(database));
}

static int execute(sqlite3 *database, const char *sql, struct error *error)
{
	return sqlite.exec(database, sql, NULL, NULL, NULL) ? failure(database, error) : 0;
}

int database_create(const char *path, sqlite3 **out, struct error *error)
{
#define SYMBOL(name) { "sqlite3_" #name, &sqlite.name },
	static const struct symbol symbols[] = { SQLITE_CALLS(SYMBOL) };
	AUTO(database_close) sqlite3 *database = NULL;
	int err = library_load("libsqlite3.so.0", symbols, COUNT_OF(symbols), error);

	if (err)
		return err;
	if (sqlite.open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
		return failure(database, error);
	err = execute(database, database_schema, error);
	if (!err)
		*out = MOVE(database);
	return err;
}

static void inserter_release(struct inserter *row)
{
	statement_free(row->statement);
	buffer_free(&row->text);
}

static struct inserter inserter_for(sqlite3 *database, const char *table, int columns)
{
	struct inserter row = { 0 };

	buffer_printf(&row.text, "INSERT INTO %s VALUES (?", table);
	while (--columns)
		buffer_add_string(&row.text, ",?");
	buffer_add_byte(&row.text, ')');
	row.failed = sqlite.prepare_v2(database, row.text.data, -1, &row.statement, NULL);
	buffer_clear(&row.text);
	return row;
}

static void put_number(struct inserter *row, bool known, u64 number)
{
	row->column++;
	if (known)
		sqlite.bind_int64(row->statement, row->column, (sqlite3_int64)number);
}

/* Puts what was written to `text`. */
static void put_built(struct inserter *row)
{
	row->column++;
	if (row->text.size)
		sqlite.bind_text(row->statement, row->column, row->text.data, (int)row->text.size,
				 SQLITE_TRANSIENT); // NOLINT(performance-no-int-to-ptr)
	buffer_clear(&row->text);
}

/* Never as a blob, which LIKE would pass over. */
static void put_text(struct inserter *row, struct text text)
{
	if (text.size)
		add_valid_utf8(&row->text, text);
	put_built(row);
}

/* For a word that outlasts the row. */
static void put_word(struct inserter *row, const char *word)
{
	row->column++;
	if (word)
		sqlite.bind_text(row->statement, row->column, word, -1, SQLITE_STATIC);
}

static void put_list(struct inserter *row, struct text list)
{
	if (list.size)
		add_json_list(&row->text, list);
	put_built(row);
}

static void put_time(struct inserter *row, u64 time)
{
	add_event_time(&row->text, time);
	put_built(row);
}

static void put_digest(struct inserter *row, struct text digest)
{
	add_hex(&row->text, digest);
	put_built(row);
}

static void end_row(struct inserter *row)
{
	row->column = 0;
	row->failed = row->failed || sqlite.step(row->statement) != SQLITE_DONE;
	if (row->failed)
		return;
	sqlite.reset(row->statement);
	sqlite.clear_bindings(row->statement);
}

static void put_particulars(struct inserter *row, const struct event *event)
{
	u32 flags = event->flags;
	const char *flag;

	put_word(row, event->protocol ? protocol_name(event->protocol) : NULL);
	if (event_has_address(event))
		add_address(&row->text, event->address);
	put_built(row);
	put_number(row, event_has_address(event), event->port);
	put_text(row, event->host);
	put_number(row, event->op == OP_EXIT && !event->signal, event->exit_code);
	put_number(row, event->signal, event->signal);
	put_number(row, event->op == OP_GAP || event->count, event->count);
	put_text(row, event->detail);
	put_digest(row, event->sha256);
	while ((flag = next_flag_name(&flags)))
		buffer_printf(&row->text, "%s%s", row->text.size ? " " : "", flag);
	put_built(row);
	if (!event_is_utf8(event))
		add_event_json(&row->text, event);
	put_built(row);
}

static void put_traffic(struct inserter *row, const struct event *event)
{
	put_number(row, event->connection, event->connection);
	if (event->addresses.size >= sizeof(event->address))
		add_json_addresses(&row->text, event->addresses);
	put_built(row);
	put_number(row, event->op == OP_DISCONNECT, event->sent);
	put_number(row, event->op == OP_DISCONNECT, event->received);
	put_number(row, event->op == OP_DISCONNECT, event->duration);
}

static int insert_event(void *context, const struct event *event, u32 proc)
{
	struct inserter *row = context;

	put_number(row, true, event->seq);
	put_time(row, event->time);
	put_word(row, op_name(event->op));
	put_word(row, event->action ? action_name(event->action) : NULL);
	put_word(row, verdict_name(event->verdict));
	put_text(row, event->rule);
	put_text(row, event->denied_by);
	put_word(row, result_name(event->result));
	put_number(row, proc, proc);
	put_number(row, true, event->actor.pid);
	put_number(row, true, event->actor.uid);
	put_text(row, event->actor.exe);
	put_text(row, event->path);
	put_text(row, event->to);
	put_list(row, event->argv);
	put_text(row, event->cwd);
	put_particulars(row, event);
	put_traffic(row, event);
	end_row(row);
	return row->failed ? -EIO : 0;
}

static int insert_processes(sqlite3 *database, const struct lineage *lineage, struct error *error)
{
	SCOPED(inserter_release) struct inserter row = inserter_for(database, "processes", 14);

	for (u32 number = 1; !row.failed && number < lineage->procs.count; number++) {
		const struct proc *proc = proc_at(lineage, number);

		put_number(&row, true, number);
		put_number(&row, proc->above, proc->above);
		put_number(&row, true, proc->pid);
		put_number(&row, true, proc->uid);
		put_number(&row, true, proc->seq);
		add_proc_command(&row.text, proc);
		put_built(&row);
		put_text(&row, proc->path);
		put_list(&row, proc->argv);
		put_text(&row, proc->cwd);
		put_time(&row, proc->start);
		row.column++;
		if (proc->ended)
			sqlite.bind_double(row.statement, row.column,
					   (double)(proc->end - proc->start) / SECOND);
		put_number(&row, proc->ended && !proc->signal, proc->exit_code);
		put_number(&row, proc->signal, proc->signal);
		put_number(&row, true, proc->replaced);
		end_row(&row);
	}
	return row.failed ? failure(database, error) : 0;
}

static int insert_remarks(sqlite3 *database, const struct lineage *lineage, struct error *error)
{
	SCOPED(inserter_release) struct inserter row = inserter_for(database, "remarks", 8);

	for (u32 number = 0; !row.failed && number < lineage->procs.count; number++) {
		for_each_remark(remark, proc_at(lineage, number)) {
			u32 writer = lineage_actor(lineage, remark->written);

			put_number(&row, number, number);
			put_word(&row, remark_kind_name(remark->kind));
			put_word(&row, remark->word);
			put_text(&row, remark->subject);
			put_word(&row, remark->warning);
			put_number(&row, true, remark->seq);
			put_number(&row, true, remark->count);
			put_number(&row, writer, writer);
			end_row(&row);
		}
	}
	return row.failed ? failure(database, error) : 0;
}

static int insert_changes(sqlite3 *database, const struct lineage *lineage, struct error *error)
{
	SCOPED(inserter_release) struct inserter row = inserter_for(database, "changes", 6);
	SCOPED(change_list_free) change_list changes = { 0 };

	list_changes(&lineage->history->files, lineage->history->places.tmpdir, &changes);
	array_for_each(change, &changes) {
		const struct digest *digest = change->digest;
		u32 actor = lineage_actor(lineage, change->cause);

		put_text(&row, text_of(change->path));
		put_word(&row, change_name(change->kind));
		put_text(&row, text_of(change->from));
		put_digest(&row,
			   digest && !digest->result
				   ? (struct text){ (const char *)digest->sha256, SHA256_BYTES }
				   : text_of(""));
		put_number(&row, change->cause, change->cause);
		put_number(&row, actor, actor);
		end_row(&row);
	}
	return row.failed ? failure(database, error) : 0;
}

static int insert_run(sqlite3 *database, const struct lineage *lineage, const struct reader *reader,
		      struct error *error)
{
	SCOPED(inserter_release) struct inserter row = inserter_for(database, "run", 16);
	AUTO(json_decref) json_t *receipt = receipt_build(lineage->history, reader);
	AUTO_FREE char *dumped = json_dumps(receipt, JSON_COMPACT);
	const json_t *code = fact(receipt, "run", "exit_code");
	const struct log_status *status = reader_status(reader);
	SCOPED(buffer_free) struct buffer command = { 0 };

	put_text(&row, text_of(status->run_id));
	put_digest(&row, (struct text){ (const char *)status->head, sizeof(status->head) });
	put_number(&row, true, status->integrity == INTEGRITY_CLOSED);
	put_number(&row, true, status->trusted);
	put_word(&row, dumped);
	add_json_words(&command, fact(receipt, "run", "command"));
	add_shell_words(&row.text, buffer_text(&command));
	put_built(&row);
	put_text(&row, json_text(fact(receipt, "run", "workspace")));
	put_text(&row, json_text(fact(receipt, "run", "user")));
	put_text(&row, json_text(fact(receipt, "host", "name")));
	put_text(&row, json_text(fact(receipt, "run", "started")));
	put_text(&row, json_text(fact(receipt, "run", "ended")));
	put_number(&row, json_is_integer(code), (u64)json_integer_value(code));
	put_text(&row, json_text(fact(receipt, "verdict", "containment")));
	put_text(&row, json_text(fact(receipt, "verdict", "evidence")));
	put_text(&row, json_text(fact(receipt, "verdict", "outcome")));
	put_number(&row, true, lineage->history->counts.lost);
	end_row(&row);
	return row.failed ? failure(database, error) : 0;
}

int database_fill(sqlite3 *database, struct reader *reader, bool with_events, struct error *error)
{
	SCOPED(inserter_release) struct inserter events = inserter_for(database, "events", 32);
	AUTO(lineage_free) struct lineage *lineage = lineage_new(reader_notes(reader));
	int err = events.failed ? failure(database, error) : execute(database, "BEGIN", error);

	err = err
		      ?: lineage_read(lineage, reader, with_events ? insert_event : NULL, &events,
				      error);
	if (events.failed)
		return failure(database, error);
	err = err ?: insert_processes(database, lineage, error);
	err = err ?: insert_remarks(database, lineage, error);
	err = err ?: insert_changes(database, lineage, error);
	err = err ?: insert_run(database, lineage, reader, error);
	return err ?: execute(database, "COMMIT", error);
}

int export_sqlite(const struct export_job *job, struct error *error)
{
	AUTO(database_close) sqlite3 *database = NULL;
	/* SQLite may take a name that starts with "file:" for a URI. */
	AUTO_FREE char *path = job->path ? realpath(job->path, NULL) : NULL;
	int err;

	if (!path)
		return fail(error, EINVAL, "a database can only be written to a regular file");
	err = database_create(path, &database, error);
	err = err ?: database_fill(database, job->reader, true, error);
	return err
		       ?: execute(database,
				  "CREATE INDEX events_by_path ON events (path);"
				  "CREATE INDEX events_by_actor ON events (actor);",
				  error);
}
