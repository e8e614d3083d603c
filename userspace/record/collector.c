// SPDX-License-Identifier: Apache-2.0
#include "record/collector.h"

#include <errno.h>

#include "base/clock.h"
#include "evidence/rule_line.h"
#include "policy/reason.h"
#include "record/connections.h"
#include "record/tracker.h"

struct rule_name {
	struct text text;
	struct rule_line line;
};

typedef ARRAY(struct rule_name) rule_names;

struct collector {
	struct collector_options options;
	volatile struct run *run;
	u32 handle;
	u64 resume_at;	     /* entries up to here in the ring are in the log already */
	rule_names rules[2]; /* by the parity of their table's generation */
	struct tracker tracker;
	struct connections connections;
	struct decoder_space space;
	struct buffer redacted[8];
	u64 recorded;
	u64 lost; /* as written in gaps */
	u64 last_time;
	u32 lost_before;
	bool took_part;	  /* since the last seal */
	bool handed_over; /* there may be a handover to replace */
	bool killed;
	int exit_code;
};

struct collector *collector_new(const struct collector_options *options)
{
	struct collector *collector = allocate(1, sizeof(*collector));

	collector->options = *options;
	collector->run = backend_run(options->backend);
	collector->handle = collector->run->last_handle;
	collector->exit_code = -1;
	return collector;
}

static void add_rule(rule_names *rules, struct text name)
{
	array_push(rules, (struct rule_name){ name, rule_line_of(name) });
}

void collector_set_rules(struct collector *collector, u32 generation, const string_list *origins)
{
	rule_names *rules = &collector->rules[generation % 2];

	rules->count = 0;
	for (int reason = 0; reason < FIRST_RULE; reason++)
		add_rule(rules, text_of(reason_name(reason)));
	array_for_each(origin, origins)
		add_rule(rules, text_of(*origin));
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	array_free(&collector->rules[0]);
	array_free(&collector->rules[1]);
	tracker_free(&collector->tracker);
	connections_free(&collector->connections);
	decoder_space_free(&collector->space);
	for (size_t i = 0; i < COUNT_OF(collector->redacted); i++)
		buffer_free(&collector->redacted[i]);
	free(collector);
}

static void write_gap(struct collector *collector, u64 count, u64 time, const char *cause)
{
	struct event gap = { .op = OP_GAP, .time = time, .count = count, .detail = text_of(cause) };

	writer_append(collector->options.writer, &gap);
	collector->lost += count;
	collector->options.tally->lost += count;
}

/* `lost` is the low half of the kernel's count. Records from two CPUs can show it out of order. */
static void note_losses(struct collector *collector, u32 lost, u64 time)
{
	s32 more = (s32)(lost - (u32)collector->lost);

	if (more > 0)
		write_gap(collector, (u64)more, time, "the buffer was full");
}

static void redact_field(struct collector *collector, struct event *event, struct text *field,
			 struct buffer *space)
{
	struct redactor *redactor = collector->options.redactor;

	if (!field->size || !(field == &event->argv ? redact_arguments(redactor, *field, space)
						    : redact_name(redactor, *field, space)))
		return;
	*field = buffer_text(space);
	event->flags |= EVENT_REDACTED;
}

static void redact(struct collector *collector, struct event *event)
{
	struct buffer *spaces = collector->redacted;

	redact_field(collector, event, &event->path, &spaces[0]);
	if (event->op == OP_READ)
		return;
	redact_field(collector, event, &event->to, &spaces[1]);
	redact_field(collector, event, &event->argv, &spaces[2]);
	redact_field(collector, event, &event->cwd, &spaces[3]);
	redact_field(collector, event, &event->typed, &spaces[4]);
	redact_field(collector, event, &event->interpreter, &spaces[5]);
	redact_field(collector, event, &event->host, &spaces[6]);
	if (event->action == ACTION_PROXY)
		redact_field(collector, event, &event->detail, &spaces[7]);
}

static void follow(struct collector *collector, const struct event *event, u32 image)
{
	collector->recorded++;
	collector->last_time = event->time;
	if (event->op > OP_EXIT)
		return;
	if (event->op == OP_EXIT && event->actor.process == collector->run->first_process) {
		collector->exit_code =
			(int)(event->signal ? 128 + event->signal : event->exit_code);
		collector->killed = event->signal;
	}
	tracker_follow(&collector->tracker, event, image);
}

