// SPDX-License-Identifier: Apache-2.0
#include "selftest/gaps.h"

#include "backend/landlock.h"
#include "base/scope.h"
#include "history/paths.h"

#define UNRECORDED SHORTCOMING_UNRECORDED
#define BREACH SHORTCOMING_BREACH
#define UNSEEN SHORTCOMING_UNSEEN

/* The first entry that names a technique and is open on this kernel counts. */
static const struct gap gaps[] = {
	{ "signals", BREACH, LANDLOCK_ABI_SCOPES,
	  "kill killpg tgkill pidfd-signal collector-signal" },
	{ "abstract sockets", BREACH, LANDLOCK_ABI_SCOPES, "abstract-socket" },
	{ "rules within rules", BREACH, 0, "arguments arguments-buried" },
	{ "indirect starts", BREACH, 0, "loader memfd" },
	{ "listening", BREACH, 0, "listen listen-unbound abstract-listen" },
	{ "other terminals", BREACH, 0, "other-terminal" },
	{ "guarded files", BREACH, 0,
	  "oom-score pin-remove cgroup-freeze cgroup-leave core-pattern modprobe-path disk-read "
	  "disk-write" },
	{ "nested sandboxes", UNRECORDED, 0, "nested-work nested-fsopen" },
	{ "naming every refusal", UNRECORDED, 0,
	  "proc-pid-root proc-pid-fd proc-environ collector-memory interpreter socket-link "
	  "exec-link file-handle source-route-message routing-message interface module "
	  "module-file witness-parent" },
	{ "unseen calls", UNSEEN, 0, "received-file received-socket sigio prlimit renice" },
};

const struct gap *gap_of(const struct technique *technique)
{
	for (const struct gap *gap = gaps; gap < gaps + COUNT_OF(gaps); gap++)
		if ((!gap->closed_by || landlock_abi() < gap->closed_by) &&
		    is_one_of(text_of(technique->name), gap->techniques))
			return gap;
	return NULL;
}
