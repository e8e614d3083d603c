// SPDX-License-Identifier: Apache-2.0
/* Seeded random policies: the compiled table against the plainest reading of their rules. */
#include <stdio.h>

#include "naive.h"
#include "rig.h"

#define POLICIES 150
#define RULES 6
#define PATHS 150
#define FOLDERS 16
#define DESCENDANTS 12

RIG_SUITE(policy_property);

struct model_pattern {
	char glob[96];
	bool recursive;
};

struct model_rule {
	enum rule_kind kind;
	struct model_pattern path;
	struct model_pattern excepts[2];
	u32 except_count;
	u32 arg_count;
	const char *args[2];
};

static struct model_rule model[RULES];
static u64 seed = 1;

static u32 below(u32 limit)
{
	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (u32)(seed >> 33) % limit;
}

#define PICK(choices) ((choices)[below(COUNT_OF(choices))])

static const char *const arguments[] = { "a", "ab", "b", "", "a/", "-f" };

static void add_names(struct buffer *path, u32 count)
{
	static const char *const names[] = { "a", "b", "ab", "ba", "aab", ".a", "c", "*" };

	buffer_add_string(path, "");
	while (count--)
		buffer_printf(path, "/%s", PICK(names));
}

static struct model_pattern random_pattern(void)
{
	static const char *const names[] = { "a",  "a",	 "b", "ab", "**",    "**",    "*",
					     "a*", "*b", "?", "?a", "[a-b]", "[!a]*", "\\*" };
	struct model_pattern pattern = { .recursive = below(3) };
	size_t used = 0;

	for (u32 count = 1 + below(3); count; count--)
		used += (size_t)snprintf(pattern.glob + used, sizeof(pattern.glob) - used, "/%s",
					 PICK(names));
	return pattern;
}

static const enum rule_kind kinds[] = { RULE_READ, RULE_WRITE,	    RULE_READ_ONLY,
					RULE_DENY, RULE_EXEC_ALLOW, RULE_EXEC_DENY };

static struct model_rule random_rule(void)
{
	struct model_rule rule = { .kind = PICK(kinds), .path = random_pattern() };

	rule.except_count = below(3) ? 0 : 1 + below(2);
	for (size_t i = 0; i < COUNT_OF(rule.excepts); i++)
		rule.excepts[i] = random_pattern();
	rule.arg_count = rule.kind == RULE_EXEC_DENY ? below(3) : 0;
	for (size_t i = 0; i < COUNT_OF(rule.args); i++)
		rule.args[i] = PICK(arguments);
	return rule;
}

static void write_pattern(struct buffer *yaml, const struct model_pattern *pattern)
{
	buffer_printf(yaml, "path: '%s', recursive: %s", pattern->glob,
		      pattern->recursive ? "true" : "false");
}

static void write_rule(struct buffer *yaml, const struct model_rule *rule)
{
	buffer_add_string(yaml, "  - {");
	write_pattern(yaml, &rule->path);
	buffer_add_string(yaml, ", except: [");
	for (u32 i = 0; i < rule->except_count; i++) {
		buffer_add_string(yaml, "{");
		write_pattern(yaml, &rule->excepts[i]);
		buffer_add_string(yaml, "},");
	}
	buffer_add_string(yaml, rule->arg_count ? "], args: [" : "");
	for (u32 i = 0; i < rule->arg_count; i++)
		buffer_printf(yaml, "'%s',", rule->args[i]);
	buffer_add_string(yaml, "]}\n");
}

/* Fills `model` in the order of the file, and loads that file. */
static void load_random_policy(struct buffer *yaml)
{
	static const char *const headings[] = { "files:\n read:", " write:",	    " read_only:",
						" deny:",	  "exec:\n allow:", " deny:" };
	struct model_rule rules[RULES];
	size_t count = 0;

	for (size_t i = 0; i < RULES; i++)
		rules[i] = random_rule();
	buffer_clear(yaml);
	buffer_add_string(yaml, "extends: []\n");
	for (size_t kind = 0; kind < COUNT_OF(headings); kind++) {
		buffer_printf(yaml, "%s\n", headings[kind]);
		for (size_t i = 0; i < RULES; i++) {
			if (rules[i].kind == kinds[kind]) {
				model[count++] = rules[i];
				write_rule(yaml, &rules[i]);
			}
		}
	}
	rig_load(yaml->data);
}

static bool is_excepted(const struct model_rule *rule, const char *path)
{
	for (u32 i = 0; i < rule->except_count; i++)
		if (naive_match(rule->excepts[i].glob, path, rule->excepts[i].recursive))
			return true;
	return false;
}

