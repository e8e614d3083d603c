// SPDX-License-Identifier: Apache-2.0
#include "author/range.h"

#include "automaton.h"

void ranges_free(range_list *ranges)
{
	array_free(ranges);
}

static u8 mask_of(u32 bit)
{
	return (u8)(0x80U >> (bit % 8));
}

/* Halves the range until it is the hole, and keeps each half that the hole is not in. */
static void add_around(range_list *out, struct endpoint range, const struct endpoint *hole)
{
	while (range.prefix < hole->prefix) {
		u32 bit = range.prefix++;
		struct endpoint other = range;

		range.address[bit / 8] |= hole->address[bit / 8] & mask_of(bit);
		other.address[bit / 8] |= ~hole->address[bit / 8] & mask_of(bit);
		/* This half would be read back as IPv4, which an IPv6 range does not cover. */
		if (address_is_ipv4(other.address) == address_is_ipv4(hole->address))
			array_push(out, other);
	}
}

void ranges_subtract(range_list *ranges, const struct endpoint *hole)
{
	range_list left = { 0 };

	array_for_each(range, ranges) {
		if (range_within(hole, range))
			add_around(&left, *range, hole);
		else if (!range_within(range, hole))
			array_push(&left, *range);
	}
	array_free(ranges);
	*ranges = left;
}
