// SPDX-License-Identifier: Apache-2.0
/*
 * What the collector remembers of open connections. The kernel names each by the call that began
 * it, and tells of it again when its process may be long gone.
 */
#pragma once

#include "evidence/event.h"
#include "record/handover.h"

struct connection;

/* All zeros is an empty one. */
struct connections {
	struct connection *by_call;
	struct connection *ended; /* the last event may still point into it */
};

void connections_free(struct connections *connections);

/* Gives a later event of a connection its first event's number, and its host and program. */
void connections_complete(struct connections *connections, u64 call, struct event *event);

/* Follows any event on an IP socket, once it has its number. */
void connections_follow(struct connections *connections, u64 call, const struct event *event,
			u64 seq);

/* Takes a result for a call. Returns the number of the connect whose outcome it is, or 0. */
u64 connections_settle(struct connections *connections, u64 call, s32 result);

/* Appends those that are open. */
void connections_list_ends(const struct connections *connections, loose_ends *ends);
