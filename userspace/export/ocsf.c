// SPDX-License-Identifier: Apache-2.0
/* Events as OCSF, one JSON object a line. */
#include <errno.h>

#include "base/clock.h"
#include "evidence/event_json.h"
#include "export/export.h"
#include "export/wire.h"
#include "history/lineage.h"
#include "history/notes.h"

#define OCSF_VERSION "1.8.0"
#define OTHER 99

enum ocsf_class {
	CLASS_BASE = 0,
	CLASS_FILE = 1001,
	CLASS_PROCESS = 1007,
	CLASS_NETWORK = 4001,
	CLASS_DNS = 4003,
};

struct activity {
	enum ocsf_class kind;
	u32 id;
	const char *name; /* NULL for the op's own */
};

struct ocsf {
	const struct export_job *job;
	struct lineage *lineage;
	json_t *facts;
	const char *run;
	struct wire wire;
	struct buffer text;
};

static struct activity activity_of(const struct event *event)
{
	static const struct activity by_op[OP_END] = {
		[OP_FORK] = { CLASS_PROCESS, 1, "Launch" },
		[OP_EXEC] = { CLASS_PROCESS, 1, "Launch" },
		[OP_EXIT] = { CLASS_PROCESS, 2, "Terminate" },
		[OP_READ] = { CLASS_FILE, 2, "Read" },
		[OP_WRITE] = { CLASS_FILE, 14, "Open" },
		[OP_CLOSE] = { CLASS_FILE, OTHER, NULL },
		[OP_DIGEST] = { CLASS_FILE, OTHER, NULL },
		[OP_CREATE] = { CLASS_FILE, 1, "Create" },
		[OP_DELETE] = { CLASS_FILE, 4, "Delete" },
		[OP_RENAME] = { CLASS_FILE, 5, "Rename" },
		[OP_LINK] = { CLASS_FILE, 1, "Create" },
		[OP_METADATA] = { CLASS_FILE, 6, "Set Attributes" },
		[OP_CONNECT] = { CLASS_NETWORK, 1, "Open" },
		[OP_LISTEN] = { CLASS_NETWORK, 7, "Listen" },
		[OP_ACCEPT] = { CLASS_NETWORK, 1, "Open" },
		[OP_DISCONNECT] = { CLASS_NETWORK, 2, "Close" },
		[OP_DNS] = { CLASS_DNS, 1, "Query" },
		[OP_SIGNAL] = { CLASS_PROCESS, OTHER, NULL },
		[OP_GUARD] = { CLASS_PROCESS, OTHER, NULL },
	};

	if (event->op >= OP_END || !by_op[event->op].id)
		return (struct activity){ CLASS_BASE, OTHER, NULL };
	if (event->action == ACTION_ADOPT)
		return (struct activity){ CLASS_PROCESS, OTHER, "adopt" };
	if (event->action == ACTION_MAP)
		return (struct activity){ CLASS_FILE, OTHER, "map" };
	if (event->op == OP_DNS && event->action == ACTION_ANSWER)
		return (struct activity){ CLASS_DNS, 2, "Response" };
	if (by_op[event->op].kind == CLASS_FILE &&
	    ((event->flags & (EVENT_MODIFIED | EVENT_TRUNCATED)) ||
	     event->action == ACTION_TRUNCATE))
		return (struct activity){ CLASS_FILE, 3, "Update" };
	if (event->op == OP_METADATA &&
	    (event->action == ACTION_CHMOD || event->action == ACTION_CHOWN))
		return (struct activity){ CLASS_FILE, 7, "Set Security" };
	if (event->op == OP_CONNECT &&
	    (event->action == ACTION_HELLO || event->action == ACTION_PROXY))
		return (struct activity){ CLASS_NETWORK, 6, "Traffic" };
	if (event->op == OP_CONNECT && event->result == ECONNREFUSED)
		return (struct activity){ CLASS_NETWORK, 5, "Refuse" };
	if (event->op == OP_CONNECT && event->result > 0 && event->result != EINPROGRESS)
		return (struct activity){ CLASS_NETWORK, 4, "Fail" };
	return by_op[event->op];
}

static void put_built(struct ocsf *ocsf, const char *name)
{
	put_json_text(&ocsf->wire, name, buffer_text(&ocsf->text));
	buffer_clear(&ocsf->text);
}

/* Leaves the object open. */
static void open_file(struct wire *wire, const char *key, struct text path, u32 type)
{
	wire_open(wire, 0, key);
	wire_text(wire, 0, "name", base_name(path));
	put_json_text(wire, "path", path);
	put_json_number(wire, "type_id", type);
}

