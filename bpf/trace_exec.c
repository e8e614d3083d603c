// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Execs, judged when they have committed or failed. */
#include "exec.h"
#include "trace.h"

INLINE u32 rank_started(struct scratch *scratch, struct label *label, struct run *run)
{
	struct linux_binprm *program = (struct linux_binprm *)scratch->subject;
	u32 rank = rank_program(scratch, run);

	from_kernel(scratch, PEEK(struct task_struct, bpf_get_current_task(), mm, arg_start),
		    BPF_CORE_READ(program, argc));
	rank = rank_arguments(scratch, label, run, rank);
	return rank ? rank : DENIED(REASON_DEFAULT);
}

int judge_started(struct scratch *scratch, struct label *label, struct run *run);

/* Keeps a verdict on `scratch->at`. The attempt's number says whether this is an interpreter. */
GLOBAL int judge_started(struct scratch *scratch, struct label *label, struct run *run)
{
	struct exec_verdict *kept;
	u32 rank;

	if (!scratch || !label || !run)
		return 0;
	kept = exec_verdict_of(label);
	rank = rank_started(scratch, label, run);
	if (scratch->attempt.number) {
		if (allows(kept->rank) && !allows(rank))
			kept->rank = rank;
		return 0;
	}
	kept->table = scratch->table;
	kept->rank = rank_budget(label, run, rank);
	if (is_past_budget(kept->rank) && enforces(run, label))
		bpf_send_signal(SIGKILL);
	if (scratch->attempt.flags & RECORD_SCRIPT) {
		scratch->place = scratch->at;
		send_place(scratch, label, run, PART_PROGRAM);
	}
	return 0;
}

/* The kernel has let go of a script by now, but has kept its own copy of the name. */
INLINE void find_script(struct scratch *scratch, struct linux_binprm *program)
{
	long size = bpf_probe_read_kernel_str(scratch->spare, NAME_BYTES, program->filename);

	aim_lookup(scratch, AT_FDCWD, true, false);
	scratch->attempt.flags = RECORD_SCRIPT;
	if (!look_up(scratch, size))
		find_file(&scratch->at, program->file);
	if (!scratch->lookup.done || !scratch->lookup.dentry || scratch->lookup.flags)
		scratch->attempt.flags |= EVENT_UNVERIFIED;
}

/* A shared object that starts in its own code has no loader, and so may be one. */
INLINE bool may_be_loader(struct task_struct *task, const struct linux_binprm *program)
{
	u64 entry = instruction_pointer(user_registers(task));
	struct mm_struct *memory = BPF_CORE_READ(task, mm);

	return program->buf[ELF_TYPE_OFFSET] == ELF_TYPE_SHARED &&
	       entry >= BPF_CORE_READ(memory, start_code) &&
	       entry < BPF_CORE_READ(memory, end_code);
}

INLINE void report_started(struct scratch *scratch, struct label *label,
			   struct linux_binprm *program)
{
	scratch->attempt = (struct record){ .op = OP_EXEC };
	scratch->subject = (u64)program;
	if (program->interp != program->filename) {
		find_script(scratch, program);
		judge_afterwards(scratch, label, judge_started);
		scratch->attempt.number = true;
	}
	find_file(&scratch->at, program->file);
	judge_afterwards(scratch, label, judge_started);
	scratch->attempt.number = 0;
	decide(scratch, label, report_exec);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(trace_exec, struct task_struct *task, int old_pid, struct linux_binprm *program)
{
	struct label *label = current_label();
	struct scratch *scratch;

	if (!label)
		return 0;
	begin_afterwards(label, 0);
	scratch = claim_scratch();
	if (scratch)
		report_started(scratch, label, program);
	else
		count_as_lost(label);
	label->flags &= ~(LABEL_LOADER | LABEL_LOADED);
	if (may_be_loader(bpf_get_current_task_btf(), program))
		label->flags |= LABEL_LOADER;
	/* The call's number may have changed with the program's word size, so end the call here. */
	label->trace = (struct trace_state){};
	reset_call(label);
	label->who.image++;
	sweep_files(0);
	return 0;
}

INLINE int judge_refused_exec(struct scratch *scratch, struct label *label, struct run *run)
{
	u32 rank = rank_program(scratch, run);

	return refuse_exec(scratch, label, run, rank);
}

GLOBAL int trace_failed_exec(struct scratch *scratch, struct label *label)
{
	const struct call_shape *shape;

	if (!scratch || !label || (label->trace.error != EACCES && label->trace.error != ENOEXEC))
		return false;
	shape = shape_of(label->call);
	scratch->attempt = (struct record){ .op = OP_EXEC };
	aim_lookup(scratch, base_argument(scratch, shape->dir), true, false);
	/* A PATH search meets folders that it may not enter, and files that are no programs. */
	if (!look_up_typed(scratch, call_argument(scratch, shape->name)) ||
	    scratch->at.type != S_IFREG ||
	    !(PEEK(struct inode, scratch->at.inode, i_mode) & S_IXUGO))
		return false;
	judge_afterwards(scratch, label, judge_refused_exec);
	return true;
}

GLOBAL int trace_mapping(struct scratch *scratch, struct label *label)
{
	struct file *file;

	if (!scratch || !label || label->trace.error || !(call_argument(scratch, 3) & PROT_EXEC) ||
	    call_argument(scratch, 4) & MAP_ANONYMOUS)
		return true;
	file = file_at((int)call_argument(scratch, 5));
	scratch->attempt = (struct record){ .op = OP_EXEC, .action = ACTION_MAP };
	find_file(&scratch->at, file);
	judge_afterwards(scratch, label, judge_mapping);
	label->flags |= LABEL_LOADED;
	return true;
}
