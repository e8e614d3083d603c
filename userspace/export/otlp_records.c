// SPDX-License-Identifier: Apache-2.0
#include "export/otlp_records.h"

#include <errno.h>
#include <stdio.h>

#include "evidence/digest.h"
#include "evidence/event_json.h"
#include "export/otlp_message.h"
#include "history/notes.h"

static void put_marks(struct attributes list, u32 flags)
{
	const char *flag;
	char key[64];

	while ((flag = next_flag_name(&flags))) {
		snprintf(key, sizeof(key), "sworn.%s", flag);
		put_bool(list, key, true);
	}
}

void run_identity(const struct log_status *status, u8 out[SHA256_BYTES])
{
	SCOPED(buffer_free) struct buffer named = { 0 };

	buffer_add(&named, &status->signer, sizeof(status->signer));
	buffer_add_string(&named, status->run_id);
	sha256_of(buffer_text(&named), out);
}

static const u8 *trace_id_of(const struct otlp_run *run)
{
	return run->settings->has_parent ? run->settings->trace_id : run->identity;
}

/* A process's first event is its own, and is the same however much of the log was there to read. */
static struct span_id span_id_of(const struct otlp_run *run, u32 number)
{
	u64 seq = proc_at(run->lineage, number)->first_seq;
	struct span_id id;

	memcpy(id.bytes, run->identity + TRACE_ID_BYTES, sizeof(id.bytes));
	for (size_t i = sizeof(id.bytes); seq; seq >>= 8)
		id.bytes[--i] ^= (u8)seq;
	return id;
}

static void put_parent_pid(struct attributes list, const struct lineage *lineage, u32 number)
{
	u32 process = proc_at(lineage, number)->process;

	for (int steps = 0; number && steps < CHAIN_MAX; steps++) {
		number = proc_at(lineage, number)->above;
		if (number && proc_at(lineage, number)->process != process) {
			put_integer(list, "process.parent_pid", proc_at(lineage, number)->pid);
			return;
		}
	}
}

static void put_end(struct attributes list, bool exited, u32 exit_code, u32 signal)
{
	if (signal)
		put_integer(list, "sworn.signal", signal);
	else if (exited)
		put_integer(list, "process.exit.code", exit_code);
}

static void put_actor(struct attributes list, const struct otlp_run *run, const struct event *event,
		      u32 number)
{
	bool started = event->op == OP_EXEC && proc_at(run->lineage, number)->seq == event->seq &&
		       may_have_effect(event);

	if (!number)
		return;
	put_integer(list, "process.pid", event->actor.pid);
	put_parent_pid(list, run->lineage, number);
	put_integer(list, "process.user.id", event->actor.uid);
	put_text(list, "process.executable.path", started ? event->path : event->actor.exe);
	put_list(list, "process.command_args", event->argv);
	put_text(list, "process.working_directory", event->cwd);
	put_end(list, event->op == OP_EXIT, event->exit_code, event->signal);
}

static void put_network(struct attributes list, const struct event *event)
{
	SCOPED(buffer_free) struct buffer address = { 0 };
	bool local = event->op == OP_LISTEN;

	if (event_has_address(event))
		add_address(&address, event->address);
	put_word(list, "network.transport", protocol_name(event->protocol));
	put_text(list, local ? "network.local.address" : "network.peer.address",
		 address.size ? buffer_text(&address) : event->path);
	if (address.size)
		put_integer(list, local ? "network.local.port" : "network.peer.port", event->port);
	put_text(list, event->op == OP_DNS ? "dns.question.name" : "server.address", event->host);
	buffer_clear(&address);
	add_addresses(&address, event->addresses, " ");
	for (char *blank = address.data; blank && (blank = strchr(blank, ' '));)
		*blank++ = '\0';
	put_list(list, "dns.answers", buffer_text(&address));
	if (event->local_port && !local)
		put_integer(list, "network.local.port", event->local_port);
	if (event->connection)
		put_integer(list, "sworn.connection", event->connection);
	if (event->op != OP_DISCONNECT)
		return;
	put_integer(list, "sworn.sent", event->sent);
	put_integer(list, "sworn.received", event->received);
	put_integer(list, "sworn.duration_ns", event->duration);
}

