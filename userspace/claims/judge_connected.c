// SPDX-License-Identifier: Apache-2.0
/* connected: whether a connection to the destination was seen to succeed. */
#include <errno.h>
#include <fnmatch.h>

#include "claims/judge.h"
#include "history/advice.h"

static bool has_address(const struct endpoint *endpoint, const u8 address[16])
{
	struct endpoint one = { .prefix = ADDRESS_BITS };

	memcpy(one.address, address, sizeof(one.address));
	return range_within(&one, endpoint);
}

static bool is_localhost(const u8 address[16])
{
	struct endpoint ipv4 = endpoint_of_localhost((struct endpoint){ 0 }, false);
	struct endpoint ipv6 = endpoint_of_localhost((struct endpoint){ 0 }, true);

	return has_address(&ipv4, address) || has_address(&ipv6, address);
}

/* Whether the event is a connection to the destination: surely, perhaps, or not. */
static enum result is_aimed_at(const struct expectation *expectation, const struct event *event)
{
	const struct endpoint *endpoint = &expectation->endpoint;
	bool there;

	if (event->protocol != endpoint->protocol)
		return CONTRADICTED;
	if (event->protocol == PROTOCOL_UNIX)
		there = path_set_has(&expectation->paths[PATHS_MAIN], event->path);
	else if (event->port < endpoint->first_port || event->port > endpoint->last_port)
		there = false;
	else if (!expectation->host)
		there = has_address(endpoint, event->address);
	else if (!strcmp(expectation->host, "localhost"))
		there = is_localhost(event->address);
	else if (!event->host.size)
		return UNKNOWN;
	else
		there = !fnmatch(expectation->host, event->host.data, FNM_CASEFOLD);
	if (!there)
		return CONTRADICTED;
	return event->flags & EVENT_UNVERIFIED ? UNKNOWN : CONFIRMED;
}

/* Each later call that finds something better replaces what the claim says. */
static void weigh_connection(struct trial *trial, const struct tally *tally)
{
	SCOPED(buffer_free) struct buffer target = { 0 };
	enum result aim = is_aimed_at(trial->expectation, &tally->first);
	bool made = tally->first.verdict != VERDICT_DENY && tally_results(tally, 0);
	/* A socket that is connected to anywhere at all answers EISCONN. */
	bool open = tally_succeeded(tally) || tally_results(tally, RESULT_UNKNOWN) ||
		    tally_results(tally, EINTR) || tally_results(tally, EISCONN);
	struct claim *claim = &trial->claim;

	if (aim == CONTRADICTED || claim->result == CONFIRMED)
		return;
	add_endpoint(&target, &tally->first, &trial->timeline->history->places);
	claim_cite(claim, tally->first.seq);
	if (aim == CONFIRMED && made)
		claim_decide(claim, CONFIRMED, "%s connected to %s",
			     told_path(trial->timeline, base_name(tally->first.actor.exe)),
			     target.data);
	else if (made || open)
		claim_decide(
			claim, UNKNOWN,
			aim == CONFIRMED
				? "%s was dialled, and the end of the handshake is not recorded"
				: "%s was dialled, and the record does not show under what name",
			target.data);
	else if (claim->result == CONTRADICTED && aim == CONFIRMED)
		claim_decide(claim, CONTRADICTED, "connecting to %s failed with %s", target.data,
			     result_name(tally->first.result));
}

void judge_connected(struct trial *trial)
{
	const char *hole = trial->timeline->hole;
	const struct tally *tally;

	if (!hole && map_count(&trial->timeline->history->proxied))
		hole = "a proxy was used";
	claim_absent(&trial->claim, hole, "nothing connected to it");
	map_for_each(tally, &trial->timeline->connections)
		weigh_connection(trial, tally);
}
