// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The end of a system call: gives the hooks' events their result, and writes the attempts that
 * failed before any hook was asked. fexit would be cheaper, but is skipped under preemption.
 */
#include "outcome.h"

#include "conditions.h"
#include "exec.h"
#include "net.h"

/* A name in the caller's memory. With none, as in fchmod(), the descriptor is the file. */
INLINE char first_byte(u64 name)
{
	char byte = 0;

	bpf_probe_read_user(&byte, 1, (void *)name);
	return byte;
}

int send_base(struct scratch *scratch, struct label *label, struct run *run, enum part part);

GLOBAL int send_base(struct scratch *scratch, struct label *label, struct run *run, enum part part)
{
	const struct call_shape *shape;
	u64 name;
	u8 dir;

	if (!scratch || !label || !run)
		return 0;
	shape = shape_of(label->call);
	dir = part == PART_BASE ? shape->dir : shape->to_dir;
	name = part == PART_BASE ? scratch->subject : call_argument(scratch, shape->to);
	if (first_byte(name) == '/' || (!dir && !first_byte(name)))
		return 0;
	find_base(&scratch->place, dir ? (int)call_argument(scratch, dir) : AT_FDCWD);
	if (scratch->place.dentry)
		send_place(scratch, label, run, part);
	return 0;
}

INLINE void add_user_string(struct scratch *scratch, u64 address, u64 limit)
{
	long size;

	BOUND(limit, NAME_BYTES);
	size = bpf_probe_read_user_str(scratch->spare, limit, (void *)address);
	add_read_name(scratch, size);
}

/* `scratch->subject` is the name, and the attempt's number the most bytes that it can have. */
GLOBAL int report_failure(struct scratch *scratch, struct label *label, struct run *run)
{
	const struct call_shape *shape;

	if (!scratch || !label || !run)
		return 0;
	shape = shape_of(label->call);
	if (shape->op == OP_EXEC && label->exec_stage != EXEC_NONE) {
		if (!take_exec_verdict(scratch, label, run))
			return 0;
		send_caller_parts(scratch, label, run);
		if (label->denied_by && label->denied_by != handle_of(run)) {
			scratch->record.denied_by = label->denied_by;
			scratch->record.flags |= RECORD_DENIED_BY;
		}
		return report(scratch, label, run);
	}
	if (shape->op == OP_EXEC)
		send_caller_parts(scratch, label, run);
	if (!(scratch->attempt.flags & RECORD_ABSTRACT))
		send_base(scratch, label, run, PART_BASE);
	if (shape->to && shape->action != ACTION_SYMLINK)
		send_base(scratch, label, run, PART_TO_BASE);
	add_user_string(scratch, scratch->subject, scratch->attempt.number);
	scratch->record.path_size = TEXT_END - scratch->start;
	if (shape->to)
		add_user_string(scratch, call_argument(scratch, shape->to), NAME_BYTES);
	return report(scratch, label, run);
}

GLOBAL int describe_call(struct scratch *scratch, enum call call)
{
	const struct call_shape *shape = shape_of(call);
	struct record *attempt;
	u16 family = 0;
	u64 extra;

	if (!scratch)
		return false;
	load_call_arguments(scratch);
	extra = call_argument(scratch, shape->extra);
	attempt = &scratch->attempt;
	*attempt =
		(struct record){ .op = shape->op, .action = shape->action, .number = NAME_BYTES };
	attempt->flags = shape->flags | EVENT_UNVERIFIED | RECORD_TYPED;
	scratch->subject = call_argument(scratch, shape->name);
	if (shape->op == OP_READ) {
		extra = open_flags(call, extra);
		attempt->op = extra & (O_ACCMODE | O_CREAT | O_TRUNC) ? OP_WRITE : OP_READ;
		return !(extra & O_PATH);
	}
	if (removes_folder(scratch, call))
		attempt->flags |= EVENT_DIRECTORY;
	if (shape->op != OP_CONNECT && shape->op != OP_LISTEN)
		return true;
	/* An IP address reaches its hook, unless it is no address at all. */
	bpf_probe_read_user(&family, sizeof(family), (void *)scratch->subject);
	scratch->subject += sizeof(family);
	if (!first_byte(scratch->subject)) {
		scratch->subject++;
		extra--;
		attempt->flags |= RECORD_ABSTRACT;
	}
	attempt->protocol = PROTOCOL_UNIX;
	attempt->number = extra - sizeof(family) + 1;
	return family == AF_UNIX;
}

INLINE void report_unjudged_call(struct label *label, enum call call, int error)
{
	struct scratch *scratch = claim_scratch();

	if (!scratch) {
		count_as_lost(label);
		return;
	}
	label->call = call;
	label->who.uid = current_uid();
	if (!describe_call(scratch, call)) {
		release_scratch(scratch);
		return;
	}
	scratch->attempt.result = (s16)error;
	/* Only a call that the warden has judged and made succeeds without a hook. */
	if (!error) {
		scratch->attempt.verdict = VERDICT_ALLOW;
		scratch->attempt.rule = REASON_WARDEN;
	}
	decide(scratch, label, report_failure);
}

APART int end_watched_call(struct pt_regs *regs, long value, u32 bucket)
{
	enum call call = call_in(bpf_get_current_task_btf(), regs);
	struct label *label;
	int error;

	/* Most of these, such as mmap(), pass no hook that has anything to say. */
	if (call == CALL_OTHER && bucket < ONE_IN_OTHER_CALL)
		return 0;
	label = look_up_label(bpf_get_current_task());
	if (!label)
		return 0;
	error = error_in(value);
	if (label->call != call)
		reset_call(label);
	if (label->awaiting)
		send_result(label, error);
	if (label->flags & LABEL_CUTTING_OFF)
		label->flags =
			(label->flags & ~LABEL_CUTTING_OFF) | (error ? 0 : LABEL_MOUNTS_PRIVATE);
	if (label->socket.address && !error)
		remember_server(label);
	if (error && shape_of(call)->op && (label->call == CALL_NONE || is_exec_call(call)))
		report_unjudged_call(label, call, error);
	else if (label->call == CALL_NONE && shape_of(call)->to && take_stood_in(&label->coverage))
		report_unjudged_call(label, call, 0);
	reset_call(label);
	label->exec_stage = EXEC_NONE;
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_call_end, struct pt_regs *regs, long value)
{
	u32 bucket;

	/* This runs for every call on the host, so most must leave here. Some extra may stay. */
	if (!*(const u16 *)calls_by_number[call_number(regs) % CALL_NUMBERS])
		return 0;
	bucket = *bucket_of(bpf_get_current_task());
	if (bucket)
		end_watched_call(regs, value, bucket);
	return 0;
}
