// SPDX-License-Identifier: Apache-2.0
#include "record/ruling.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "evidence/digest.h"
#include "host/places.h"
#include "policy/document_open.h"
#include "policy/hostname.h"
#include "record/channel.h"
#include "record/probe.h"

#define NO_POLICY "{version: 1, extends: [], mode: observe}"

/* The loader follows links as the run would find them, and reads its files as we do. */
struct opener {
	int root, own_root, own_folder;
	int channel;
	const char *workspace;
};

static void opener_free(struct opener *opener)
{
	close_fd(&opener->own_root);
	close_fd(&opener->own_folder);
}

/* To carry on in the wrong root is never safe. */
static void change_root(int root, int folder)
{
	if (root >= 0 && (fchdir(root) || chroot(".") || fchdir(folder)))
		abort();
}

/* A file there may be a link to one that only root can read, and errors quote what they found. */
static bool is_in_workspace(const char *file, const char *workspace)
{
	AUTO_FREE char *name = copy_string(file);
	AUTO_FREE char *folder = realpath(dirname(name), NULL);

	return file[0] != '/' || path_within(text_of(file), text_of(workspace)) ||
	       path_within(text_of(folder), text_of(workspace));
}

static int open_policy_file(void *argument, const char *path, bool named, char **real)
{
	struct opener *opener = argument;
	int fd;

	change_root(opener->own_root, opener->own_folder);
	if (opener->channel >= 0)
		fd = channel_open_file(opener->channel, path,
				       is_in_workspace(path, opener->workspace), real);
	else if (is_in_workspace(path, opener->workspace))
		fd = open_as_caller(path, named, real);
	else
		fd = document_open(path, named, real);
	change_root(opener->root, opener->root);
	return fd;
}

/* As an ordinary user's, if one asked: what links lead to shows in the effective policy. */
static int load_with_rights(const struct ruling_source *source,
			    const struct policy_context *context, const struct user *user,
			    bool asked, struct policy **out, struct error *error)
{
	SCOPED(rights_restore) struct rights own = (asked ? rights_borrow : rights_to_look)(user);

	return policy_load_text(source->name, text_of(source->text), context, out, error);
}

int ruling_load(const struct ruling_source *source, const struct run_plan *plan,
		const struct user *user, struct ruling *out, struct error *error)
{
	SCOPED(opener_free)
	struct opener opener = { source->root, -1, -1, source->channel, plan->workspace };
	struct policy_context context = { plan->workspace, user->home, plan->tmpdir,
					  open_policy_file, &opener };
	int err;

	resolver_read(source->root, &out->resolver);
	if (!source->name)
		return policy_load_text("none", text_of(NO_POLICY), &context, &out->policy, error);
	if (source->root >= 0) {
		opener.own_root = open("/", O_PATH | O_CLOEXEC);
		opener.own_folder = open(".", O_PATH | O_CLOEXEC);
		if (opener.own_root < 0 || opener.own_folder < 0)
			return fail_system(error, errno, "cannot open the current folder");
	}
	change_root(opener.root, opener.root);
	err = load_with_rights(source, &context, user, plan->owner, &out->policy, error);
	change_root(opener.own_root, opener.own_folder);
	out->name = copy_string(source->name);
	if (!err)
		policy_add_search(out->policy, &out->resolver.search);
	return err;
}

int ruling_add_guards(struct policy *policy, const struct run_plan *plan, struct error *error)
{
	AUTO_FREE char *program = path_of_link("/proc/self/exe");

	if (!program)
		return fail_system(error, errno, "cannot find sworn's own file; is /proc mounted");
	/* After an upgrade, the name is the new version's. */
	*(strstr(program, " (deleted)") ?: strchr(program, '\0')) = '\0';
	probes_protect(policy);
	/* Under the host's policy, people still start runs of their own. */
	policy_protect(policy, CONTROL_DIR, plan->ambient ? PROTECT_CHANGES : PROTECT_CONTENT);
	if (plan->folder && !plan->selector)
		policy_protect(policy, plan->folder, PROTECT_CONTENT);
	if (plan->config)
		policy_protect(policy, plan->config, PROTECT_CHANGES);
	policy_protect(policy, program, PROTECT_CHANGES);
	array_for_each(file, &policy_settings(policy)->files)
		policy_protect(policy, *file, PROTECT_CHANGES);
	return 0;
}

int ruling_protect(struct ruling *ruling, const struct run_plan *plan, struct error *error)
{
	if (plan->program)
		policy_allow_program(ruling->policy, plan->program, plan->selector);
	mkdir(RUNTIME_DIR, 0700);
	return ruling_add_guards(ruling->policy, plan, error);
}

int ruling_compile(struct ruling *ruling, struct error *error)
{
	AUTO(json_decref) json_t *effective = policy_to_json(ruling->policy);
	AUTO_FREE char *dump = json_dumps(effective, JSON_INDENT(1) | JSON_ENSURE_ASCII);
	SCOPED(buffer_free) struct buffer hex = { 0 };
	u8 digest[SHA256_BYTES];

	ruling->file = format_string("%s\n", dump);
	sha256_of(text_of(ruling->file), digest);
	add_hex(&hex, (struct text){ (char *)digest, sizeof(digest) });
	memcpy(ruling->digest, hex.data, sizeof(ruling->digest));
	return ruling->table.cells ? 0 : policy_compile(ruling->policy, &ruling->table, error);
}

char *ruling_settings(const struct ruling *ruling)
{
	const struct policy_settings *settings = policy_settings(ruling->policy);
	struct buffer words = { 0 };

	buffer_printf(&words, "nested_sandboxes %s, on_loss %s",
		      settings->nested_sandboxes ? "allow" : "deny",
		      settings->deny_on_loss ? "deny" : "count");
	for (int kind = 0; kind < BUDGET_END; kind++)
		if (settings->budgets[kind].limit)
			buffer_printf(&words, ", budget.%s %llu", budget_name(kind),
				      settings->budgets[kind].limit);
	return words.data;
}

void ruling_free(struct ruling *ruling)
{
	free(ruling->name);
	policy_free(ruling->policy);
	resolver_free(&ruling->resolver);
	table_free(&ruling->table);
	free(ruling->file);
	*ruling = (struct ruling){ 0 };
}
