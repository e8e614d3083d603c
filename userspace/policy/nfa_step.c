// SPDX-License-Identifier: Apache-2.0
/* What the instructions of nfa.h mean. */
#include "policy/nfa.h"

/* One rule's share of a step. */
struct step {
	const struct nfa *nfa;
	word_list *out;
	size_t start; /* of this rule's threads in `out` */
	bool matched;
	bool excepted;
	bool certain; /* matched, with no except or argument to wait for */
};

/* Keeps the threads sorted and distinct. They arrive nearly in order, so this seldom moves any. */
static void insert(struct step *step, u32 thread)
{
	word_list *out = step->out;
	size_t at = out->count;

	while (at > step->start && out->items[at - 1] > thread)
		at--;
	if (at > step->start && out->items[at - 1] == thread)
		return;
	array_push(out, thread);
	for (size_t i = out->count - 1; i > at; i--)
		out->items[i] = out->items[i - 1];
	out->items[at] = thread;
}

/* Adds a thread, and those that it reaches without taking a byte. */
static void enter(struct step *step, u32 thread)
{
	for (;; thread++) {
		const struct instruction *at = &step->nfa->code.items[thread];

		if (at->op == NFA_ACCEPT) {
			step->certain = true;
			return;
		}
		insert(step, at->op == NFA_JUMP || at->op == NFA_FORK ? at->operand : thread);
		if (at->op != NFA_REPEAT && at->op != NFA_FOLDERS && at->op != NFA_FORK)
			return;
	}
}

/*
 * Taking each argument at the first chance finds a subsequence if there is one, so one thread will
 * do. After a match it seeks the last argument again: were it to die, the states would have to
 * remember which of a program's rules are left.
 */
static void advance_in_args(struct step *step, u32 thread, u32 byte)
{
	const struct instruction *at = &step->nfa->code.items[thread];
	u32 skip = at->op == NFA_SKIP_ARG ? thread : at->operand;
	bool expected = at->op != NFA_SKIP_ARG && byte == at->low;

	if (expected && at->op == NFA_ARG) {
		insert(step, byte ? thread + 1 : thread + 2);
		return;
	}
	step->certain |= expected;
	insert(step, byte ? skip : skip + 1);
}

static void advance(struct step *step, u32 thread, u32 byte)
{
	const struct instruction *at = &step->nfa->code.items[thread];

	switch (at->op) {
	case NFA_RANGE:
		if (byte >= at->low && byte <= at->high)
			enter(step, thread + 1);
		break;
	case NFA_SET:
	case NFA_REPEAT:
		if (byte_set_has(&step->nfa->sets.items[at->operand], byte))
			enter(step, at->op == NFA_SET ? thread + 1 : thread);
		break;
	case NFA_FOLDERS:
		if (byte == '/')
			enter(step, thread);
		else if (byte)
			insert(step, thread);
		break;
	case NFA_END:
	case NFA_SUBTREE:
		if (!byte || (byte == '/' && at->op == NFA_SUBTREE))
			*(at->flags & NFA_EXCEPT ? &step->excepted : &step->matched) = true;
		break;
	case NFA_HELD:
		step->matched = true;
		break;
	default:
		advance_in_args(step, thread, byte);
	}
}

static bool is_except(const struct step *step, size_t index)
{
	return step->nfa->code.items[step->out->items[index]].flags & NFA_EXCEPT;
}

/*
 * Settles a rule once all its threads have moved. A match leaves the rule's other threads alone,
 * for the same reason as above: a `**` that died of it would be one more thing to remember.
 */
static void settle(struct step *step, const struct nfa_rule *rule, u32 byte)
{
	word_list *out = step->out;

	if (step->matched && !step->excepted) {
		bool excepts_open = out->count > step->start && is_except(step, out->count - 1);

		if (!excepts_open && !rule->args)
			step->certain = true;
		else
			insert(step, byte ? rule->held : rule->args);
	}
	if (step->excepted || (out->count > step->start && is_except(step, step->start)))
		out->count = step->start;
}

void nfa_step(const struct nfa *nfa, struct words threads, u32 byte, word_list *out,
	      u32 ranks[ACCESS_END])
{
	const struct instruction *code = nfa->code.items;

	for (size_t i = 0; i < threads.count;) {
		u32 index = code[threads.items[i]].rule;
		const struct nfa_rule *rule = &nfa->rules.items[index];
		struct step step = { .nfa = nfa, .out = out, .start = out->count };

		for (; i < threads.count && code[threads.items[i]].rule == index; i++)
			advance(&step, threads.items[i], byte);
		if (step.matched || rule->has_excepts)
			settle(&step, rule, byte);
		for (int access = 0; step.certain && access < ACCESS_FENCE; access++)
			if (rule->accesses & ACCESS_BIT(access) && rule->rank > ranks[access])
				ranks[access] = rule->rank;
	}
}

void nfa_start(const struct nfa *nfa, word_list *out)
{
	struct step step = { .nfa = nfa, .out = out, .start = out->count };

	array_for_each(entry, &nfa->entries)
		enter(&step, *entry);
}

struct byte_set nfa_special_bytes(const struct nfa *nfa, struct words threads)
{
	struct byte_set special = { 0 };

	for (size_t i = 0; i < threads.count; i++) {
		const struct instruction *at = &nfa->code.items[threads.items[i]];

		/* Most states lie along a literal path, where one byte is all that matters. */
		if (at->op != NFA_RANGE) {
			byte_set_list(&special, '\0');
			byte_set_list(&special, '/');
		}
		if (at->op == NFA_SET || at->op == NFA_REPEAT)
			for (size_t word = 0; word < COUNT_OF(special.listed); word++)
				special.listed[word] |= nfa->sets.items[at->operand].listed[word];
		byte_set_list(&special, at->low);
		for (u32 byte = at->low + 1U; byte <= at->high; byte++)
			byte_set_list(&special, (u8)byte);
	}
	return special;
}

bool nfa_fence(const struct nfa *nfa, struct words threads, word_list *out)
{
	bool anchored = false;

	for (size_t i = 0; i < threads.count; i++) {
		const struct instruction *at = &nfa->code.items[threads.items[i]];

		if (!nfa->rules.items[at->rule].restricts && !(at->flags & NFA_EXCEPT))
			continue;
		array_push(out, threads.items[i]);
		anchored |= !(at->flags & NFA_FLOATING);
	}
	return anchored;
}
