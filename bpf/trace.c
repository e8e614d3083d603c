// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The start and the end of a system call. Seccomp and a tracer can answer a call without running
 * it, with any result, but only before the first of these tracepoints: so a success counts only if
 * its start was seen.
 */
#include "trace.h"

#include "conditions.h"
#include "exec.h"
#include "net.h"
#include "outcome.h"

/* This runs twice for every call on the host, so most must leave here. */
INLINE struct label *label_in_known_call(const struct pt_regs *regs)
{
	u64 number = call_number(regs);

	BOUND(number, CALL_NUMBERS - 1);
	if (!*(const u16 *)calls_by_number[number] && !*(const u16 *)traced_by_number[number])
		return NULL;
	return current_label();
}

INLINE enum traced traced_in(const struct pt_regs *regs)
{
	u64 number = call_number(regs);

	BOUND(number, CALL_NUMBERS - 1);
	return traced_by_number[number][is_compat(bpf_get_current_task_btf())];
}

INLINE void note_closing(struct label *label, const struct pt_regs *regs)
{
	u64 arguments[CALL_ARGUMENTS];
	struct file *file;

	read_arguments(bpf_get_current_task_btf(), regs, arguments);
	file = file_at((int)(label->trace.traced == TRACED_CLOSE ? arguments[0] : arguments[1]));
	if (BPF_CORE_READ(file, f_mode) & FMODE_WRITE)
		label->trace.closing = (u64)file;
}

int send_first_argument(struct scratch *scratch, struct label *label, struct run *run);

/* The kernel drops argv[0] when it runs a script. */
GLOBAL int send_first_argument(struct scratch *scratch, struct label *label, struct run *run)
{
	long error, size;
	u64 first;

	if (!scratch || !label || !run)
		return 0;
	first = user_pointer(call_argument(scratch, shape_of(current_call())->extra), &error);
	size = read_user_string(scratch->text, NAME_BYTES, first);
	if (size > 0)
		send_part(scratch, label, run, PART_ARGV0, RANGE(0, size));
	return 0;
}

static long read_argument(u32 index, struct scratch **context)
{
	u64 position = index + 1;
	long error;

	BOUND(position, CALL_ARGUMENTS);
	(*context)->call_arguments[position] =
		(u32)user_pointer((*context)->subject + sizeof(u32) * index, &error);
	return 0;
}

/* A 32-bit program can make any socket call through this one, with its arguments in memory. */
INLINE enum traced unpack_socket_call(struct scratch *scratch)
{
	static const u8 by_number[] = {
		[1] = TRACED_SOCKET,   [2] = TRACED_BIND,    [3] = TRACED_CONNECT,
		[4] = TRACED_LISTEN,   [11] = TRACED_SENDTO, [14] = TRACED_SOCKET_OPTION,
		[16] = TRACED_SENDMSG, [17] = TRACED_NONE
	};
	u64 number = call_argument(scratch, 1);
	struct scratch *context = scratch;

	scratch->subject = call_argument(scratch, 2);
	bpf_loop(CALL_ARGUMENTS, read_argument, &context, 0);
	BOUND(number, sizeof(by_number) - 1);
	return by_number[number];
}

