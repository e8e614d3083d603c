// SPDX-License-Identifier: Apache-2.0
#include "policy/reason.h"

static const struct {
	const char *name;
	const char *meaning;
} reasons[REASON_END] = {
	[REASON_NONE] = { "", NULL },
	[REASON_DEFAULT] = { "default", "no rule allows it" },
	[REASON_STREAM] = { "sworn:stream", "it is one of the run's standard streams" },
	[REASON_ANONYMOUS] = { "sworn:anonymous", "a pipe or memory file can be used but not run" },
	[REASON_PRIVATE] = { "sworn:private", "a nested sandbox's tmpfs can be used but not run" },
	[REASON_CLIENT_PORT] = { "sworn:client-port",
				 "the kernel chooses the port, as for a client" },
	[REASON_OWN_PROCESS] = { "sworn:own-process", "the other process is in the run" },
	[REASON_PATH_TOO_LONG] = { "sworn:path-too-long", "the path is longer than 4095 bytes" },
	[REASON_ARGS_TOO_LONG] = { "sworn:args-too-long", "an args rule applies, and the arguments "
							  "could not all be read" },
	[REASON_NO_NAME] = { "sworn:no-name", "the file has no path in the run's mount namespace" },
	[REASON_NAME_UNSTABLE] = { "sworn:name-unstable",
				   "its path kept changing while being read" },
	[REASON_CROSSES_RULE] = { "sworn:crosses-rule",
				  "it would move names into or out of a deny or read_only rule" },
	[REASON_NO_SCRATCH] = { "sworn:no-scratch", "too many decisions were under way at once" },
	[REASON_MAP_FULL] = { "sworn:map-full",
			      "the host has too many watched tasks or open files" },
	[REASON_NO_ROOM] = { "sworn:no-room", "the buffer is full, and evidence.on_loss is deny" },
	[REASON_NO_POLICY] = { "sworn:no-policy", "the run's policy is missing from the kernel" },
	[REASON_GUARD] = { "sworn:guard",
			   "it reaches past the run's boundary, so no rule allows it" },
	[REASON_NESTED_SANDBOX] = { "sworn:nested-sandbox", "process.nested_sandboxes is deny" },
	[REASON_BUDGET_WALL] = { "sworn:budget-wall", "budget.wall is used up" },
	[REASON_BUDGET_EXECS] = { "sworn:budget-execs", "budget.execs is used up" },
	[REASON_BUDGET_PROCESSES] = { "sworn:budget-processes", "budget.processes is used up" },
	[REASON_GRANT] = { "sworn:grant", "it was granted for a time" },
	[REASON_RELOADED] = { "sworn:reloaded", "the policy was replaced twice during one exec "
						"that an args rule is about" },
	[REASON_RESOLVER] = { "sworn:resolver", "the resolver may be asked about allowed names" },
	[REASON_RESOLVER_PORT] = { "sworn:resolver-port",
				   "under host name rules, a run may not use port 53 itself" },
	[REASON_NAME_SERVICE] = { "sworn:name-service",
				  "under host name rules, lookups have to use DNS" },
	[REASON_ROUTE_ONLY] = { "sworn:route-only", "a UDP socket may find its route to an allowed "
						    "host, but not send" },
	[REASON_PRIVATE_ADDRESS] = { "sworn:private-address",
				     "the name is allowed, but its address is a private one" },
	[REASON_ANSWER_EXPIRED] = { "sworn:answer-expired",
				    "the name is allowed, but the run looked it up too long ago" },
	[REASON_UNINSPECTED] = { "sworn:uninspected", "the rule needs a look at this socket's "
						      "packets, and there is none" },
	[REASON_UNREADABLE] = { "sworn:unreadable",
				"the question or the hello is malformed, or could still change" },
	[REASON_NO_SERVER_NAME] = { "sworn:no-server-name",
				    "the client did not tell the server which host it wants" },
	[REASON_BUDGET_SENT] = { "sworn:budget-sent", "budget.sent is used up" },
	[REASON_MASK] = { "sworn:mask",
			  "a mask stands in for a hidden file, and can only be read" },
	[REASON_OWN_FILE] = { "sworn:own-file", "the name is hidden, but the run made the file" },
	[REASON_SWITCH] = { "sworn:switch", "git may check out another branch's version" },
	[REASON_WARDEN] = { "sworn:warden",
			    "sworn judged this move out of the run's own /tmp, and made it" },
};

const char *reason_name(enum reason reason)
{
	return reason < REASON_END ? reasons[reason].name : "sworn:unknown";
}

const char *reason_meaning(struct text name)
{
	for (int reason = 0; reason < REASON_END; reason++)
		if (text_equal(name, text_of(reasons[reason].name)))
			return reasons[reason].meaning;
	return NULL;
}
