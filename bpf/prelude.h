// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What every file of the kernel programs starts from. */
#pragma once

#include "constants.h"
#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define INLINE static inline __attribute__((always_inline, unused))

/*
 * A function with external linkage is verified once for each program, not once for each path that
 * reaches it. The price is that its pointer arguments count as possibly NULL, and that kernel
 * addresses must be passed as numbers.
 */
#define GLOBAL __attribute__((noinline))

/*
 * For the body of a hook that every process passes. Apart from it, the part that sends the
 * unwatched away has no registers to save.
 */
#define APART static __attribute__((noinline))

/* For a loop whose body is long or rarely run: the time to load a program follows its length. */
#define ROLLED _Pragma("clang loop unroll(disable)")

/* Set by userspace. The verifier neither follows nor keeps a branch that this rules out. */
extern const volatile bool on_lsm;

/*
 * Clamps a u64 in a way that the compiler cannot rearrange and the verifier always follows. The
 * verifier follows the value that fits first, and so finds that it has seen the limit already.
 */
#define BOUND(value, most) \
	__asm__ volatile("if %0 > %1 goto +1; goto +1; %0 = %1" : "+r"(value) : "i"(most))

#define FIELD_OFFSET(type, field) __builtin_preserve_field_info(((type *)0)->field, 0)
#define CONTAINER(address, type, field) ((type *)((u64)(address)-FIELD_OFFSET(type, field)))

/*
 * Reads a field of the object at an address, whatever the verifier knows of it. 0 on a fault.
 * It runs slower than `task->mm` but loads faster: for each pointer read from a hook's argument or
 * from the current task, the verifier may search all of the kernel's types, for milliseconds.
 */
#define PEEK(type, address, ...)                     \
	({                                           \
		type *object_ = (type *)(address);   \
		BPF_CORE_READ(object_, __VA_ARGS__); \
	})

/* Makes the verifier forget that a value is a typed pointer, so that a GLOBAL function can take it.
 */
INLINE u64 address_of(const void *pointer)
{
	u64 address = (u64)pointer;

	__asm__ volatile("%0 = -%0; %0 = -%0" : "+r"(address));
	return address;
}

/*
 * For a hook's argument that can be NULL. Newer verifiers take it that none is, and would remove a
 * plain test along with the branch that it leads to.
 */
INLINE bool is_null(const void *argument)
{
	return !address_of(argument);
}

/* Turns an errno, or 0, into what an LSM program returns. Newer kernels want its range proved. */
INLINE int hook_result(int error)
{
	s64 result = -(s64)error;

	__asm__ volatile("if %0 s>= %1 goto +1; %0 = -1; if %0 s<= 0 goto +1; %0 = -1"
			 : "+r"(result)
			 : "i"(-MAX_ERRNO));
	return (int)result;
}