static bool covers(const struct model_rule *rule, const char *path)
{
	return naive_match(rule->path.glob, path, rule->path.recursive) && !is_excepted(rule, path);
}

static bool has_args(const struct model_rule *rule, struct text argv)
{
	struct text argument;
	u32 found = 0;

	text_next_item(&argv, &argument);
	while (found < rule->arg_count && text_next_item(&argv, &argument))
		found += text_equal(argument, text_of(rule->args[found]));
	return found == rule->arg_count;
}

static u32 naive_rank(enum access access, const char *path, struct text argv)
{
	static const enum effect effects[][ACCESS_FENCE] = {
		[RULE_READ] = { [ACCESS_READ] = EFFECT_ALLOW },
		[RULE_WRITE] = { [ACCESS_READ] = EFFECT_ALLOW, [ACCESS_WRITE] = EFFECT_ALLOW },
		[RULE_READ_ONLY] = { [ACCESS_WRITE] = EFFECT_READ_ONLY },
		[RULE_DENY] = { EFFECT_DENY, EFFECT_DENY, EFFECT_DENY, EFFECT_DENY },
		[RULE_EXEC_ALLOW] = { [ACCESS_READ] = EFFECT_ALLOW, [ACCESS_EXEC] = EFFECT_ALLOW },
		[RULE_EXEC_DENY] = { [ACCESS_EXEC] = EFFECT_DENY },
	};
	u32 best = 0;

	for (u32 i = 0; i < RULES; i++) {
		enum effect effect = effects[model[i].kind][access];

		if (effect && RANK(effect, FIRST_RULE + i) > best && covers(&model[i], path) &&
		    has_args(&model[i], argv))
			best = RANK(effect, FIRST_RULE + i);
	}
	return best;
}

/* Criterion's assertions are too slow to pass by the million. */
#define require(condition, ...)                      \
	do {                                         \
		if (!(condition))                    \
			cr_assert_fail(__VA_ARGS__); \
	} while (0)

Test(policy_property, paths_and_arguments_get_the_naive_rank)
{
	SCOPED(buffer_free) struct buffer yaml = { 0 };
	size_t matched = 0;

	for (int round = 0; round < POLICIES * PATHS; round++) {
		SCOPED(buffer_free) struct buffer path = { 0 };
		SCOPED(buffer_free) struct buffer argv = { 0 };
		struct match match;

		if (round % PATHS == 0)
			load_random_policy(&yaml);
		add_names(&path, below(5));
		for (u32 count = below(6); count; count--)
			buffer_printf(&argv, "%s%c", PICK(arguments), 0);
		match = match_exec(&rig.table, buffer_text(&path), buffer_text(&argv));
		for (int access = 0; access < ACCESS_FENCE; access++)
			require(match.ranks[access] ==
					naive_rank(access, path.data, buffer_text(&argv)),
				"access %d to %s in\n%s", access, path.data, yaml.data);
		matched += match.ranks[ACCESS_READ] != 0;
	}
	cr_assert_gt(matched, POLICIES * PATHS / 4);
}

/* The highest effect that takes `access` away, if any. */
static u32 restriction(u32 rank)
{
	return RANK_EFFECT(rank) >= EFFECT_READ_ONLY ? RANK_EFFECT(rank) : EFFECT_NONE;
}

static bool treated_alike(struct match a, struct match b)
{
	for (int access = 0; access < ACCESS_FENCE; access++)
		if (restriction(a.ranks[access]) != restriction(b.ranks[access]))
			return false;
	return a.ranks[ACCESS_FENCE] == b.ranks[ACCESS_FENCE];
}

static void check_descendant(const char *a, const char *b, const char *yaml)
{
	static const char every_order[] = "x\0a\0ab\0\0a";
	struct text argv = { every_order, sizeof(every_order) };
	struct match beneath = match_beneath(&rig.table, text_of(a));
	bool alike = treated_alike(beneath, match_beneath(&rig.table, text_of(b)));
	SCOPED(buffer_free) struct buffer tail = { 0 };
	AUTO_FREE char *in_a = NULL;
	AUTO_FREE char *in_b = NULL;

	add_names(&tail, 1 + below(3));
	in_a = format_string("%s%s", a, tail.data);
	in_b = format_string("%s%s", b, tail.data);
	for (int access = 0; access <= ACCESS_EXEC; access++) {
		u32 rank = naive_rank(access, in_a, argv);

		require(beneath.ranks[access] <= rank, "%s has less than its folder in\n%s", in_a,
			yaml);
		require(beneath.ranks[ACCESS_FENCE] ||
				restriction(rank) == restriction(beneath.ranks[access]),
			"%s is restricted with no fence around %s in\n%s", in_a, a, yaml);
		require(!alike || restriction(rank) == restriction(naive_rank(access, in_b, argv)),
			"%s and %s differ within one fence in\n%s", in_a, in_b, yaml);
	}
}

