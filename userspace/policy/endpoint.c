// SPDX-License-Identifier: Apache-2.0
#include "policy/endpoint.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "automaton.h"
#include "base/memory.h"
#include "base/scope.h"

#define PORT_MAX 65535

static bool take_number(const char **text, u32 max, u32 *out)
{
	char *end;
	unsigned long number;

	if (!isdigit((u8) * *text))
		return false;
	number = strtoul(*text, &end, 10);
	*text = end;
	*out = (u32)number;
	return number <= max;
}

enum protocol endpoint_take_protocol(const char **text, enum protocol assumed)
{
	bool tcp = !strncasecmp(*text, "tcp/", 4);

	if (!tcp && strncasecmp(*text, "udp/", 4) != 0)
		return assumed;
	*text += 4;
	return tcp ? PROTOCOL_TCP : PROTOCOL_UDP;
}

static int refuse_address(const char *address, struct error *error)
{
	if (!*address || !strcmp(address, "*"))
		return fail(error, EINVAL,
			    "an address is needed; for any, write 0.0.0.0/0 or [::]/0");
	if (!address[strspn(address, "0123456789")])
		return fail(error, EINVAL,
			    "an address is needed before the port, as in 127.0.0.1:%s", address);
	return fail(error, EINVAL, "not an IP address or a CIDR range");
}

/* `address` is "ADDRESS" or "ADDRESS/BITS", and is cut at the slash. */
static int parse_network(char *address, struct endpoint *out, struct error *error)
{
	char *slash = strchr(address, '/');
	u32 skipped = 0;
	u32 bits;

	if (slash)
		*slash = '\0';
	if (inet_pton(AF_INET, address, out->address + 12) == 1) {
		out->address[10] = out->address[11] = 0xff;
		skipped = IPV4_PREFIX_BITS;
	} else if (inet_pton(AF_INET6, address, out->address) != 1) {
		return refuse_address(address, error);
	}
	bits = ADDRESS_BITS - skipped;
	if (slash) {
		const char *number = slash + 1;

		if (!take_number(&number, ADDRESS_BITS - skipped, &bits) || *number)
			return fail(error, EINVAL, "the prefix length must be from 0 to %u",
				    ADDRESS_BITS - skipped);
	}
	out->prefix = (u8)(skipped + bits);
	if (address_is_ipv4(out->address) && out->prefix < IPV4_PREFIX_BITS)
		return fail(error, EINVAL,
			    "an IPv4-mapped range needs a prefix length of 96 or more");
	for (u32 bit = out->prefix; bit < ADDRESS_BITS; bit++)
		out->address[bit / 8] &= (u8) ~(0x80U >> (bit % 8));
	return 0;
}

int endpoint_parse_ports(const char *text, struct endpoint *out, struct error *error)
{
	u32 first = 0;
	u32 last = PORT_MAX;

	if (*text && strcmp(text, ":*") != 0) {
		bool valid = *text++ == ':' && take_number(&text, PORT_MAX, &first);

		last = first;
		if (valid && *text == '-') {
			text++;
			valid = take_number(&text, PORT_MAX, &last);
		}
		if (valid && (!strcasecmp(text, "/tcp") || !strcasecmp(text, "/udp")))
			return fail(error, EINVAL,
				    "the protocol goes first, as in udp/10.0.0.1:53");
		if (!valid || *text || first > last)
			return fail(error, EINVAL,
				    "the port must be a number up to 65535, or a rising "
				    "range such as 8000-8099");
	}
	out->first_port = (u16)first;
	out->last_port = (u16)last;
	return 0;
}

/* Takes the address and any prefix length, which may stand inside or after the brackets. */
static char *take_network(const char **text)
{
	const char *start = *text;
	const char *close = *start == '[' ? strchr(start, ']') : NULL;
	const char *colon = strchr(start, ':');
	const char *slash = strchr(start, '/');

	if (close) {
		*text = strchrnul(close, ':');
		return format_string("%.*s%.*s", (int)(close - start - 1), start + 1,
				     (int)(*text - close - 1), close + 1);
	}
	if (colon && strchr(colon + 1, ':'))
		*text = slash ? strchrnul(slash, ':') : start + strlen(start);
	else
		*text = strchrnul(start, ':');
	return copy_bytes(start, (size_t)(*text - start));
}

