// SPDX-License-Identifier: Apache-2.0
#include "backend/filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/btrfs.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "capabilities.h"
#include "types.h"

/* A call's number for native programs, and for 32-bit ones. */
#if defined(__x86_64__)
#define ARCHITECTURES AUDIT_ARCH_X86_64, AUDIT_ARCH_I386
#define CALL(name, on_i386, on_arm) .numbers = { SYS_##name, on_i386 }
#else
#define ARCHITECTURES AUDIT_ARCH_AARCH64, AUDIT_ARCH_ARM
#define CALL(name, on_i386, on_arm) .numbers = { SYS_##name, on_arm }
#endif

#define X32_CALLS 0x40000000
#define NAMESPACES                                                                     \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
	 CLONE_NEWPID | CLONE_NEWNET)
#define IPV6_FLOW_LABELS 32 /* IPV6_FLOWLABEL_MGR, whose header clashes with libc's */
#define TESTS_MAX 4

/* On the low half of an argument, which is all that the kernel reads of these. */
struct test {
	u8 argument;
	bool equal;
	u32 mask; /* 0 ends the list */
	u32 value;
};

#define IS(argument, value)                \
	{                                  \
		argument, true, ~0U, value \
	}
#define IS_NOT(argument, value)             \
	{                                   \
		argument, false, ~0U, value \
	}
#define HAS(argument, bits)              \
	{                                \
		argument, false, bits, 0 \
	}
#define REQUEST(number) CALL(ioctl, 54, 54), .tests = { { 1, true, 0xffff, (number)&0xffff } }

/* A call is refused if all of its tests hold. */
struct refusal {
	u32 numbers[2];
	bool absent;  /* fails as if the kernel lacked it, so that callers fall back */
	bool nesting; /* only under `nested_sandboxes: deny` */
	struct test tests[TESTS_MAX];
};

static const struct refusal refusals[] = {
	{ CALL(io_uring_setup, 425, 425), .absent = true },
	{ CALL(io_uring_enter, 426, 426), .absent = true },
	{ CALL(io_uring_register, 427, 427), .absent = true },
	{ CALL(bpf, 357, 386) },
	{ CALL(perf_event_open, 336, 364) },
	{ CALL(add_key, 286, 309) },
	{ CALL(request_key, 287, 310) },
	{ CALL(keyctl, 288, 311) },
	/* A handle reaches a file without passing the mount that covers it. */
	{ CALL(open_by_handle_at, 342, 371) },
	{ REQUEST(TIOCSTI) },
	{ REQUEST(TIOCLINUX) },
	{ REQUEST(TIOCSETD) },
	{ REQUEST(FIOSETOWN) },
	{ REQUEST(SIOCSPGRP) },
	/* These make and remove folders, and Landlock is not asked. */
	{ REQUEST(BTRFS_IOC_SNAP_CREATE) },
	{ REQUEST(BTRFS_IOC_SNAP_CREATE_V2) },
	{ REQUEST(BTRFS_IOC_SNAP_DESTROY) },
	{ REQUEST(BTRFS_IOC_SNAP_DESTROY_V2) },
	{ REQUEST(BTRFS_IOC_SUBVOL_CREATE) },
	{ REQUEST(BTRFS_IOC_SUBVOL_CREATE_V2) },
	{ CALL(socket, 359, 281), .tests = { IS_NOT(0, AF_UNIX), IS_NOT(0, AF_INET),
					     IS_NOT(0, AF_INET6), IS_NOT(0, AF_NETLINK) } },
	{ CALL(socket, 359, 281), .tests = { IS(0, AF_NETLINK), IS_NOT(2, NETLINK_ROUTE) } },
	{ CALL(setsockopt, 366, 294), .tests = { IS(1, SOL_IPV6), IS(2, IPV6_RTHDR) } },
	{ CALL(setsockopt, 366, 294), .tests = { IS(1, SOL_IPV6), IS(2, IPV6_2292PKTOPTIONS) } },
	{ CALL(setsockopt, 366, 294), .tests = { IS(1, SOL_IPV6), IS(2, IPV6_FLOW_LABELS) } },
	{ CALL(setsockopt, 366, 294), .tests = { IS(1, SOL_IP), IS(2, IP_OPTIONS) } },
	{ CALL(clone, 120, 120), .nesting = true, .tests = { HAS(0, NAMESPACES) } },
	{ CALL(unshare, 310, 337), .nesting = true, .tests = { HAS(0, NAMESPACES) } },
	{ CALL(setns, 346, 375), .nesting = true },
	/* Its flags are in memory, which a filter cannot read. */
	{ CALL(clone3, 435, 435), .nesting = true, .absent = true },
};

