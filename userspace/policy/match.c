// SPDX-License-Identifier: Apache-2.0
#include "policy/match.h"

#include "host_name.h"

static void feed(const struct table *table, struct match *match, struct text bytes)
{
	for (s64 left = (s64)bytes.size; left && match->state != STATE_DONE;)
		left = automaton_feed(table->cells, table->size - 1,
				      (const u8 *)bytes.data + bytes.size - left, left, match);
}

static void feed_byte(const struct table *table, struct match *match, char byte)
{
	feed(table, match, (struct text){ &byte, 1 });
}

static struct match start_with_path(const struct table *table, struct text path)
{
	struct match match = automaton_start(table->cells);

	if (!text_equal(path, text_of("/")))
		feed(table, &match, path);
	return match;
}

struct match match_unhidden(const struct table *table, struct text path)
{
	struct match match = start_with_path(table, path);

	feed_byte(table, &match, '\0');
	return match;
}

struct match match_path(const struct table *table, struct text path)
{
	struct match match = match_unhidden(table, path);

	for (int access = 0; access <= ACCESS_CONNECT && match_hides(match); access++)
		if (RANK_EFFECT(match.ranks[access]) < EFFECT_DENY)
			match.ranks[access] = match.ranks[ACCESS_CONDITION];
	return match;
}

struct match match_beneath(const struct table *table, struct text folder)
{
	struct match match = start_with_path(table, folder);

	feed_byte(table, &match, '/');
	feed_byte(table, &match, '\0');
	return match;
}

bool match_goes_beneath(const struct table *table, struct text folder)
{
	struct match match = start_with_path(table, folder);

	feed_byte(table, &match, '/');
	return match.state != STATE_DONE || match.ranks[ACCESS_READ];
}

struct match match_exec(const struct table *table, struct text path, struct text argv)
{
	struct match match = match_path(table, path);

	feed(table, &match, argv);
	return match;
}

struct match match_endpoint(const struct table *table, enum protocol protocol, const u8 address[16],
			    u16 port)
{
	struct match match = automaton_start(table->cells);
	char subject[ENDPOINT_SUBJECT_MAX];
	u32 size = endpoint_subject(subject, protocol, address, port);

	feed(table, &match, (struct text){ subject, size });
	return match;
}

static struct match start_with_host(const struct table *table, struct text name)
{
	struct match match = automaton_start(table->cells);

	feed_byte(table, &match, SUBJECT_HOST);
	while (name.size)
		feed_byte(table, &match, name.data[--name.size]);
	feed_byte(table, &match, '\0');
	return match;
}

struct match match_host(const struct table *table, struct text name, enum protocol protocol,
			u16 port)
{
	struct match match = start_with_host(table, name);
	char subject[PORT_SUBJECT_BYTES];

	port_subject(subject, protocol, port);
	feed(table, &match, (struct text){ subject, sizeof(subject) });
	return match;
}

struct match match_question(const struct table *table, struct text name)
{
	struct match match = start_with_host(table, name);

	feed_byte(table, &match, SUBJECT_QUESTION);
	return match;
}

bool match_any_host(const struct table *table)
{
	struct match match = automaton_start(table->cells);

	feed_byte(table, &match, SUBJECT_ANY_HOST);
	return rank_allows(match.ranks[ACCESS_CONNECT]);
}

struct match match_program(const struct table *table, struct match match, struct text path)
{
	feed(table, &match, path);
	feed_byte(table, &match, '\0');
	return match;
}

struct match match_unix(const struct table *table, struct text name)
{
	struct match match = automaton_start(table->cells);

	if (!text_starts_with(name, text_of("@")))
		return match_path(table, name);
	for (size_t i = 0; i < name.size; i++)
		feed_byte(table, &match, (char)(name.data[i] ? name.data[i] : '@'));
	feed_byte(table, &match, '\0');
	return match;
}
