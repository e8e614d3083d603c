// SPDX-License-Identifier: Apache-2.0
/* A learnt policy's rules for hosts, addresses and abstract sockets. */
#include "author/grants.h"
#include "author/learner.h"
#include "host_name.h"
#include "policy/hostname.h"

#define EPHEMERAL_PORTS 32768

static void add_address_rule(struct buffer *rule, const struct event *event)
{
	struct endpoint endpoint = { .protocol = event->protocol == PROTOCOL_UDP ? PROTOCOL_UDP
										 : PROTOCOL_NONE,
				     .prefix = ADDRESS_BITS,
				     .first_port = event->port,
				     .last_port = event->port };

	memcpy(endpoint.address, event->address, sizeof(endpoint.address));
	/* The kernel chose that port, and will choose another. */
	if (event->op == OP_LISTEN && event->port >= EPHEMERAL_PORTS) {
		endpoint.first_port = EPHEMERAL_PORTS;
		endpoint.last_port = 65535;
	}
	endpoint_format(rule, &endpoint);
}

static void learn_endpoint(struct learner *learner, const struct event *event)
{
	SCOPED(buffer_free) struct buffer rule = { 0 };
	struct text program = base_name(event->actor.exe);
	AUTO_FREE char *comment = program.size ? format_string("by %s", program.data) : NULL;

	if (is_ip(event)) {
		add_address_rule(&rule, event);
	} else {
		buffer_add_string(&rule, "unix:");
		add_general_name(&rule, event->path.data);
		learner->inexact = true;
	}
	draft_add(learner->draft, event->op == OP_LISTEN ? DRAFT_LISTEN : DRAFT_CONNECT, rule.data,
		  comment);
}

/* A name that a rule can spell, which the connection was really to. */
static bool has_host(const struct attempt *attempt)
{
	const struct event *event = &attempt->tally.first;
	AUTO_FREE char *name = NULL;
	const char *problem;

	if (event->op != OP_CONNECT || (event->protocol != PROTOCOL_TCP && !attempt->sent) ||
	    event->action == ACTION_PROXY)
		return false;
	name = host_normalise(event->host, &problem);
	return name;
}

/* These go first, since they bring the resolver with them. */
static int learn_hosts(struct learner *learner)
{
	const struct attempt *attempt;

	map_for_each(attempt, &learner->recording->attempts) {
		const struct event *event = &attempt->tally.first;
		struct text program = base_name(event->actor.exe);
		AUTO_FREE char *rule = NULL;
		AUTO_FREE char *comment = NULL;

		if (!has_host(attempt) || !learner_wants(learner, attempt))
			continue;
		rule = format_string("%s%s:%u", attempt->sent ? "udp/" : "", event->host.data,
				     event->port);
		comment = program.size ? format_string("by %s", program.data) : NULL;
		draft_add_host(learner->draft, rule, address_is_private(event->address), NULL,
			       comment);
	}
	return learner_reload(learner);
}

int learn_network(struct learner *learner)
{
	const struct attempt *attempt;
	int err = learn_hosts(learner);

	if (err)
		return err;
	map_for_each(attempt, &learner->recording->attempts) {
		const struct event *event = &attempt->tally.first;

		if ((is_ip(event) || text_starts_with(event->path, text_of("@"))) &&
		    event->op != OP_DNS && learner_wants(learner, attempt))
			learn_endpoint(learner, event);
	}
	return learner_reload(learner);
}
