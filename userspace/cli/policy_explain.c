// SPDX-License-Identifier: Apache-2.0
/* sworn policy explain: puts one access to the table that the kernel would get. */
#include <errno.h>
#include <stdio.h>

#include "author/built_in.h"
#include "author/replay.h"
#include "author/toolchain.h"
#include "base/escape.h"
#include "bounds.h"
#include "cli/cli.h"
#include "cli/policy.h"
#include "policy/match.h"
#include "policy/reason.h"
#include "policy/rule.h"
#include "policy/suggest.h"
#include "policy/trail.h"

static const char *const access_names[] = {
	[ACCESS_READ] = "read",	      [ACCESS_WRITE] = "write",	  [ACCESS_EXEC] = "exec",
	[ACCESS_CONNECT] = "connect", [ACCESS_LISTEN] = "listen", [ACCESS_FENCE] = NULL,
};

struct answer {
	enum access access;
	struct buffer target; /* as the kernel would name it */
	char *interpreter;    /* set if it is a script's interpreter that is refused */
	u32 rank;
};

static void answer_free(struct answer *answer)
{
	buffer_free(&answer->target);
	free(answer->interpreter);
}

static char *make_absolute(const struct policy_context *context, const char *path)
{
	const struct {
		const char *name;
		const char *value;
	} starts[] = {
		{ "~", context->home },
		{ "${HOME}", context->home },
		{ "${WORKSPACE}", context->workspace },
		{ "${TMPDIR}", context->tmpdir },
	};
	struct text first = { path, strcspn(path, "/") };

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (text_equal(first, text_of(starts[i].name)))
			return format_string("%s%s", starts[i].value, path + first.size);
	return format_string("%s/%s", *path == '/' ? "" : context->workspace, path);
}

static void ask_about_interpreter(const struct table *table, struct text argv,
				  struct answer *answer)
{
	AUTO_FREE char *interpreter = interpreter_of(answer->target.data);
	u32 rank = interpreter ? match_exec(table, text_of(interpreter), argv).ranks[ACCESS_EXEC]
			       : answer->rank;

	if (rank_allows(rank))
		return;
	answer->rank = rank;
	answer->interpreter = MOVE(interpreter);
}

/* For an exec, the words from TARGET on are its arguments. */
static int ask_about_path(const struct policy_request *request, const char *path,
			  struct answer *answer, struct error *error)
{
	AUTO_FREE char *found = answer->access == ACCESS_EXEC ? search_path(path) : NULL;
	AUTO_FREE char *absolute = make_absolute(request->context, found ? found : path);
	SCOPED(buffer_free) struct buffer argv = { 0 };
	SCOPED(trail_free) struct trail trail = { 0 };
	/* Listening at a path takes no more than making the socket's file did. */
	enum access needed = answer->access == ACCESS_LISTEN ? ACCESS_WRITE : answer->access;
	bool unknowable = false;

	if (!*path)
		return fail(error, EINVAL, "the path is empty");
	trail_follow(absolute, &trail);
	if (trail.stopped == -ELOOP)
		return fail_system(error, ELOOP, "cannot resolve %s", path);
	buffer_add_string(&answer->target, trail.real);
	for (size_t i = 1; answer->access == ACCESS_EXEC && i < request->word_count; i++)
		buffer_add(&argv, request->words[i], strlen(request->words[i]) + 1);
	if (strlen(trail.real) > PATH_BYTES_MAX)
		answer->rank = RANK(EFFECT_DENY, REASON_PATH_TOO_LONG);
	else
		answer->rank = match_exec(&request->table, text_of(trail.real), buffer_text(&argv))
				       .ranks[needed];
	answer->rank = built_in_rank(needed, trail.real, answer->rank, &unknowable);
	if (unknowable)
		return fail(error, EINVAL,
			    "%s is judged as the file that it leads to in the asking process; "
			    "ask about that file, or about pipe: or memfd:",
			    path);
	if (needed == ACCESS_EXEC && rank_allows(answer->rank))
		ask_about_interpreter(&request->table, buffer_text(&argv), answer);
	return 0;
}

/* Rules with `programs` count if a program follows TARGET. */
static u32 rank_for_program(const struct policy_request *request, struct match match)
{
	SCOPED(trail_free) struct trail trail = { 0 };
	AUTO_FREE char *found = NULL;
	AUTO_FREE char *absolute = NULL;

	if (request->word_count < 3)
		return match.ranks[ACCESS_CONNECT];
	found = search_path(request->words[2]);
	absolute = make_absolute(request->context, found ? found : request->words[2]);
	trail_follow(absolute, &trail);
	return match_program(&request->table, match, text_of(trail.real)).ranks[ACCESS_CONNECT];
}

