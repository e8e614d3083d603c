// SPDX-License-Identifier: Apache-2.0
#include "author/replay.h"

#include "author/replay_network.h"
#include "policy/match.h"
#include "policy/reason.h"
#include "policy/rule.h"

#define ALLOWED(reason) RANK(EFFECT_ALLOW, reason)
#define DENIED(reason) RANK(EFFECT_DENY, reason)

#define FENCE_UNWRITABLE (1ULL << 62)
#define FENCE_NO_EXEC (1ULL << 61)

bool was_decided_by(const struct event *event, enum reason reason)
{
	return text_equal(event->rule, text_of(reason_name(reason)));
}

static bool is_absolute(struct text path)
{
	return text_starts_with(path, text_of("/"));
}

/* The verdicts that do not depend on any rule. 0 if the rules are asked. */
static u32 rank_without_rules(const struct policy *policy, const struct event *event)
{
	static const enum reason unnamed[] = { REASON_PATH_TOO_LONG, REASON_NO_NAME };
	bool nesting = policy->settings.nested_sandboxes;
	enum effect usable = event->op == OP_EXEC ? EFFECT_DENY : EFFECT_ALLOW;

	if (was_decided_by(event, REASON_NESTED_SANDBOX))
		return RANK(nesting ? EFFECT_ALLOW : EFFECT_DENY, REASON_NESTED_SANDBOX);
	if (event->op == OP_GUARD)
		return RANK(EFFECT_GUARD, REASON_GUARD);
	for (size_t i = 0; i < COUNT_OF(unnamed); i++)
		if (was_decided_by(event, unnamed[i]))
			return DENIED(unnamed[i]);
	if (was_decided_by(event, REASON_PRIVATE))
		return nesting ? RANK(usable, REASON_PRIVATE) : DENIED(REASON_NESTED_SANDBOX);
	return was_decided_by(event, REASON_ANONYMOUS) ? RANK(usable, REASON_ANONYMOUS) : 0;
}

u32 replay_endpoint(const struct table *table, const struct event *event)
{
	static const u8 any[2][16] = { { 0 }, { [10] = 0xff, 0xff } };
	static const u8 loopback[2][16] = { { [15] = 1 }, { [10] = 0xff, 0xff, 127, 0, 0, 1 } };
	bool ipv4 = address_is_ipv4(event->address);
	enum access access = access_of(event);
	u32 rank =
		match_endpoint(table, event->protocol, event->address, event->port).ranks[access];
	u32 reached;

	if (event->action == ACTION_BIND && !event->port && !rank_allows(rank))
		return ALLOWED(REASON_CLIENT_PORT);
	if (access != ACCESS_CONNECT || !rank_allows(rank) ||
	    memcmp(event->address, any[ipv4], sizeof(event->address)) != 0)
		return rank;
	/* A connection to the wildcard address goes to loopback, so both must be allowed. */
	reached = match_endpoint(table, event->protocol, loopback[ipv4], event->port).ranks[access];
	return rank_allows(reached) ? rank : RANK_EFFECT(reached) == EFFECT_DENY ? reached : 0;
}

static struct decision decide_program(const struct table *table, const struct event *event,
				      struct text path)
{
	bool has_args_rule = match_path(table, path).state != STATE_DONE;
	u32 rank = match_exec(table, path, event->argv).ranks[ACCESS_EXEC];

	if (!rank_allows(rank) || !has_args_rule)
		return (struct decision){ rank, false };
	if (event->action == ACTION_MAP || event->flags & EVENT_ARGV_CUT)
		return (struct decision){ DENIED(REASON_ARGS_TOO_LONG), false };
	return (struct decision){ rank, event->flags & EVENT_REDACTED };
}

static struct decision decide_exec(const struct table *table, const struct event *event)
{
	struct decision program = decide_program(table, event, event->path), interpreter;

	if (!rank_allows(program.rank) || !event->interpreter.size)
		return program;
	interpreter = decide_program(table, event, event->interpreter);
	program.uncertain |= interpreter.uncertain;
	return rank_allows(interpreter.rank) ? program : interpreter;
}

/* Sums up the rules that would stop applying to a name, or start to, if it were moved. */
static u64 fence_of(const struct table *table, struct text path, bool folder)
{
	struct match match = match_path(table, path);
	u64 fence = RANK_EFFECT(match.ranks[ACCESS_EXEC]) >= EFFECT_DENY ? FENCE_NO_EXEC : 0;

	if (!folder)
		return fence | match.state;
	match = match_beneath(table, path);
	if (!rank_allows(match.ranks[ACCESS_WRITE]))
		fence |= FENCE_UNWRITABLE;
	return fence | match.ranks[ACCESS_FENCE];
}

/* A hide rule is not about a mask, a folder, or a file that the run made or that is as committed.
 */
