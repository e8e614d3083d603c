// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Host names, as the kernel programs and userspace both hold them. The automaton is asked about one
 * with these subjects:
 *
 *   a question         SUBJECT_HOST, the name backwards, NUL, SUBJECT_QUESTION
 *   a connection       SUBJECT_HOST, the name backwards, NUL, what port_subject() writes
 *   any name at all    SUBJECT_ANY_HOST, which is allowed if some rule allows some name
 *
 * Backwards, a list of names and wildcards is a plain tree. If the state after a connection's
 * subject, by name or by address, is not STATE_DONE, a rule waits for a program's path and its NUL.
 */
#pragma once

#include "automaton.h"

#define SUBJECT_HOST 'n'
#define SUBJECT_QUESTION 'q'
#define SUBJECT_ANY_HOST 'r'

/* Where a host's subject has its rank for an address that is private. */
#define ACCESS_PRIVATE ACCESS_WRITE

#define DNS_PORT 53
#define HOST_BYTES_MAX 253

/* Stands for each byte that no rule can spell, such as a dot within a DNS label. */
#define HOST_ODD_BYTE '?'

/* In lower case, with no dot at the end, and padded with zeros. */
struct host_name {
	char text[255];
	u8 size;
} __attribute__((aligned(8)));

AUTOMATON_INLINE char host_byte(u8 byte)
{
	if ((u8)((byte | 0x20) - 'a') < 26)
		return (char)(byte | 0x20);
	return (char)((u8)(byte - '0') < 10 || byte == '-' || byte == '_' ? byte : HOST_ODD_BYTE);
}

/* False if the name is full. */
AUTOMATON_INLINE bool host_append(struct host_name *name, char byte)
{
	u64 size = name->size;

	if (size >= HOST_BYTES_MAX)
		return false;
	name->text[size] = byte;
	name->size = (u8)(size + 1);
	return true;
}

AUTOMATON_INLINE bool host_equal(const struct host_name *a, const struct host_name *b)
{
	const u64 *left = (const u64 *)a, *right = (const u64 *)b;
	u64 difference = 0;

	for (u32 i = 0; i < sizeof(*a) / sizeof(u64); i++)
		difference |= left[i] ^ right[i];
	return !difference;
}

#define PORT_SUBJECT_BYTES 5

AUTOMATON_INLINE void port_subject(char out[PORT_SUBJECT_BYTES], enum protocol protocol, u16 port)
{
	out[0] = protocol == PROTOCOL_UDP ? 'u' : 't';
	put_hex(out + 1, port >> 8);
	put_hex(out + 3, port & 0xff);
}

AUTOMATON_INLINE bool ipv4_is_private(const u8 address[4])
{
	u8 first = address[0], second = address[1];

	return first == 0 || first == 10 || first == 127 || first >= 224 ||
	       (first == 100 && (second & 0xc0) == 64) || (first == 169 && second == 254) ||
	       (first == 172 && (second & 0xf0) == 16) ||
	       (first == 192 && (second == 168 || !(second | address[2])));
}

/* Whether an address is anything but one host on the internet. */
AUTOMATON_INLINE bool address_is_private(const u8 address[16])
{
	/* 64:ff9b::/96, through which a NAT64 gateway reaches the IPv4 address at its end. */
	bool translated = !address[0] && address[1] == 0x64 && address[2] == 0xff &&
			  address[3] == 0x9b && !(address[4] | address[5]);

	if (translated || address_is_ipv4(address))
		return ipv4_is_private(address + 12);
	return (address[0] & 0xe0) != 0x20;
}
