// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The capabilities that root keeps inside a run, on either backend. Each side defines CAP_*. */
#pragma once

#define BIT(number) (1ULL << (number))

/* What these allow is either harmless or passes another hook. */
#define CAPABILITIES_KEPT                                                                         \
	(BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_FOWNER) |    \
	 BIT(CAP_FSETID) | BIT(CAP_KILL) | BIT(CAP_SETGID) | BIT(CAP_SETUID) | BIT(CAP_SETPCAP) | \
	 BIT(CAP_LINUX_IMMUTABLE) | BIT(CAP_NET_BIND_SERVICE) | BIT(CAP_IPC_LOCK) |               \
	 BIT(CAP_IPC_OWNER) | BIT(CAP_SYS_CHROOT) | BIT(CAP_SYS_PTRACE) | BIT(CAP_SYS_NICE) |     \
	 BIT(CAP_SYS_RESOURCE) | BIT(CAP_MKNOD) | BIT(CAP_LEASE) | BIT(CAP_SETFCAP))