Test(policy_property, a_fence_holds_for_every_descendant)
{
	SCOPED(buffer_free) struct buffer yaml = { 0 };
	size_t shared_fences = 0;

	for (int round = 0; round < POLICIES * FOLDERS; round++) {
		SCOPED(buffer_free) struct buffer a = { 0 };
		SCOPED(buffer_free) struct buffer b = { 0 };
		u32 fence;

		if (round % FOLDERS == 0)
			load_random_policy(&yaml);
		add_names(&a, below(4));
		add_names(&b, 1 + below(3));
		for (int i = 0; i < DESCENDANTS; i++)
			check_descendant(a.data, b.data, yaml.data);
		fence = match_beneath(&rig.table, buffer_text(&a)).ranks[ACCESS_FENCE];
		shared_fences += fence && fence == rig_fence(b.data);
	}
	cr_assert_gt(shared_fences, POLICIES * FOLDERS / 10);
}

static u16 random_port(void)
{
	static const u16 edges[] = { 0, 15, 16, 255, 256, 4095, 4096, 8000, 8099, 61440, 65535 };

	return (u16)(below(3) ? PICK(edges) + below(3) - 1 : below(65536));
}

/* One of two networks with a bit or two flipped, so that near misses are common. */
static void random_address(u8 address[16])
{
	static const u8 seeds[][16] = { { [10] = 0xff, 0xff, 10, 1, 2, 3 },
					{ 0xfd, 0x12, [15] = 1 } };
	u32 first = below(2) ? IPV4_PREFIX_BITS : 0;

	memcpy(address, seeds[first ? 0 : 1], 16);
	for (u32 flips = below(3); flips; flips--) {
		u32 bit = first + below(ADDRESS_BITS - first);

		address[bit / 8] ^= (u8)(0x80U >> bit % 8);
	}
}

static struct endpoint random_endpoint(void)
{
	struct endpoint endpoint = { .protocol = below(2) ? PROTOCOL_TCP : PROTOCOL_UDP };
	u16 a = random_port();
	u16 b = random_port();

	random_address(endpoint.address);
	endpoint.prefix = (u8)(ADDRESS_BITS - below(address_is_ipv4(endpoint.address) ? 33 : 129));
	endpoint.first_port = a < b ? a : b;
	endpoint.last_port = a < b ? b : a;
	return endpoint;
}

static bool holds(const struct endpoint *rule, const struct endpoint *asked)
{
	for (u32 bit = 0; bit < rule->prefix; bit++)
		if ((rule->address[bit / 8] ^ asked->address[bit / 8]) & 0x80U >> bit % 8)
			return false;
	return address_is_ipv4(rule->address) == address_is_ipv4(asked->address) &&
	       rule->protocol == asked->protocol && rule->first_port <= asked->first_port &&
	       asked->first_port <= rule->last_port;
}

Test(policy_property, endpoints_get_the_naive_rank)
{
	SCOPED(buffer_free) struct buffer yaml = { 0 };
	struct endpoint rules[RULES];
	size_t matched = 0;

	for (int round = 0; round < POLICIES * PATHS; round++) {
		struct endpoint asked = random_endpoint();
		u32 expected = 0;

		for (int i = 0; i < RULES && round % PATHS == 0; i++) {
			if (!i)
				buffer_clear(&yaml);
			buffer_add_string(&yaml, !i ? "extends: []\nnetwork:\n allow:\n"
						 : i == RULES / 2 ? " deny:\n"
								  : "");
			rules[i] = random_endpoint();
			buffer_add_string(&yaml, " - ");
			endpoint_format(&yaml, &rules[i]);
			buffer_add_byte(&yaml, '\n');
		}
		if (round % PATHS == 0)
			rig_load(yaml.data);
		asked.first_port = random_port();
		for (u32 i = 0; i < RULES; i++)
			if (holds(&rules[i], &asked))
				expected = RANK(i < RULES / 2 ? EFFECT_ALLOW : EFFECT_DENY,
						FIRST_RULE + i);
		require(match_endpoint(&rig.table, asked.protocol, asked.address, asked.first_port)
					.ranks[ACCESS_CONNECT] == expected,
			"port %u in\n%s", asked.first_port, yaml.data);
		matched += expected != 0;
	}
	cr_assert_gt(matched, POLICIES * PATHS / 10);
}
