// SPDX-License-Identifier: Apache-2.0
/* Passes the command's output on, and keeps its digest. The bytes themselves are not stored. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "host/user.h"

struct capture;

/* Gives the descriptors that are to be the command's stdout and stderr. The caller closes them. */
int capture_start(const struct user *user, int output[2], struct capture **out,
		  struct error *error);

/* Once no process of the run is left, passes on the rest, and returns the receipt's `output`. */
json_t *capture_finish(struct capture *capture);