/* Leaves the object open. Its uid lasts through an exec. */
static void open_process(struct ocsf *ocsf, const char *key, const struct proc *proc)
{
	struct wire *wire = &ocsf->wire;

	wire_open(wire, 0, key);
	put_json_number(wire, "pid", proc->pid);
	buffer_printf(&ocsf->text, "%s:%u", ocsf->run, proc->process);
	put_built(ocsf, "uid");
	add_shell_words(&ocsf->text, proc->argv);
	put_built(ocsf, "cmd_line");
	put_json_text(wire, "working_directory", proc->cwd);
	if (proc->start)
		put_json_number(wire, "created_time", proc->start / MILLISECOND);
	if (proc->path.size) {
		put_json_text(wire, "name", base_name(proc->path));
		open_file(wire, "file", proc->path, 1);
		wire_close(wire);
	}
	wire_open(wire, 0, "user");
	add_decimal(&ocsf->text, proc->uid, 0);
	put_built(ocsf, "uid");
	wire_close(wire);
}

static void put_actor(struct ocsf *ocsf, u32 number)
{
	const struct proc *proc = proc_at(ocsf->lineage, number);
	struct wire *wire = &ocsf->wire;

	wire_open(wire, 0, "actor");
	if (number)
		open_process(ocsf, "process", proc);
	else
		put_json_word(wire, "app_name", "sworn");
	if (proc->above)
		open_process(ocsf, "parent_process", proc_at(ocsf->lineage, proc->above));
	while (wire->depth > 1)
		wire_close(wire);
}

static void put_file_activity(struct ocsf *ocsf, const struct event *event)
{
	struct wire *wire = &ocsf->wire;
	u32 type = event->flags & EVENT_DIRECTORY ? 2 : event->action == ACTION_SYMLINK ? 7 : 0;

	open_file(wire, "file", event->op == OP_LINK ? event->to : event->path, type);
	if (event->sha256.size) {
		wire_open_list(wire, "hashes");
		wire_open(wire, 0, NULL);
		put_json_number(wire, "algorithm_id", 3);
		wire_id(wire, 0, "value", event->sha256);
		wire_close(wire);
		wire_close(wire);
	}
	wire_close(wire);
	if (event->op != OP_RENAME)
		return;
	open_file(wire, "file_result", event->to, type);
	wire_close(wire);
}

/* Returns the actor: for a launch that succeeded, the one above the process that was launched. */
static u32 put_process_activity(struct ocsf *ocsf, const struct event *event, u32 number)
{
	struct proc subject = *proc_at(ocsf->lineage, number);
	bool launch =
		event->op == OP_FORK || (event->op == OP_EXEC && event->action != ACTION_ADOPT);

	if (event->op == OP_EXEC) {
		subject.path = event->path;
		subject.argv = event->argv;
		subject.cwd = event->cwd;
	}
	if (event->target) {
		wire_open(&ocsf->wire, 0, "process");
		put_json_number(&ocsf->wire, "pid", event->target);
	} else {
		open_process(ocsf, "process", &subject);
	}
	wire_close(&ocsf->wire);
	if (launch)
		put_json_number(&ocsf->wire, "launch_type_id", event->op == OP_FORK ? 2 : 3);
	if (event->op == OP_EXIT && !event->signal)
		put_json_number(&ocsf->wire, "exit_code", event->exit_code);
	return launch && may_have_effect(event) ? subject.above : number;
}

static void put_network_activity(struct ocsf *ocsf, const struct event *event)
{
	bool outbound =
		event->op == OP_CONNECT || (event->op == OP_DISCONNECT && !event->local_port);
	struct wire *wire = &ocsf->wire;

	wire_open(wire, 0, outbound ? "dst_endpoint" : "src_endpoint");
	if (event_has_address(event)) {
		add_address(&ocsf->text, event->address);
		put_built(ocsf, "ip");
		put_json_number(wire, "port", event->port);
	} else {
		wire_text(wire, 0, "name", event->path);
	}
	put_json_text(wire, "hostname", event->host);
	wire_close(wire);
	wire_open(wire, 0, "connection_info");
	put_json_number(wire, "direction_id", outbound ? 2 : 1);
	put_json_word(wire, "protocol_name", protocol_name(event->protocol));
	wire_close(wire);
	if (event->op != OP_DISCONNECT)
		return;
	wire_open(wire, 0, "traffic");
	put_json_number(wire, "bytes_out", outbound ? event->sent : event->received);
	put_json_number(wire, "bytes_in", outbound ? event->received : event->sent);
	wire_close(wire);
}

static void put_dns_activity(struct ocsf *ocsf, const struct event *event, bool answered)
{
	struct wire *wire = &ocsf->wire;

	wire_open(wire, 0, "src_endpoint");
	wire_text(wire, 0, "name", json_text(fact(ocsf->facts, "host", "name")));
	wire_close(wire);
	wire_open(wire, 0, "query");
	wire_text(wire, 0, "hostname", event->host);
	wire_close(wire);
	if (!answered)
		return;
	wire_open_list(wire, "answers");
	for (size_t at = 0; at + sizeof(event->address) <= event->addresses.size;
	     at += sizeof(event->address)) {
		wire_open(wire, 0, NULL);
		add_address(&ocsf->text, (const u8 *)event->addresses.data + at);
		put_built(ocsf, "rdata");
		put_json_number(wire, "ttl", event->ttl);
		wire_close(wire);
	}
	wire_close(wire);
}

