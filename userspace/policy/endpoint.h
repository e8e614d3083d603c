// SPDX-License-Identifier: Apache-2.0
/* IP rules as they are written: [tcp/|udp/]ADDRESS[/BITS][:PORT[-PORT]]. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "types.h"
#include "vocabulary.h"

#define ADDRESS_BITS 128
#define IPV4_PREFIX_BITS 96 /* of ::ffff:0.0.0.0 */

struct endpoint {
	enum protocol protocol; /* PROTOCOL_NONE stands for both TCP and UDP */
	u8 address[16];		/* IPv4 as ::ffff:a.b.c.d */
	u8 prefix;		/* how many of those 128 bits count; the others are 0 */
	u16 first_port;
	u16 last_port;
};

/* `assumed` is the protocol if `text` names none. The error does not say where the text is from. */
int endpoint_parse(const char *text, enum protocol assumed, struct endpoint *out,
		   struct error *error);

/* Writes an endpoint in the form that endpoint_parse() reads. */
void endpoint_format(struct buffer *out, const struct endpoint *endpoint);

/* Compares the addresses alone. No IPv6 range holds an IPv4 one. */
bool range_within(const struct endpoint *inner, const struct endpoint *outer);

/* Clients take localhost for 127.0.0.1 and ::1 without asking any resolver. */
struct endpoint endpoint_of_localhost(struct endpoint ports, bool ipv6);

/* The parts that rules by host name share. The ports are `text` from its colon on. */
enum protocol endpoint_take_protocol(const char **text, enum protocol assumed);
int endpoint_parse_ports(const char *text, struct endpoint *out, struct error *error);
void endpoint_format_named(struct buffer *out, const struct endpoint *endpoint, const char *name);