/* "::1:8080" is a valid address, but far more often it is a port that lacks its brackets. */
static bool ends_like_a_port(const char *network)
{
	const char *last = strrchr(network, ':');
	AUTO_FREE char *before = last ? copy_bytes(network, (size_t)(last - network)) : NULL;
	u8 address[16];

	return last && last[1] && !last[1 + strspn(last + 1, "0123456789")] &&
	       inet_pton(AF_INET6, before, address) == 1;
}

int endpoint_parse(const char *text, enum protocol assumed, struct endpoint *out,
		   struct error *error)
{
	struct endpoint endpoint = { .protocol = endpoint_take_protocol(&text, assumed) };
	bool bracketed = *text == '[';
	AUTO_FREE char *network = NULL;
	int err;

	if (strstr(text, "://"))
		return fail(error, EINVAL,
			    "a URL cannot be a rule; write the server's name or address and "
			    "its port, as in example.test:443");
	if (bracketed && strchr(text, ']') && isalnum((u8)strchr(text, ']')[1]))
		return fail(error, EINVAL, "put a colon before the port, as in [::1]:8080");
	network = take_network(&text);
	if (!bracketed && ends_like_a_port(network))
		return fail(error, EINVAL,
			    "the last number could be a port or part of the address; "
			    "put the address in brackets, as in [::1]:8080");
	err = parse_network(network, &endpoint, error);
	if (!err)
		err = endpoint_parse_ports(text, &endpoint, error);
	if (!err)
		*out = endpoint;
	return err;
}

bool range_within(const struct endpoint *inner, const struct endpoint *outer)
{
	if (inner->prefix < outer->prefix ||
	    address_is_ipv4(inner->address) != address_is_ipv4(outer->address))
		return false;
	for (u32 bit = 0; bit < outer->prefix; bit++)
		if ((inner->address[bit / 8] ^ outer->address[bit / 8]) & 0x80U >> bit % 8)
			return false;
	return true;
}

struct endpoint endpoint_of_localhost(struct endpoint ports, bool ipv6)
{
	static const u8 loopback[][16] = { { [10] = 0xff, 0xff, 127, 0, 0, 1 }, { [15] = 1 } };

	memcpy(ports.address, loopback[ipv6], sizeof(ports.address));
	ports.prefix = ADDRESS_BITS;
	return ports;
}

void endpoint_format_named(struct buffer *out, const struct endpoint *endpoint, const char *name)
{
	if (endpoint->protocol != PROTOCOL_NONE)
		buffer_add_string(out, endpoint->protocol == PROTOCOL_UDP ? "udp/" : "tcp/");
	buffer_add_string(out, name);
	if (endpoint->first_port == endpoint->last_port)
		buffer_printf(out, ":%u", endpoint->first_port);
	else if (endpoint->first_port || endpoint->last_port < PORT_MAX)
		buffer_printf(out, ":%u-%u", endpoint->first_port, endpoint->last_port);
}

void endpoint_format(struct buffer *out, const struct endpoint *endpoint)
{
	SCOPED(buffer_free) struct buffer network = { 0 };
	bool ipv4 = address_is_ipv4(endpoint->address);
	char address[INET6_ADDRSTRLEN];

	inet_ntop(ipv4 ? AF_INET : AF_INET6, endpoint->address + (ipv4 ? 12 : 0), address,
		  sizeof(address));
	buffer_printf(&network, ipv4 ? "%s" : "[%s]", address);
	if (endpoint->prefix < ADDRESS_BITS)
		buffer_printf(&network, "/%d", endpoint->prefix - (ipv4 ? IPV4_PREFIX_BITS : 0));
	endpoint_format_named(out, endpoint, network.data);
}
