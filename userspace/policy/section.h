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

/* Puts the place and the value before a cause that was described without them. */
int source_blame(const struct source *source, const struct node *node);
void source_warn(const struct source *source, const struct node *node, const char *advice);

/* Counts what `node` adds against POLICY_EXPANDED_MAX. */
int source_charge(const struct source *source, const struct node *node, size_t bytes);

/* Appends copies of a list of text. */
int source_strings(const struct source *source, const struct node *node, const char *name,
		   string_list *out);

/* Adds what `written`, which is the text of `node` or its end, stands for to a list of `rule`. */
int source_patterns(const struct source *source, const struct node *node, const char *written,
		    bool recursive, struct rule *rule, pattern_list *out);

/* Each fills in a rule, whose kind is set, from one item of a list. */
int read_path_rule(const struct source *source, const struct node *item, struct rule *rule);
int read_network_rule(const struct source *source, const struct node *item, struct rule *rule);

/* Adds one item of files.except to the policy. */
int read_lifted_path(const struct source *source, const struct node *item);

int section_files(const struct source *source, const struct node *node);
int section_exec(const struct source *source, const struct node *node);
int section_network(const struct source *source, const struct node *node);

int section_process(const struct source *source, const struct node *node);
int section_env(const struct source *source, const struct node *node);
int section_budget(const struct source *source, const struct node *node);
int section_evidence(const struct source *source, const struct node *node);