static bool escapes_hiding(const struct attempt *attempt)
{
	const struct event *event = &attempt->tally.first;

	return is_absolute(event->path) &&
	       (attempt->as_committed || event->flags & EVENT_DIRECTORY ||
		was_decided_by(event, REASON_OWN_FILE) ||
		(event->op == OP_READ && was_decided_by(event, REASON_MASK)));
}

static u32 rank_move(const struct table *table, const struct attempt *attempt, u32 rank)
{
	const struct event *event = &attempt->tally.first;
	bool folder = event->flags & EVENT_DIRECTORY;
	u32 to_rank = (escapes_hiding(attempt) ? match_unhidden : match_path)(table, event->to)
			      .ranks[ACCESS_WRITE];
	u64 from = fence_of(table, event->path, folder);

	if (!rank_allows(rank) || !rank_allows(to_rank))
		return rank_allows(to_rank) || (!rank_allows(rank) && rank > to_rank) ? rank
										      : to_rank;
	if (was_decided_by(event, REASON_WARDEN))
		return to_rank;
	if (from & FENCE_UNWRITABLE || from != fence_of(table, event->to, folder))
		return DENIED(REASON_CROSSES_RULE);
	return to_rank;
}

static u32 rank_file(const struct table *table, const struct attempt *attempt)
{
	const struct event *event = &attempt->tally.first;
	u32 rank = (escapes_hiding(attempt) ? match_unhidden : match_unix)(table, event->path)
			   .ranks[access_of(event)];

	if (was_decided_by(event, REASON_SWITCH) && RANK_EFFECT(rank) == EFFECT_READ_ONLY)
		return ALLOWED(REASON_SWITCH);
	if (event->op == OP_RENAME || event->op == OP_LINK)
		return rank_move(table, attempt, rank);
	if (event->action == ACTION_SYMLINK && rank_allows(rank) &&
	    fence_of(table, event->path, true) & FENCE_ANCHORED)
		return DENIED(REASON_CROSSES_RULE);
	return !rank && attempt->stream ? ALLOWED(REASON_STREAM) : rank;
}

struct decision replay_attempt(const struct rulebook *book, const struct attempt *attempt)
{
	const struct event *event = &attempt->tally.first;
	u32 rank = rank_without_rules(book->policy, event);

	if (rank)
		return (struct decision){ rank, false };
	if (is_ip(event)) {
		rank = replay_endpoint(&book->table, event);
		if (RANK_EFFECT(rank) == EFFECT_ALLOW_OWN)
			rank = attempt->own_server ? ALLOWED(RANK_RULE(rank)) : 0;
		if (event->op == OP_LISTEN)
			return (struct decision){ rank, false };
		return replay_by_name(&book->table, attempt, rank);
	}
	if (event->flags & EVENT_PATH_CUT ||
	    (!is_absolute(event->path) && event->protocol != PROTOCOL_UNIX))
		return (struct decision){ ALLOWED(REASON_NONE), true };
	if (event->op == OP_EXEC)
		return decide_exec(&book->table, event);
	return (struct decision){ rank_file(&book->table, attempt), false };
}

/* Attempts that differ only in their arguments, or in the old verdict, make one entry. */
static void add_refusal(struct replay *replay, const struct tally *tally, const char *rule)
{
	SCOPED(buffer_free) struct buffer key = { 0 };
	struct event event = tally->first;
	const u32 numbers[] = { event.op, event.op == OP_GUARD ? event.action : 0, event.protocol,
				event.port };
	const struct text texts[] = { event.path, event.to, event.host, event.detail,
				      text_of(rule) };

	event.verdict = VERDICT_WOULD_DENY;
	event.rule = text_of(rule);
	buffer_add(&key, numbers, sizeof(numbers));
	buffer_add(&key, event.address, event.host.size ? 0 : sizeof(event.address));
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		add_key_field(&key, texts[i]);
	tally_add(&replay->refusals, buffer_text(&key), &event, &replay->pool)->count +=
		tally->count - 1;
	replay->refused += tally->count;
}

void replay_run(const struct rulebook *book, const struct recording *recording, struct replay *out)
{
	const struct budget_rule *budgets = book->policy->settings.budgets;
	const u64 used[BUDGET_END] = {
		[BUDGET_WALL] = recording->duration, [BUDGET_EXECS] = recording->execs
	};
	const struct attempt *attempt;

	*out = (struct replay){ 0 };
	map_for_each(attempt, &recording->attempts) {
		struct decision decision = replay_attempt(book, attempt);

		if (attempt->tally.first.action == ACTION_ADOPT)
			continue;
		if (!rank_allows(decision.rank))
			add_refusal(out, &attempt->tally,
				    policy_rule_origin(book->policy, rank_rule(decision.rank)));
		else if (decision.uncertain)
			out->uncertain += attempt->tally.count;
	}
	for (int budget = 0; budget < BUDGET_END; budget++)
		out->over_budget[budget] =
			budgets[budget].limit && used[budget] > budgets[budget].limit;
}

void replay_free(struct replay *replay)
{
	tallies_free(&replay->refusals);
	map_free(&replay->pool);
}