static void put_target(struct attributes list, const struct event *event)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	if (event->protocol || event->op == OP_DNS)
		put_network(list, event);
	else
		put_text(list, "file.path", event->path);
	put_text(list,
		 event->action == ACTION_SYMLINK ? "file.symbolic_link.target_path" : "sworn.to",
		 event->to);
	put_text(list, "sworn.detail", event->detail);
	if (event->target)
		put_integer(list, "sworn.target_pid", event->target);
	if (event->op == OP_GAP)
		put_integer(list, "sworn.lost", event->count);
	add_hex(&text, event->sha256);
	put_text(list, "sworn.sha256", buffer_text(&text));
	buffer_clear(&text);
	if (!event_is_utf8(event))
		add_event_json(&text, event);
	put_text(list, "sworn.exact", buffer_text(&text));
}

static enum severity severity_of(const struct event *event, const struct history *history)
{
	if (event->op == OP_GAP)
		return SEVERITY_ERROR;
	return event_objected_to(event) || history->read_secret ? SEVERITY_WARN : SEVERITY_INFO;
}

void add_event_record(struct wire *batch, const struct otlp_run *run, const struct event *event,
		      u32 number)
{
	const struct history *history = run->lineage->history;
	AUTO_FREE char *name = format_string("sworn.%s", op_name(event->op));
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct attributes list;

	add_event_words(&text, event, &history->places);
	list = open_record(batch, &(struct record_heading){
					  .time = event->time,
					  .severity = severity_of(event, history),
					  .name = name,
					  .body = buffer_text(&text),
					  .trace_id = trace_id_of(run),
					  .span_id = span_id_of(run, number),
				  });
	buffer_clear(&text);
	buffer_printf(&text, "%s:%llu", run->status->run_id, event->seq);
	put_text(list, "log.record.uid", buffer_text(&text));
	put_integer(list, "sworn.seq", event->seq);
	put_word(list, "sworn.op", op_name(event->op));
	put_word(list, "sworn.action", event->action ? action_name(event->action) : NULL);
	put_word(list, "sworn.verdict", verdict_name(event->verdict));
	put_text(list, "security_rule.name", event->rule);
	put_text(list, "sworn.denied_by", event->denied_by);
	put_word(list, "sworn.result", result_name(event->result));
	if (event->result > 0 && event->result != EINPROGRESS)
		put_word(list, "error.type", result_name(event->result));
	put_actor(list, run, event, number);
	put_target(list, event);
	put_marks(list, event->flags);
	put_text(list, "sworn.ran_own_file", history->own_program);
	if (history->read_secret)
		put_bool(list, "sworn.secret_read", true);
	close_attributes(list);
}

/* Number 0 is the run itself. */
static struct attributes open_span_of(struct wire *batch, const struct otlp_run *run, u32 number,
				      struct text name, const char *problem)
{
	const struct proc *proc = proc_at(run->lineage, number);
	const struct history *history = run->lineage->history;
	struct span_id above = span_id_of(run, proc->above);
	struct span_heading heading = {
		.trace_id = trace_id_of(run),
		.span_id = span_id_of(run, number),
		.trace_state = run->settings->trace_state,
		.name = name.size ? name : text_of("unknown"),
		.start = number ? proc->start : history->first_time,
		.end = proc->ended ? proc->end : history->last_time,
		.problem = problem,
	};

	if (number)
		heading.parent_id = above.bytes;
	else if (run->settings->has_parent)
		heading.parent_id = run->settings->parent_id;
	return open_span(batch, &heading);
}

void add_process_span(struct wire *batch, const struct otlp_run *run, u32 number)
{
	const struct proc *proc = proc_at(run->lineage, number);
	struct attributes list;
	char status[STATUS_BYTES];

	proc_status(status, proc);
	list = open_span_of(batch, run, number, program_name(proc->path, proc->argv),
			    proc->ended && (proc->exit_code || proc->signal) ? status : NULL);
	put_integer(list, "process.pid", proc->pid);
	put_parent_pid(list, run->lineage, number);
	put_integer(list, "process.user.id", proc->uid);
	put_text(list, "process.executable.name", base_name(proc->path));
	put_text(list, "process.executable.path", proc->path);
	put_list(list, "process.command_args", proc->argv);
	put_text(list, "process.working_directory", proc->cwd);
	put_end(list, proc->ended, proc->exit_code, proc->signal);
	put_integer(list, "sworn.seq", proc->seq);
	put_word(list, "sworn.origin", origin_name(proc->origin));
	put_marks(list, proc->flags);
	if (!proc->ended)
		put_bool(list, "sworn.end_unknown", true);
	close_attributes(list);
}