static void ask_about_address(const struct policy_request *request, struct endpoint at,
			      struct answer *answer)
{
	struct event event = { .op = answer->access == ACCESS_LISTEN ? OP_LISTEN : OP_CONNECT };
	struct match match =
		match_endpoint(&request->table, at.protocol, at.address, at.first_port);

	endpoint_format(&answer->target, &at);
	event.action = event.op == OP_LISTEN ? ACTION_BIND : ACTION_NONE;
	event.protocol = at.protocol;
	event.port = at.first_port;
	memcpy(event.address, at.address, sizeof(event.address));
	answer->rank = request->word_count > 2 && match.state != STATE_DONE
			       ? rank_for_program(request, match)
			       : replay_endpoint(&request->table, &event);
}

/* What the rules by address say of a family's public ones: 0 unless two far apart fare alike. */
static u32 rank_at_large(const struct policy_request *request, const struct endpoint *at, bool ipv6)
{
	static const u8 samples[2][2][16] = {
		{ { [10] = 0xff, 0xff, 23, 0, 0, 1 }, { [10] = 0xff, 0xff, 200, 0, 0, 1 } },
		{ { 0x24, [15] = 1 }, { 0x2c, [15] = 1 } },
	};
	u32 ranks[2];

	for (size_t i = 0; i < COUNT_OF(ranks); i++)
		ranks[i] =
			rank_for_program(request, match_endpoint(&request->table, at->protocol,
								 samples[ipv6][i], at->first_port));
	return RANK_EFFECT(ranks[0]) == RANK_EFFECT(ranks[1]) ? ranks[0] : 0;
}

/* Rules by address come first, unless the name cannot even be looked up. */
static u32 rank_by_name(const struct policy_request *request, const struct host *host)
{
	const struct endpoint *at = &host->ports;
	struct text name = text_of(host->names.items[0]);
	u32 question = match_question(&request->table, name).ranks[ACCESS_CONNECT];
	u32 ipv4 = rank_at_large(request, at, false), ipv6 = rank_at_large(request, at, true);

	if (RANK_EFFECT(question) == EFFECT_DENY)
		return question;
	if (rank_allows(ipv4) || rank_allows(ipv6))
		return rank_allows(ipv4) ? ipv4 : ipv6;
	if (ipv4 && ipv6)
		return ipv4;
	return rank_for_program(request,
				match_host(&request->table, name, at->protocol, at->first_port));
}

static int ask_about_endpoint(const struct policy_request *request, const char *text,
			      struct answer *answer, struct error *error)
{
	SCOPED(host_free) struct host host = { 0 };
	struct endpoint *at = &host.ports;
	bool named = is_meant_as_host(text);

	if (named ? host_parse(text, PROTOCOL_TCP, &host, error)
		  : endpoint_parse(text, PROTOCOL_TCP, at, error))
		return fail(error, EINVAL, "\"%s\": %s", text, error->text);
	if (host.wildcard || (!named && at->prefix != ADDRESS_BITS) ||
	    at->first_port != at->last_port)
		return fail(error, EINVAL, "\"%s\": give one %s and one port, as in %s", text,
			    named ? "name" : "address",
			    named ? "example.test:443" : "127.0.0.1:8080");
	if (!named || !strcmp(host.names.items[0], "localhost")) {
		ask_about_address(request, named ? endpoint_of_localhost(*at, false) : *at, answer);
		return 0;
	}
	if (answer->access == ACCESS_LISTEN)
		return fail(error, EINVAL, "\"%s\": listen takes an address, not a host name",
			    text);
	host_format(&answer->target, &host);
	answer->rank = rank_by_name(request, &host);
	return 0;
}

static int ask(const struct policy_request *request, struct answer *answer, struct error *error)
{
	const char *target = request->words[1];

	if (answer->access < ACCESS_CONNECT &&
	    (text_starts_with(text_of(target), text_of("pipe:")) ||
	     text_starts_with(text_of(target), text_of("memfd:")))) {
		buffer_add_string(&answer->target, target);
		answer->rank = RANK(answer->access == ACCESS_EXEC ? EFFECT_DENY : EFFECT_ALLOW,
				    REASON_ANONYMOUS);
		return 0;
	}
	if (answer->access < ACCESS_CONNECT)
		return ask_about_path(request, target, answer, error);
	if (*target != '/' && !text_starts_with(text_of(target), text_of("unix:")))
		return ask_about_endpoint(request, target, answer, error);
	target += *target == '/' ? 0 : strlen("unix:");
	buffer_add_string(&answer->target, "unix:");
	if (*target != '@')
		return ask_about_path(request, target, answer, error);
	buffer_add_string(&answer->target, target);
	answer->rank = match_unix(&request->table, text_of(target)).ranks[answer->access];
	return 0;
}