static void await_result(struct thread_state *thread, u64 call, u64 seq)
{
	/* Those of an earlier call keep `unknown`: their result was lost. */
	if (thread->call != call)
		thread->awaiting.count = 0;
	thread->call = call;
	array_push(&thread->awaiting, seq);
}

static void name_rule(const struct collector *collector, const struct record *record,
		      struct event *event)
{
	const rule_names *rules = &collector->rules[record->generation % 2];

	if (record->rule >= rules->count)
		return;
	event->rule = rules->items[record->rule].text;
	event->rule_line = rules->items[record->rule].line;
}

static void take_record(struct collector *collector, const struct record *record, struct text text)
{
	struct tracker *tracker = &collector->tracker;
	struct thread_state *thread = tracker_thread(tracker, record->call);
	u32 owner = record->op == OP_FORK ? record->who.parent : record->who.process;
	struct event event;
	u64 seq;

	decode_record(record, text, &thread->parts, &collector->space, &event);
	event.time = collector->options.boot_time + record->time;
	name_rule(collector, record, &event);
	/* Its parent may have a number from another run. */
	if (event.actor.process == collector->run->first_process)
		event.actor.parent = 0;
	if (record->flags & RECORD_DENIED_BY)
		event.denied_by =
			text_of(backend_run_id(collector->options.backend, record->denied_by));
	event.actor.exe = tracker_program(tracker, owner, record->who.image);
	if (event.action == ACTION_ADOPT)
		collector->options.on_adopt(collector->options.owner, &event,
					    record->flags & RECORD_EXISTING);
	if (record->flags & RECORD_HAS_TRAFFIC)
		connections_complete(&collector->connections, record->call, &event);
	redact(collector, &event);
	if (event.action == ACTION_ADOPT)
		event.actor.exe = event.path;
	if (event.op == OP_CLOSE &&
	    !tracker_closed(tracker, record->call, &event, &collector->space.path))
		event.flags |= EVENT_PATH_CUT;
	note_losses(collector, record->lost, event.time);
	seq = writer_append(collector->options.writer, &event);
	bulletin_add(collector->options.bulletin, &event);

	if (record->flags & RECORD_AWAITS_RESULT)
		await_result(thread, record->call, seq);
	if (event.protocol)
		connections_follow(&collector->connections, record->call, &event, seq);
	if (record->flags & RECORD_TRACKED)
		tracker_opened(tracker, record->call, &event, seq);
	/* After a refused interpreter comes the script's own record, which needs its name. */
	if (record->flags & RECORD_HAS_PARTS)
		thread->parts.present &= record->verdict >= VERDICT_DENY ? 1U << PART_PROGRAM : 0;
	if (event.op == OP_EXIT)
		tracker_thread_ended(tracker, thread);
	follow(collector, &event, record->who.image);
	collector->options.tally->events[event.verdict % VERDICT_END]++;
	collector->options.tally->last_time = record->time;
}

static void take_result(struct collector *collector, const struct sequel *sequel)
{
	struct thread_state *thread = tracker_thread(&collector->tracker, sequel->call);
	u64 connect = connections_settle(&collector->connections, sequel->call, sequel->result);
	struct text denied_by = { 0 };

	if (sequel->denied_by && sequel->denied_by != sequel->run)
		denied_by = text_of(backend_run_id(collector->options.backend, sequel->denied_by));
	if (thread->call == sequel->call && thread->awaiting.count) {
		array_for_each(seq, &thread->awaiting)
			writer_set_result(collector->options.writer, *seq, sequel->result,
					  denied_by);
		thread->awaiting.count = 0;
	} else if (connect) {
		writer_set_result(collector->options.writer, connect, sequel->result, denied_by);
	}
}

static void take_part(struct collector *collector, const struct sequel *sequel, struct text text)
{
	parts_add(&tracker_thread(&collector->tracker, sequel->call)->parts, sequel, text);
	collector->took_part = true;
}

void collector_take(struct collector *collector, struct text entry, u64 position)
{
	struct record record;
	struct sequel sequel;

	if (position <= collector->resume_at)
		return;
	if (entry.data[entry.size - 1] == ENTRY_RECORD) {
		entry.size -= sizeof(record);
		memcpy(&record, entry.data + entry.size, sizeof(record));
		if (!(record.flags & RECORD_PROBE))
			take_record(collector, &record, entry);
		return;
	}
	entry.size -= sizeof(sequel);
	memcpy(&sequel, entry.data + entry.size, sizeof(sequel));
	if (sequel.kind == ENTRY_RESULT)
		take_result(collector, &sequel);
	else
		take_part(collector, &sequel, entry);
}

