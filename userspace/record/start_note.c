// SPDX-License-Identifier: Apache-2.0
/* What the log says of a run before its first event. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "evidence/digest.h"
#include "host/places.h"
#include "record/revision.h"
#include "record/session_state.h"

json_t *json_time(u64 time)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_time(&text, time);
	return json_string(text.data);
}

json_t *json_digest(struct text bytes)
{
	SCOPED(buffer_free) struct buffer hex = { 0 };
	u8 digest[SHA256_BYTES];

	sha256_of(bytes, digest);
	add_hex(&hex, (struct text){ (char *)digest, sizeof(digest) });
	return json_string(hex.data);
}

static void set_command(json_t *run, struct text typed, struct redactor *redactor)
{
	SCOPED(buffer_free) struct buffer redacted = { 0 };
	bool changed = typed.size && redact_arguments(redactor, typed, &redacted);

	json_set_list(run, "command", changed ? buffer_text(&redacted) : typed);
	if (changed)
		json_object_set_new(run, "command_redacted", json_true());
}

/* Those of adopted processes are listed with the rest of what they hold. */
static json_t *inherited_streams(const struct session *session)
{
	SCOPED(buffer_free) struct buffer redacted = { 0 };
	pid_t pid = session->command.pid ? session->command.pid : getpid();
	json_t *streams = json_array();

	for (int fd = 0; fd < STREAM_COUNT && !session->plan.adopted; fd++) {
		AUTO_FREE char *link = format_string("/proc/%d/fd/%d", pid, fd);
		AUTO_FREE char *path = path_of_link(link);
		json_t *stream = json_pack("{s:i}", "fd", fd);
		bool changed = redact_name(session->redactor, text_of(path), &redacted);
		struct stat status = { 0 };

		lstat(link, &status);
		json_set_text(stream, "path", changed ? buffer_text(&redacted) : text_of(path));
		json_object_set_new(stream, "access",
				    json_string(descriptor_access(status.st_mode)));
		json_array_append_new(streams, stream);
	}
	return streams;
}

static void set_variables(json_t *run, const string_list *environment)
{
	SCOPED(buffer_free) struct buffer names = { 0 };

	array_for_each(variable, environment) {
		buffer_add(&names, *variable, strcspn(*variable, "="));
		buffer_add_byte(&names, '\0');
	}
	json_set_list(run, "variables", buffer_text(&names));
}

static json_t *describe_run(const struct session *session, struct text command)
{
	SCOPED(user_free) struct user invoker = { 0 };
	const struct run_plan *plan = &session->plan;
	json_t *run = json_pack("{s:s}", "id", plan->id);

	user_by_uid((uid_t)plan->invoker, &invoker);
	set_command(run, command, session->redactor);
	json_set_text(run, "workspace", text_of(plan->workspace));
	json_set_text(run, "user", text_of(session->user.name));
	json_object_set_new(run, "uid", json_integer(session->user.uid));
	json_set_text(run, "home", text_of(session->user.home));
	json_set_text(run, "tmpdir", text_of(plan->tmpdir));
	json_set_text(run, "invoked_by", text_of(invoker.name));
	json_object_set_new(run, "started",
			    json_time(session->started ? plan->boot_time + session->started
						       : session_now(session)));
	json_object_set_new(run, "adopted", json_boolean(plan->adopted));
	json_object_set_new(run, "inherited", inherited_streams(session));
	if (!plan->adopted)
		set_variables(run, &plan->environment);
	if (plan->target)
		json_set_text(run, "target", text_of(plan->target));
	if (plan->selector)
		json_set_text(run, "selector", text_of(plan->selector));
	return run;
}

static json_t *describe_host(void)
{
	SCOPED(buffer_free) struct buffer boot = { 0 };
	json_t *host = json_object();
	struct utsname names = { 0 };

	uname(&names);
	if (!read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64, &boot))
		boot.size = strcspn(boot.data, "\n");
	json_set_text(host, "name", text_of(names.nodename));
	json_set_text(host, "boot_id", buffer_text(&boot));
	json_set_text(host, "kernel", text_of(names.release));
	return host;
}