static void put_decision(struct wire *wire, const struct event *event)
{
	bool refused = event_refused(event);
	bool flagged = !refused && event->verdict == VERDICT_WOULD_DENY;
	bool undecided = event->result == RESULT_UNKNOWN || event->result == EINPROGRESS;

	put_json_number(wire, "severity_id",
			event_objected_to(event) || event->op == OP_GAP ? 3 : 1);
	put_json_number(wire, "status_id", undecided ? 0 : event->result ? 2 : 1);
	put_json_word(wire, "status_code", result_name(event->result));
	if (refused || event->verdict != VERDICT_NONE) {
		/* Denied and Blocked; Observed and Detected; Allowed and Allowed. */
		put_json_number(wire, "action_id", refused ? 2 : flagged ? 3 : 1);
		put_json_number(wire, "disposition_id", refused ? 2 : flagged ? 15 : 1);
	}
	if (!event->rule.size)
		return;
	wire_open(wire, 0, "policy");
	put_json_text(wire, "name", event->rule);
	wire_close(wire);
}

static void put_source(struct ocsf *ocsf, const struct event *event)
{
	struct wire *wire = &ocsf->wire;

	wire_open(wire, 0, "device");
	put_json_number(wire, "type_id", 0);
	wire_text(wire, 0, "hostname", json_text(fact(ocsf->facts, "host", "name")));
	wire_close(wire);
	wire_open(wire, 0, "metadata");
	put_json_word(wire, "version", OCSF_VERSION);
	wire_raw(
		wire, "product",
		text_of("{\"name\":\"sworn\",\"vendor_name\":\"sworn\",\"version\":\"" SWORN_VERSION
			"\"}"));
	wire_raw(wire, "profiles", text_of("[\"host\",\"security_control\"]"));
	put_json_word(wire, "correlation_uid", ocsf->run);
	put_json_number(wire, "sequence", event->seq);
	buffer_printf(&ocsf->text, "%s:%llu", ocsf->run, event->seq);
	put_built(ocsf, "uid");
	wire_close(wire);
	add_event_json(&ocsf->text, event);
	wire_raw(wire, "unmapped", buffer_text(&ocsf->text));
	buffer_clear(&ocsf->text);
}

static int write_event(void *context, const struct event *event, u32 number)
{
	struct activity activity = activity_of(event);
	struct ocsf *ocsf = context;
	struct wire *wire = &ocsf->wire;

	if (!event_is_wanted(event, ocsf->job->ops))
		return 0;
	wire_open(wire, 0, NULL);
	put_json_number(wire, "time", event->time / MILLISECOND);
	put_json_number(wire, "category_uid", activity.kind / 1000);
	put_json_number(wire, "class_uid", activity.kind);
	put_json_number(wire, "activity_id", activity.id);
	put_json_word(wire, "activity_name", activity.name ? activity.name : op_name(event->op));
	put_json_number(wire, "type_uid", activity.kind * 100 + activity.id);
	add_event_words(&ocsf->text, event, &ocsf->lineage->history->places);
	put_built(ocsf, "message");
	put_decision(wire, event);
	if (activity.kind == CLASS_FILE)
		put_file_activity(ocsf, event);
	else if (activity.kind == CLASS_PROCESS)
		number = put_process_activity(ocsf, event, number);
	else if (activity.kind == CLASS_NETWORK)
		put_network_activity(ocsf, event);
	else if (activity.kind == CLASS_DNS)
		put_dns_activity(ocsf, event, activity.id == 2);
	put_actor(ocsf, number);
	put_source(ocsf, event);
	wire_close(wire);
	buffer_add_byte(&wire->out, '\n');
	fwrite(wire->out.data, 1, wire->out.size, ocsf->job->out);
	buffer_clear(&wire->out);
	return ferror(ocsf->job->out) ? -EIO : 0;
}

int export_ocsf(const struct export_job *job, struct error *error)
{
	AUTO(lineage_free) struct lineage *lineage = lineage_new(reader_notes(job->reader));
	AUTO(json_decref) json_t *facts = merge_notes(reader_notes(job->reader));
	struct ocsf ocsf = {
		.job = job,
		.lineage = lineage,
		.facts = facts,
		.run = reader_status(job->reader)->run_id,
		.wire.json = true,
	};
	int err = lineage_read(lineage, job->reader, write_event, &ocsf, error);

	wire_free(&ocsf.wire);
	buffer_free(&ocsf.text);
	return err;
}
