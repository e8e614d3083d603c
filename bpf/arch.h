// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* With arch.c, all that depends on the architecture: system call numbers and registers. */
#pragma once

#include "calls.h"
#include "prelude.h"

#define CALL_NUMBERS 512
#define CALL_ARGUMENTS 6

/* By number, for native callers and then for 32-bit ones. Aligned, so that one load takes both. */
extern const u8 calls_by_number[CALL_NUMBERS][2] __attribute__((aligned(2)));
extern const u8 traced_by_number[CALL_NUMBERS][2] __attribute__((aligned(2)));

#if defined(__TARGET_ARCH_x86)

#define TS_COMPAT 2
#define X32_SYSCALL_BIT 0x40000000

INLINE bool is_compat(const struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT;
}

INLINE u64 call_number(const struct pt_regs *regs)
{
	return (u32)regs->orig_ax & ~X32_SYSCALL_BIT;
}

INLINE void read_arguments(const struct task_struct *task, const struct pt_regs *regs, u64 *out)
{
	/* Loaded first: the compiler must not choose between addresses within a kernel struct. */
	u64 bx = regs->bx, cx = regs->cx, dx = regs->dx, si = regs->si, di = regs->di;
	u64 bp = regs->bp, r10 = regs->r10, r8 = regs->r8, r9 = regs->r9;
	bool compat = is_compat(task);

	out[0] = compat ? (u32)bx : di;
	out[1] = compat ? (u32)cx : si;
	out[2] = compat ? (u32)dx : dx;
	out[3] = compat ? (u32)si : r10;
	out[4] = compat ? (u32)di : r8;
	out[5] = compat ? (u32)bp : r9;
}

INLINE u64 instruction_pointer(const struct pt_regs *regs)
{
	return regs->ip;
}

#elif defined(__TARGET_ARCH_arm64)

#define TIF_32BIT 22

INLINE bool is_compat(const struct task_struct *task)
{
	return task->thread_info.flags >> TIF_32BIT & 1;
}

INLINE u64 call_number(const struct pt_regs *regs)
{
	return (u32)regs->syscallno;
}

INLINE void read_arguments(const struct task_struct *task, const struct pt_regs *regs, u64 *out)
{
	out[0] = regs->orig_x0;
	out[1] = regs->regs[1];
	out[2] = regs->regs[2];
	out[3] = regs->regs[3];
	out[4] = regs->regs[4];
	out[5] = regs->regs[5];
}

INLINE u64 instruction_pointer(const struct pt_regs *regs)
{
	return regs->pc;
}

#else
#error "unsupported architecture"
#endif

INLINE const struct pt_regs *user_registers(struct task_struct *task)
{
	return (const struct pt_regs *)bpf_task_pt_regs(task);
}

INLINE enum call call_in(const struct task_struct *task, const struct pt_regs *regs)
{
	u64 number = call_number(regs);

	BOUND(number, CALL_NUMBERS - 1);
	return calls_by_number[number][is_compat(task)];
}

/* The call that the current task is in. An io_uring worker's registers are a stale copy. */
INLINE enum call current_call(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return task->flags & PF_IO_WORKER ? CALL_NONE : call_in(task, user_registers(task));
}
