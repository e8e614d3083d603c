// SPDX-License-Identifier: Apache-2.0
#include "record/connections.h"

#include <errno.h>

#include "base/hash.h"
#include "base/scope.h"

/* Past this the oldest is forgotten, and its later events stand by themselves. */
#define CONNECTIONS_KEPT 65536

struct connection {
	u64 call;
	u64 seq;
	u32 flags;
	struct buffer host;
	struct buffer program;
	UT_hash_handle hh;
};

static struct connection *find(struct connections *connections, u64 call)
{
	struct connection *connection;

	HASH_FIND(hh, connections->by_call, &call, sizeof(call), connection);
	return connection;
}

static void free_ended(struct connections *connections)
{
	if (!connections->ended)
		return;
	buffer_free(&connections->ended->host);
	buffer_free(&connections->ended->program);
	free(MOVE(connections->ended));
}

static void end(struct connections *connections, struct connection *connection)
{
	if (!connection)
		return;
	HASH_DEL(connections->by_call, connection);
	free_ended(connections);
	connections->ended = connection;
}

void connections_free(struct connections *connections)
{
	while (connections->by_call)
		end(connections, connections->by_call);
	free_ended(connections);
}

void connections_complete(struct connections *connections, u64 call, struct event *event)
{
	const struct connection *connection = find(connections, call);

	if (!connection)
		return;
	event->connection = connection->seq;
	event->actor.exe = buffer_text(&connection->program);
	if (event->host.size || event->op == OP_DNS)
		return;
	event->host = buffer_text(&connection->host);
	event->flags |= connection->flags;
}

static void begin(struct connections *connections, u64 call, const struct event *event, u64 seq)
{
	struct connection *connection = allocate(1, sizeof(*connection));

	*connection = (struct connection){
		.call = call, .seq = seq, .flags = event->flags & (EVENT_INFERRED | EVENT_REDACTED)
	};
	buffer_add_text(&connection->host, event->host);
	buffer_add_text(&connection->program, event->actor.exe);
	end(connections, find(connections, call));
	if (HASH_COUNT(connections->by_call) >= CONNECTIONS_KEPT)
		end(connections, connections->by_call);
	HASH_ADD(hh, connections->by_call, call, sizeof(call), connection);
}

/* A datagram with an address of its own begins nothing. A stream's does, with TCP Fast Open. */
static bool begins_connection(const struct event *event)
{
	if (event->verdict == VERDICT_DENY || event->connection || event->protocol == PROTOCOL_UNIX)
		return false;
	return event->op == OP_ACCEPT ||
	       (event->op == OP_CONNECT && (!event->action || (event->action == ACTION_SEND &&
							       event->protocol == PROTOCOL_TCP)));
}

void connections_follow(struct connections *connections, u64 call, const struct event *event,
			u64 seq)
{
	struct connection *connection = event->connection ? find(connections, call) : NULL;

	if (begins_connection(event)) {
		begin(connections, call, event, seq);
	} else if (event->op == OP_DISCONNECT) {
		end(connections, connection);
	} else if (connection && event->action == ACTION_HELLO && event->verdict == VERDICT_ALLOW) {
		/* Of the names that the address has, this is the one that was meant. */
		connection->flags = event->flags & EVENT_REDACTED;
		buffer_clear(&connection->host);
		buffer_add_text(&connection->host, event->host);
	}
}

u64 connections_settle(struct connections *connections, u64 call, s32 result)
{
	struct connection *connection = find(connections, call);
	u64 seq = connection ? connection->seq : 0;

	/* Over loopback, the handshake is over before the call returns. */
	if (result == EINPROGRESS || result == EINTR)
		return 0;
	if (result)
		end(connections, connection);
	return seq;
}

void connections_list_ends(const struct connections *connections, loose_ends *ends)
{
	for (const struct connection *open = connections->by_call; open; open = open->hh.next)
		array_push(ends,
			   (struct loose_end){ LOOSE_CONNECTION, open->call, .seq = open->seq });
}