static const char *bad_verdict(const json_t *receipt)
{
	if (json_says(fact(receipt, "verdict", "containment"), "breached"))
		return "breached";
	return json_says(fact(receipt, "verdict", "outcome"), "rejected") ? "rejected" : NULL;
}

static void put_verdicts(struct attributes list, const struct otlp_run *run, const json_t *receipt)
{
	const struct history *history = run->lineage->history;
	const json_t *code = fact(receipt, "run", "exit_code");
	SCOPED(buffer_free) struct buffer text = { 0 };

	put_text(list, "sworn.containment", json_text(fact(receipt, "verdict", "containment")));
	put_text(list, "sworn.evidence", json_text(fact(receipt, "verdict", "evidence")));
	put_text(list, "sworn.outcome", json_text(fact(receipt, "verdict", "outcome")));
	put_text(list, "sworn.task.id", json_text(fact(receipt, "task", "id")));
	put_integer(list, "sworn.events", history->counts.events);
	put_integer(list, "sworn.lost", history->counts.lost);
	put_integer(list, "sworn.denials", map_count(&history->denials));
	put_end(list, json_is_integer(code), (u32)json_integer_value(code), 0);
	add_json_words(&text, fact(receipt, "run", "command"));
	put_list(list, "process.command_args", buffer_text(&text));
	buffer_clear(&text);
	add_hex(&text, (struct text){ (const char *)run->status->head, SHA256_BYTES });
	put_text(list, "sworn.head", buffer_text(&text));
	close_attributes(list);
}

void add_verdict_record(struct wire *batch, const struct otlp_run *run, const json_t *receipt)
{
	AUTO_FREE char *uid = format_string("%s:end", run->status->run_id);
	struct record_heading heading = {
		.time = run->lineage->history->last_time,
		.severity = SEVERITY_INFO,
		.name = "sworn.run",
		.trace_id = trace_id_of(run),
		.span_id = span_id_of(run, 0),
	};
	SCOPED(buffer_free) struct buffer body = { 0 };
	struct attributes list;
	const char *question;
	json_t *answer;

	json_object_foreach(json_object_get(receipt, "verdict"), question, answer) {
		buffer_printf(&body, "%s%s %s", body.size ? ", " : "", question,
			      json_string_value(answer));
		if (is_one_of(json_text(answer), "unknown incomplete"))
			heading.severity = SEVERITY_WARN;
	}
	heading.severity = bad_verdict(receipt) ? SEVERITY_ERROR : heading.severity;
	heading.body = buffer_text(&body);
	list = open_record(batch, &heading);
	put_word(list, "log.record.uid", uid);
	put_word(list, "sworn.op", "run");
	put_verdicts(list, run, receipt);
}

void add_run_span(struct wire *batch, const struct otlp_run *run, const json_t *receipt)
{
	put_verdicts(open_span_of(batch, run, 0, text_of("sworn run"), bad_verdict(receipt)), run,
		     receipt);
}

static void put_resource(struct attributes list, const struct otlp_run *run, const json_t *facts)
{
	AUTO(json_decref) json_t *words = json_pack("{ss}", "service.name", "sworn");
	const char *key;
	json_t *value;

	json_object_set(words, "host.name", fact(facts, "host", "name"));
	json_object_set(words, "user.name", fact(facts, "run", "user"));
	json_object_set(words, "sworn.workspace", fact(facts, "run", "workspace"));
	json_object_set(words, "sworn.backend", fact(facts, "runtime", "backend"));
	json_object_set(words, "sworn.mode", fact(facts, "policy", "mode"));
	json_object_set(words, "security_rule.ruleset.name", fact(facts, "policy", "name"));
	json_object_update(words, run->settings->resource);
	json_object_del(words, "sworn.run.id");
	json_object_del(words, "sworn.trusted");
	json_object_foreach(words, key, value)
		put_text(list, key, json_text(value));
	put_word(list, "sworn.run.id", run->status->run_id);
	put_bool(list, "sworn.trusted", run->status->trusted);
	close_attributes(list);
}

void add_request(struct wire *out, const struct otlp_run *run, const json_t *facts,
		 enum otlp_signal signal, struct text batch)
{
	put_resource(open_request(out, signal), run, facts);
	close_request(out, signal, batch);
}
