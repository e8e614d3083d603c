// SPDX-License-Identifier: Apache-2.0
/* Delivers OTLP requests: to a receiver, with the protocol's retries, or as lines of a file. */
#pragma once

#include <stdio.h>

#include "export/courier.h"

#define PATIENT_FOREVER ((u64)-1)

struct outlet {
	const struct otlp_settings *settings;
	FILE *file; /* or else: */
	struct courier *courier;
	u64 patience; /* how long to go on retrying one request */
	void (*notice)(const char *text);

	u64 sent[OTLP_SIGNALS];
	u64 rejected; /* records that the receiver took and will not keep */
};

/*
 * Returns once the request's `count` records are delivered. Fails with -EPROTO if the receiver
 * refuses these records and may take others, and else with -ECOMM.
 */
int outlet_send(struct outlet *outlet, enum otlp_signal signal, struct text request, u64 count,
		struct error *error);
