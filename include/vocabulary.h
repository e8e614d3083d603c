// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The words that events are made of. These numbers are stored in logs: add at the end, and never
 * renumber.
 */
#pragma once

enum op {
	OP_FORK = 1,
	OP_EXEC,
	OP_EXIT,
	OP_READ,
	OP_WRITE,
	OP_CLOSE,
	OP_DIGEST,
	OP_CREATE,
	OP_DELETE,
	OP_RENAME,
	OP_LINK,
	OP_METADATA,
	OP_CONNECT,
	OP_LISTEN,
	OP_ACCEPT,
	OP_DNS,
	OP_SIGNAL,
	OP_GUARD,
	OP_POLICY,
	OP_GAP,
	OP_DISCONNECT,
	OP_END
};

/* What exactly was tried, where the op alone does not say. */
enum action {
	ACTION_NONE,
	ACTION_SYMLINK, /* create; `to` is the link's text */
	ACTION_MKNOD,	/* create: a FIFO or a socket; guard: a device node */
	ACTION_TMPFILE, /* write: a file with no name yet */
	ACTION_TRUNCATE,
	ACTION_RECEIVE, /* a descriptor that came over a socket */
	ACTION_EXCHANGE,
	ACTION_CHMOD,
	ACTION_CHOWN,
	ACTION_TIMES,
	ACTION_XATTR,
	ACTION_IOCTL,
	ACTION_MAP,  /* exec: mapped as code, as the dynamic loader does; the process stays as it is
		      */
	ACTION_BIND, /* listen: taking the address, which for a stream comes before listening */
	ACTION_SEND, /* connect: one message to an address */
	/* From here to ACTION_FORK are for guard events. The first three name a protected file. */
	ACTION_READ,
	ACTION_WRITE,
	ACTION_EXEC,
	ACTION_SIGNAL,
	ACTION_PTRACE, /* tracing a process, or reaching its memory, environment or descriptors */
	ACTION_LIMIT,  /* changing another process's limits or scheduling */
	ACTION_BPF,
	ACTION_PERF,
	ACTION_CAPABILITY,
	ACTION_NAMESPACE,
	ACTION_MOUNT,
	ACTION_SOCKET,
	ACTION_TERMINAL,
	ACTION_KEYRING,
	ACTION_FORK,
	ACTION_ADOPT,  /* exec: no new program, but coverage of a running one begins here */
	ACTION_RELOAD, /* policy */
	ACTION_GRANT,  /* policy */
	ACTION_ANSWER, /* dns */
	ACTION_HELLO,  /* connect: the name that the client then gave the server */
	ACTION_PROXY,  /* connect: the client then asked the server to pass it on */
	ACTION_END
};

enum verdict {
	VERDICT_NONE, /* the attempt failed before any rule was asked, or no rule applies */
	VERDICT_ALLOW,
	VERDICT_DENY,
	VERDICT_WOULD_DENY,
	VERDICT_END
};

enum protocol {
	PROTOCOL_NONE,
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_UNIX, /* the address is in `path`; an abstract one starts with @ */
	PROTOCOL_END
};

enum event_flag {
	EVENT_UNVERIFIED = 1 << 0, /* names or arguments were read from the caller's own memory */
	EVENT_PATH_CUT = 1 << 1,
	EVENT_ARGV_CUT = 1 << 2,
	EVENT_REDACTED = 1 << 3,
	EVENT_DIRECTORY = 1 << 4,
	EVENT_SPECIAL = 1 << 5, /* a device, pipe, socket or kernel file: writing changes no file */
	EVENT_PRIVATE = 1 << 6, /* on a nested sandbox's own tmpfs; the path starts at its root */
	EVENT_TRUNCATED = 1 << 7, /* write: the open empties the file */
	EVENT_REPLACED = 1 << 8,  /* rename: something had the new name */
	EVENT_MODIFIED = 1 << 9,  /* close: size or modification time moved while it was open */
	EVENT_INFERRED = 1 << 10, /* the verdict was worked out afterwards, from the result */
	EVENT_WITNESS = 1 << 11,  /* guard: aimed at sworn itself, or able to disable it */
};

/* A result is 0, a positive errno, or this. */
#define RESULT_UNKNOWN (-1)

/* Why a verdict was reached when no line of the policy decided. Policy rules number on from here.
 */
enum reason {
	REASON_NONE,
	REASON_DEFAULT,
	REASON_STREAM,
	REASON_ANONYMOUS,
	REASON_PRIVATE,
	REASON_CLIENT_PORT,
	REASON_OWN_PROCESS,
	REASON_PATH_TOO_LONG,
	REASON_ARGS_TOO_LONG,
	REASON_NO_NAME,
	REASON_NAME_UNSTABLE,
	REASON_CROSSES_RULE,
	REASON_NO_SCRATCH,
	REASON_MAP_FULL,
	REASON_NO_ROOM,
	REASON_NO_POLICY,
	REASON_GUARD,
	REASON_NESTED_SANDBOX,
	REASON_BUDGET_WALL,
	REASON_BUDGET_EXECS,
	REASON_BUDGET_PROCESSES,
	REASON_GRANT,
	REASON_RELOADED,
	REASON_RESOLVER,
	REASON_RESOLVER_PORT,
	REASON_NAME_SERVICE,
	REASON_ROUTE_ONLY,
	REASON_PRIVATE_ADDRESS,
	REASON_ANSWER_EXPIRED,
	REASON_UNINSPECTED,
	REASON_UNREADABLE,
	REASON_NO_SERVER_NAME,
	REASON_BUDGET_SENT,
	REASON_MASK,
	REASON_OWN_FILE,
	REASON_SWITCH,
	REASON_WARDEN,
	REASON_END,
	FIRST_RULE = 64
};
