// SPDX-License-Identifier: Apache-2.0
#include <criterion/criterion.h>

#include "base/scope.h"
#include "policy/endpoint.h"

Test(policy_endpoint, each_spelling_has_one_meaning)
{
	static const char *const cases[][2] = {
		{ "127.0.0.2:5432", "tcp/127.0.0.2:5432" },
		{ "UDP/[::1]:8000-8099", "udp/[::1]:8000-8099" },
		{ "10.1.2.3/8", "tcp/10.0.0.0/8" },
		{ "0.0.0.0/0:*", "tcp/0.0.0.0/0" },
		{ "::1", "tcp/[::1]" },
		{ "FD00::/8:22", "tcp/[fd00::]/8:22" },
		{ "[fd00::/8]:22", "tcp/[fd00::]/8:22" },
		{ "[fd00::]/8:22", "tcp/[fd00::]/8:22" },
		{ "[::ffff:10.0.0.0]/104:1", "tcp/10.0.0.0/8:1" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(buffer_free) struct buffer text = { 0 };
		struct endpoint endpoint;
		struct error error;

		cr_assert_eq(endpoint_parse(cases[i][0], PROTOCOL_TCP, &endpoint, &error), 0, "%s",
			     cases[i][0]);
		endpoint_format(&text, &endpoint);
		cr_expect_str_eq(text.data, cases[i][1]);
	}
}

Test(policy_endpoint, a_doubtful_one_is_refused)
{
	static const char *const cases[][2] = {
		{ "::1:8080", "brackets" },
		{ "8080", "127.0.0.1:8080" },
		{ "*:443", "0.0.0.0/0" },
		{ "010.0.0.1", "not an IP address" },
		{ "10.0.0.*", "not an IP address" },
		{ "10.0.0.0/33", "from 0 to 32" },
		{ "10.0.0.1:", "port" },
		{ "10.0.0.1:65536", "port" },
		{ "10.0.0.1:4294967376", "port" },
		{ "10.0.0.1:90-80", "rising" },
		{ "10.0.0.1:53/udp", "protocol goes first" },
		{ "[::ffff:0:0]/95", "96 or more" },
		{ "[::1", "not an IP address" },
		{ "[::1]443", "colon" },
		{ "[10.0.0.1]0:22", "colon" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct endpoint endpoint;
		struct error error = { "" };

		cr_expect_neq(endpoint_parse(cases[i][0], PROTOCOL_TCP, &endpoint, &error), 0);
		cr_expect(strstr(error.text, cases[i][1]), "%s: %s", cases[i][0], error.text);
	}
}