/* A server or terminal that the question can name exists already, so it is not a run's own. */
static bool only_if_own(const struct answer *answer)
{
	return RANK_EFFECT(answer->rank) == EFFECT_ALLOW_OWN;
}

static const char *deciding_rule(const struct policy *policy, const struct answer *answer)
{
	u32 otherwise = answer->access == ACCESS_CONNECT ? REASON_DEFAULT : REASON_GUARD;

	return policy_rule_origin(policy,
				  only_if_own(answer) ? otherwise : rank_rule(answer->rank));
}

/* The list that the deciding rule is in, or NULL if no line of the policy decides. */
static const char *deciding_list(const struct policy *policy, const struct answer *answer)
{
	u32 rule = rank_rule(answer->rank);

	if (rule < FIRST_RULE || only_if_own(answer))
		return NULL;
	return rule_meanings[policy->rules.items[rule - FIRST_RULE].kind].name;
}

static void print_as_json(const struct policy *policy, const struct answer *answer)
{
	AUTO(json_decref)
	json_t *result = json_pack(
		"{ss ss ss? ss}", "verdict", rank_allows(answer->rank) ? "allow" : "deny", "access",
		access_names[answer->access], "list", deciding_list(policy, answer), "mode",
		policy->settings.observe ? "observe" : "enforce");

	json_set_text(result, "rule", text_of(deciding_rule(policy, answer)));
	json_set_text(result, "target", buffer_text(&answer->target));
	if (answer->interpreter)
		json_set_text(result, "interpreter", text_of(answer->interpreter));
	if (only_if_own(answer))
		json_set_text(result, "allowed_if_own",
			      text_of(policy_rule_origin(policy, RANK_RULE(answer->rank))));
	print_json(result);
}

static void print_as_text(const struct policy *policy, const struct answer *answer)
{
	SCOPED(buffer_free) struct buffer out = { 0 };
	const char *rule = deciding_rule(policy, answer);
	const char *list = deciding_list(policy, answer);

	buffer_add_string(&out, rank_allows(answer->rank) ? "allow " : "deny ");
	add_for_terminal(&out, text_of(rule));
	buffer_printf(&out, " (%s): %s ", list ? list : reason_meaning(text_of(rule)),
		      access_names[answer->access]);
	add_for_terminal(&out, buffer_text(&answer->target));
	if (answer->interpreter) {
		buffer_add_string(&out, "\nThe script is allowed, but not its interpreter, ");
		add_for_terminal(&out, text_of(answer->interpreter));
	}
	if (only_if_own(answer)) {
		buffer_printf(&out, "\nA %s there is allowed by ",
			      answer->access == ACCESS_CONNECT
				      ? "server that the run itself starts"
				      : "terminal that the run itself opens");
		add_for_terminal(&out,
				 text_of(policy_rule_origin(policy, RANK_RULE(answer->rank))));
	}
	if (policy->settings.observe && !rank_allows(answer->rank))
		buffer_add_string(&out,
				  "\nThe policy only observes, so a run would record would_deny");
	puts(out.data);
}

int policy_explain(const struct policy_request *request)
{
	SCOPED(answer_free) struct answer answer = { 0 };
	int access = word_index(request->words[0], access_names);
	struct error error;

	if (access < 0) {
		AUTO_FREE char *hint = suggest(request->words[0], access_names);

		return usage_error(&policy_command, "unknown access \"%s\"; %s", request->words[0],
				   hint);
	}
	if (access != ACCESS_EXEC && request->word_count > (access == ACCESS_CONNECT ? 3U : 2U))
		return usage_error(
			&policy_command,
			"only exec takes arguments after TARGET, and connect one program");
	answer.access = (enum access)access;
	if (ask(request, &answer, &error))
		return report(&error, EXIT_USAGE);
	if (request->json)
		print_as_json(request->policy, &answer);
	else
		print_as_text(request->policy, &answer);
	return rank_allows(answer.rank) ? EXIT_YES : EXIT_NO;
}
