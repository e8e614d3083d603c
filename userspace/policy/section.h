// SPDX-License-Identifier: Apache-2.0
/* Reads the sections of one policy file into the policy. `node` is NULL for a missing section. */
#pragma once

#include "policy/field.h"
#include "policy/path.h"

/* The file being read. */
struct source {
	struct policy *policy;
	const struct path_bases *places;
	struct error *error;
	size_t *expanded; /* bytes that all files so far have added to the policy */
	bool top;	  /* it is not there by `extends` */
	bool preset;
	bool report; /* it says `unenforceable: report` */
};

/* Counts what `node` adds against POLICY_EXPANDED_MAX. */
int source_charge(const struct source *source, const struct node *node, size_t bytes);

/* Appends copies of a list of text. */
int source_strings(const struct source *source, const struct node *node, const char *name,
		   string_list *out);

int section_files(const struct source *source, const struct node *node);
int section_exec(const struct source *source, const struct node *node);
int section_network(const struct source *source, const struct node *node);

int section_process(const struct source *source, const struct node *node);
int section_env(const struct source *source, const struct node *node);
int section_budget(const struct source *source, const struct node *node);
int section_evidence(const struct source *source, const struct node *node);