static json_t *describe_policy(const struct ruling *ruling, json_t *unenforced)
{
	const struct policy_settings *settings = policy_settings(ruling->policy);
	SCOPED(buffer_free) struct buffer absent = { 0 };
	json_t *policy =
		json_pack("{s:s, s:s, s:s, s:s, s:O, s:[], s:[]}", "sha256", ruling->digest, "mode",
			  settings->observe ? "observe" : "enforce", "nested_sandboxes",
			  settings->nested_sandboxes ? "allow" : "deny", "on_loss",
			  settings->deny_on_loss ? "deny" : "count", "unenforced", unenforced,
			  "reloads", "grants");

	array_for_each(path, &settings->absent)
		buffer_add(&absent, *path, strlen(*path) + 1);
	json_set_text(policy, "name", text_of(ruling->name ? ruling->name : "none"));
	json_set_list(policy, "absent", buffer_text(&absent));
	return policy;
}

static json_t *describe_probes(const struct probe_result *results)
{
	json_t *probes = json_array();

	for (int kind = 0; kind < PROBE_KINDS; kind++)
		if (!results[kind].omitted)
			json_array_append_new(probes,
					      json_pack("{s:s, s:b, s:b}", "kind", probe_name(kind),
							"denied", results[kind].denied, "control",
							results[kind].control));
	return probes;
}

/* Where `export --format otlp` would send the run, as the collector's environment says it now. */
static void set_telemetry(json_t *evidence, struct redactor *redactor)
{
	SCOPED(buffer_free) struct buffer redacted = { 0 };
	const char *logs = getenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT");
	struct text url = text_of(logs && *logs ? logs : getenv("OTEL_EXPORTER_OTLP_ENDPOINT"));

	if (url.size)
		json_set_text(evidence, "telemetry",
			      redact_arguments(redactor, url, &redacted) ? buffer_text(&redacted)
									 : url);
}

static json_t *describe_evidence(const struct run_plan *plan)
{
	json_t *spots =
		json_pack("[s, s, s, s, s]", "the content of files and of network traffic",
			  "look-ups that open nothing, such as stat and readlink",
			  "work that another process does on request; the connection to it is seen",
			  "the results of io_uring requests, and those that fail before a hook",
			  "what a model call costs");

	if (plan->adopted) {
		json_array_append_new(
			spots,
			json_string("all that happened before coverage began, at run.started"));
		json_array_append_new(spots, json_string("reads and writes through descriptors and "
							 "mappings from before coverage began"));
	}
	if (plan->adopted || plan->owner)
		json_array_append_new(
			spots, json_string("System V IPC, which the run shares with the host"));
	return json_pack("{s:o, s:n}", "blind_spots", spots, "telemetry");
}

json_t *policy_note(const struct ruling *ruling, const struct probe_result *probes,
		    json_t *unenforced)
{
	return json_pack("{s:{s:s, s:s, s:o}, s:o, s:o}", "runtime", "version", SWORN_VERSION,
			 "backend", "lsm", "bpf_sha256", json_string(backend_digest()), "policy",
			 describe_policy(ruling, unenforced), "probes", describe_probes(probes));
}

json_t *start_note(struct session *session, const json_t *policy, struct text command)
{
	const struct run_plan *plan = &session->plan;
	json_t *note = json_pack("{s:o, s:o}", "run", describe_run(session, command), "host",
				 describe_host());

	json_object_update_new(note, json_deep_copy(policy));
	json_object_set_new(note, "revision",
			    json_pack("{s:o}", "before",
				      plan->foreign_root
					      ? json_null()
					      : revision_of(plan->workspace, &session->user)));
	json_object_set_new(note, "evidence", describe_evidence(plan));
	set_telemetry(json_object_get(note, "evidence"), session->redactor);
	return note;
}