/* Before the option is set, or another thread could use it and clear it again unnoticed. */
INLINE void note_sharing(struct scratch *scratch, struct label *label)
{
	u64 socket;

	load_call_arguments(scratch);
	if (label->trace.traced == TRACED_SOCKET_CALL &&
	    unpack_socket_call(scratch) != TRACED_SOCKET_OPTION)
		return;
	if ((int)call_argument(scratch, 2) != SOL_SOCKET)
		return;
	socket = socket_at((int)call_argument(scratch, 1));
	if (shares_port(socket, (int)call_argument(scratch, 3)) && !remember_sharing(socket))
		count_as_lost(label);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(trace_call_start, struct pt_regs *regs)
{
	struct label *label = label_in_known_call(regs);
	struct scratch *scratch;
	bool option;
	enum op op;

	if (!label)
		return 0;
	label->trace = (struct trace_state){ .traced = traced_in(regs), .entered = true };
	if (label->trace.traced == TRACED_CLOSE || label->trace.traced == TRACED_DUP)
		note_closing(label, regs);
	op = shape_of(call_in(bpf_get_current_task_btf(), regs))->op;
	option = label->trace.traced == TRACED_SOCKET_OPTION ||
		 label->trace.traced == TRACED_SOCKET_CALL;
	if (op != OP_DELETE && op != OP_RENAME && op != OP_EXEC && !option)
		return 0;
	scratch = claim_scratch();
	if (!scratch)
		return 0;
	if (option) {
		note_sharing(scratch, label);
	} else if (op == OP_EXEC) {
		load_call_arguments(scratch);
		ASK_RUNS(label, send_first_argument(scratch, label, run));
	} else {
		trace_names_before(scratch, label);
	}
	release_scratch(scratch);
	return 0;
}

INLINE bool judge_socket_call(struct scratch *scratch, struct label *label)
{
	u32 size = describe_socket_call(scratch, label);
	enum unix_name name;

	if (scratch->attempt.protocol != PROTOCOL_UNIX)
		return trace_ip_call(scratch, label, size);
	name = find_unix_name(scratch, label, size);
	return name == UNIX_NAME_FOUND ? trace_unix_call(scratch, label) : name == UNIX_NAME_NONE;
}

INLINE bool judge_file_call(struct scratch *scratch, struct label *label, long value)
{
	u64 file = is_open_call(label->call) && !label->trace.error ? (u64)file_at((int)value) : 0;

	return file ? trace_opened(scratch, label, file) : trace_file_call(scratch, label);
}

/* Returns false if the call is to be written with its names as typed. */
INLINE bool judge_call(struct scratch *scratch, struct label *label, long value)
{
	enum op op = shape_of(label->call)->op;
	enum traced traced;

	load_call_arguments(scratch);
	if (label->trace.traced == TRACED_SOCKET_CALL)
		label->trace.traced = unpack_socket_call(scratch);
	traced = label->trace.traced;
	if (traced >= TRACED_CONNECT && traced <= TRACED_SENDMSG)
		return label->trace.entered && judge_socket_call(scratch, label);
	if (traced == TRACED_MAP)
		return trace_mapping(scratch, label);
	if (traced == TRACED_IOCTL && changes_file(call_argument(scratch, 2)))
		return label->trace.entered && trace_file_request(scratch, label);
	if (op == OP_EXEC)
		return label->trace.entered && trace_failed_exec(scratch, label);
	if (op)
		return label->trace.entered && judge_file_call(scratch, label, value);
	return trace_guarded_call(scratch, label);
}

INLINE void report_call(struct label *label, int error, long value)
{
	struct scratch *scratch = claim_scratch();

	if (!scratch) {
		count_as_lost(label);
		return;
	}
	begin_afterwards(label, error);
	if (judge_call(scratch, label, value) || !shape_of(label->call)->op ||
	    !describe_call(scratch, label->call)) {
		release_scratch(scratch);
		return;
	}
	scratch->attempt.result = (s16)error;
	decide(scratch, label, report_failure);
}

/* Its requests pass no tracepoint, so its use makes the evidence incomplete. */
INLINE void note_io_uring(const struct label *label)
{
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		struct run *run = run_of(label->coverage.runs[i]);

		if (run)
			run->used_io_uring = true;
	}
}

/* The collector ends a run at its deadline. If it is gone, Landlock would go on allowing. */
INLINE void end_if_overdue(const struct label *label)
{
	for (int i = 0; i < RUNS_PER_TASK; i++) {
		const struct run *run = run_of(label->coverage.runs[i]);

		if (run && run->confined && run->exhausted == REASON_BUDGET_WALL)
			bpf_send_signal(SIGKILL);
	}
}

INLINE void end_call(struct label *label, enum call call, long value)
{
	enum traced traced = label->trace.traced;
	int error = error_in(value);

	if (traced == TRACED_CLOSE || traced == TRACED_DUP) {
		if (label->trace.closing)
			sweep_files(label->trace.closing);
	} else if (traced == TRACED_RELEASE) {
		sweep_files(0);
	} else if (traced == TRACED_IO_URING) {
		if (!error)
			note_io_uring(label);
	} else if (label->trace.hook) {
		send_result(label, error);
	} else if ((error || label->trace.entered) &&
		   (traced != TRACED_MAP || label->flags & LABEL_LOADER)) {
		label->call = call;
		report_call(label, error, value);
		end_if_overdue(label);
	}
	if (label->socket.address && !error)
		remember_server(label);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(trace_call_end, struct pt_regs *regs, long value)
{
	struct label *label = label_in_known_call(regs);
	enum call call;

	if (!label)
		return 0;
	label->trace.traced = traced_in(regs);
	call = call_in(bpf_get_current_task_btf(), regs);
	if (!label->trace.entered && !value && shape_of(call)->to)
		label->trace.entered = label->trace.stood_in = take_stood_in(&label->coverage);
	end_call(label, call, value);
	label->trace = (struct trace_state){};
	reset_call(label);
	return 0;
}