/* For each of two architectures. */
#define PROGRAM_MAX (2 * (COUNT_OF(refusals) * (3 + 3 * TESTS_MAX) + 8))

struct program {
	struct sock_filter code[PROGRAM_MAX];
	u16 size;
};

static void emit(struct program *program, u16 code, u32 value, u8 if_true, u8 if_false)
{
	program->code[program->size++] = (struct sock_filter){ code, if_true, if_false, value };
}

static void emit_load(struct program *program, u32 offset)
{
	emit(program, BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
}

static void emit_return(struct program *program, u32 action)
{
	emit(program, BPF_RET | BPF_K, action, 0, 0);
}

static void emit_refusal(struct program *program, const struct refusal *refusal, u32 number)
{
	u8 left = 1; /* instructions from here to the next refusal */

	for (int i = 0; i < TESTS_MAX && refusal->tests[i].mask; i++)
		left += 3;
	emit_load(program, offsetof(struct seccomp_data, nr));
	emit(program, BPF_JMP | BPF_JEQ | BPF_K, number, 0, left);
	for (const struct test *test = refusal->tests; left > 1; test++) {
		left -= 3;
		emit_load(program,
			  offsetof(struct seccomp_data, args) + test->argument * sizeof(u64));
		emit(program, BPF_ALU | BPF_AND | BPF_K, test->mask, 0, 0);
		emit(program, BPF_JMP | BPF_JEQ | BPF_K, test->value, test->equal ? 0 : left,
		     test->equal ? left : 0);
	}
	emit_return(program, SECCOMP_RET_ERRNO | (refusal->absent ? ENOSYS : EPERM));
}

static void emit_architecture(struct program *program, int which, bool nested_sandboxes)
{
	static const u32 architectures[] = { ARCHITECTURES };
	u16 jump;

	emit_load(program, offsetof(struct seccomp_data, arch));
	emit(program, BPF_JMP | BPF_JEQ | BPF_K, architectures[which], 1, 0);
	jump = program->size;
	emit(program, BPF_JMP | BPF_JA, 0, 0, 0);
	emit_load(program, offsetof(struct seccomp_data, nr));
	emit(program, BPF_JMP | BPF_JSET | BPF_K, X32_CALLS, 0, 1);
	emit_return(program, SECCOMP_RET_ERRNO | ENOSYS);
	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		if (!refusals[i].nesting || !nested_sandboxes)
			emit_refusal(program, &refusals[i], refusals[i].numbers[which]);
	emit_return(program, SECCOMP_RET_ALLOW);
	program->code[jump].k = program->size - jump - 1;
}

static int drop_capabilities(void)
{
	for (unsigned long capability = 0; capability < 64; capability++)
		if (!(CAPABILITIES_KEPT & BIT(capability)) && prctl(PR_CAPBSET_DROP, capability) &&
		    errno != EINVAL)
			return -errno;
	return 0;
}

int filter_enter(bool nested_sandboxes)
{
	struct program program = { .size = 0 };
	struct sock_fprog filter = { .filter = program.code };

	emit_architecture(&program, 0, nested_sandboxes);
	emit_architecture(&program, 1, nested_sandboxes);
	emit_return(&program, SECCOMP_RET_KILL_PROCESS);
	filter.len = program.size;
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter))
		return -errno;
	return drop_capabilities();
}

int filter_renames(void)
{
	static const u32 architectures[] = { ARCHITECTURES };
	static const u32 numbers[] = {
#ifdef SYS_rename
		SYS_rename,
#endif
		SYS_renameat, SYS_renameat2
	};
	struct program program = { .size = 0 };
	struct sock_fprog filter = { .filter = program.code };
	long listener;

	emit_load(&program, offsetof(struct seccomp_data, arch));
	emit(&program, BPF_JMP | BPF_JEQ | BPF_K, architectures[0], 0, COUNT_OF(numbers) + 1);
	emit_load(&program, offsetof(struct seccomp_data, nr));
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		emit(&program, BPF_JMP | BPF_JEQ | BPF_K, numbers[i], (u8)(COUNT_OF(numbers) - i),
		     0);
	emit_return(&program, SECCOMP_RET_ALLOW);
	emit_return(&program, SECCOMP_RET_USER_NOTIF);
	filter.len = program.size;
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			   SECCOMP_FILTER_FLAG_SPEC_ALLOW | SECCOMP_FILTER_FLAG_NEW_LISTENER |
				   SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
			   &filter);
	return listener < 0 ? -errno : (int)listener;
}