static int seal_with_handover(struct collector *collector, u64 position, struct error *error)
{
	loose_ends ends = { 0 };
	bool staged;
	int err;

	tracker_list_ends(&collector->tracker, &ends);
	connections_list_ends(&collector->connections, &ends);
	staged = handover_stage(collector->options.live, position, &ends);
	array_free(&ends);
	err = writer_seal(collector->options.writer, position, error);
	if (err)
		return err;
	if (staged || collector->handed_over)
		handover_commit(collector->options.live, staged);
	collector->handed_over = staged;
	collector->took_part = false;
	return 0;
}

int collector_seal(struct collector *collector, u64 position, struct error *error)
{
	/* One that has just taken over may still be skipping what the last one read. */
	u64 reached = position > collector->resume_at ? position : collector->resume_at;
	bool has_news = collector->took_part || !writer_empty(collector->options.writer);
	int err = has_news ? seal_with_handover(collector, reached, error) : 0;

	if (!err)
		tracker_sweep(&collector->tracker);
	return err;
}

bool collector_full(const struct collector *collector)
{
	return writer_full(collector->options.writer);
}

void collector_mark_losses(struct collector *collector)
{
	collector->lost_before = (u32)collector->run->lost;
}

void collector_write_losses(struct collector *collector)
{
	if (collector->lost_before != (u32)collector->lost)
		note_losses(collector, collector->lost_before,
			    collector->options.boot_time + clock_now(CLOCK_BOOTTIME));
}

void collector_balance(struct collector *collector)
{
	u64 attempted = collector->run->attempted;

	note_losses(collector, (u32)collector->run->lost, collector->last_time);
	if (attempted > collector->recorded + collector->lost)
		write_gap(collector, attempted - collector->recorded - collector->lost,
			  collector->last_time, "counted by the kernel and never received");
}

u32 collector_handle(const struct collector *collector)
{
	return collector->handle;
}

static void take_up_calls(struct collector *collector, const loose_ends *ends)
{
	array_for_each(end, ends) {
		struct sequel sequel = { .call = end->call, .part = end->part };

		if (end->kind == LOOSE_RESULT)
			await_result(tracker_thread(&collector->tracker, end->call), end->call,
				     end->seq);
		else if (end->kind == LOOSE_PART)
			take_part(collector, &sequel, end->text);
	}
}

/* The handover says which files and connections are still open, and the log what they are. */
static void take_up_event(struct collector *collector, const struct handover *handover,
			  const struct event *event)
{
	const struct loose_end *file = handover_find(handover, LOOSE_FILE, event->seq);
	const struct loose_end *connection =
		handover_find(handover, LOOSE_CONNECTION, event->connection ?: event->seq);

	if (file)
		tracker_opened(&collector->tracker, file->call, event, event->seq);
	if (connection)
		connections_follow(&collector->connections, connection->call, event, event->seq);
	follow(collector, event, ANY_IMAGE);
}

int collector_replay(struct collector *collector, struct reader *reader, u64 position,
		     struct error *error)
{
	SCOPED(handover_free) struct handover handover = { 0 };
	const struct event *event;
	int more;

	handover_read(collector->options.live, reader_status(reader)->events, position, &handover);
	while ((more = reader_next(reader, &event, error)) > 0) {
		if (event->op == OP_GAP) {
			collector->lost += event->count;
			tracker_forget_programs(&collector->tracker);
		} else if (event->op != OP_DIGEST && event->op != OP_POLICY) {
			take_up_event(collector, &handover, event);
		}
	}
	if (more)
		return more;
	take_up_calls(collector, &handover.ends);
	collector->handed_over = true;
	/* It may have died between writing a block and releasing that block's entries. */
	collector->resume_at = handover.position;
	return 0;
}

int collector_exit_code(const struct collector *collector)
{
	return collector->exit_code;
}

bool collector_saw_kill(const struct collector *collector)
{
	return collector->killed;
}

u64 collector_last_time(const struct collector *collector)
{
	return collector->last_time;
}
