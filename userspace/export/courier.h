// SPDX-License-Identifier: Apache-2.0
/*
 * A child process that makes HTTP requests. It alone loads libcurl and hears the network, and it
 * first gives up root and every capability, so a receiver cannot reach the key or the stored runs.
 */
#pragma once

#include "export/otlp_reply.h"
#include "export/otlp_settings.h"

struct courier;

int courier_start(const struct otlp_settings *settings, struct courier **out, struct error *error);
void courier_stop(struct courier *courier);

/* Fails only if the child is gone. */
int courier_post(struct courier *courier, enum otlp_signal signal, struct text body,
		 struct reply *reply, struct error *error);
