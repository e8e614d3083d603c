// SPDX-License-Identifier: Apache-2.0
/* A grant counts only where the policy is silent, so one that would change nothing is refused. */
#pragma once

#include "record/session_state.h"

/* `grant` is a policy of one rule. Fails, naming what is in the way, if it could have no effect. */
int check_grant(const struct session *session, const struct policy *grant, struct error *error);
