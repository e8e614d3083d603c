// SPDX-License-Identifier: Apache-2.0
#include "record/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "backend/trace.h"
#include "base/escape.h"
#include "base/file.h"
#include "evidence/store.h"
#include "record.h"
#include "record/cgroup.h"

#define PROBE_PORT 9
#define NOT_CONFINED 0x80 /* in the child's status, with an errno in place of its bits */
#define PROBE_SCRIPT "#!/bin/sh\n"

/* A loopback address that nothing else has a reason to use. */
static const u8 probe_address[16] = { [10] = 0xff, 0xff, 127, 83, 87, 1 };

const char *probe_name(enum probe_kind kind)
{
	static const char *const names[PROBE_KINDS] = { "file", "exec", "network" };

	return names[kind];
}

/* Both folders are sworn's own. /run is often mounted without exec. */
char *probe_script(const char *run_id)
{
	struct statvfs info;
	bool usable = !statvfs(RUNTIME_DIR, &info) && !(info.f_flag & ST_NOEXEC);

	return format_string("%s/probe-%s", usable ? RUNTIME_DIR : state_dir(), run_id);
}

void probes_protect(struct policy *policy)
{
	const char *const folders[] = { RUNTIME_DIR, state_dir() };

	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		AUTO_FREE char *real = realpath(folders[i], NULL);

		policy_protect(policy, real ? real : folders[i], PROTECT_CONTENT);
	}
	policy_protect_endpoint(policy, probe_address, PROBE_PORT);
}

static struct sockaddr_in probe_endpoint(void)
{
	struct sockaddr_in endpoint = { .sin_family = AF_INET, .sin_port = htons(PROBE_PORT) };

	memcpy(&endpoint.sin_addr, probe_address + 12, sizeof(endpoint.sin_addr));
	return endpoint;
}

/* In a network namespace of its own, where the port is free and no other process can be reached. */
static void start_listener(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	struct sockaddr_in endpoint = probe_endpoint();
	bool alone = !unshare(CLONE_NEWNET);
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (alone)
		ioctl(listener, SIOCSIFFLAGS, &loopback);
	if (!bind(listener, (struct sockaddr *)&endpoint, sizeof(endpoint)))
		listen(listener, 4);
}

static int try_exec(char *script)
{
	char *arguments[] = { script, NULL };
	pid_t child;
	int err = posix_spawn(&child, script, NULL, NULL, arguments, arguments + 1);

	if (!err)
		waitpid(child, NULL, 0);
	return err;
}

/* Returns a bit for each probe that was refused, or for each that worked. */
static int try_all(char *script, bool refused)
{
	struct sockaddr_in endpoint = probe_endpoint();
	AUTO_FD int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	AUTO_FD int file = open(script, O_RDONLY | O_CLOEXEC);
	int errors[PROBE_KINDS] = { [PROBE_FILE] = file < 0 ? errno : 0 };
	int bits = 0;

	errors[PROBE_EXEC] = try_exec(script);
	if (connect(client, (struct sockaddr *)&endpoint, sizeof(endpoint)))
		errors[PROBE_NETWORK] = errno;
	for (int kind = 0; kind < PROBE_KINDS; kind++)
		if (refused ? errors[kind] == EACCES || errors[kind] == EPERM : !errors[kind])
			bits |= 1 << kind;
	return bits;
}

_Noreturn static void be_probe(const struct backend *backend, const struct confinement *confinement,
			       char *script)
{
	int controls, err;

	start_listener();
	controls = try_all(script, false);
	err = backend_enrol(backend, ROLE_PROBE);
	if (!err)
		err = confine_apply_to_probe(confinement);
	if (err)
		_exit(NOT_CONFINED | -err);
	_exit(controls | try_all(script, true) << PROBE_KINDS);
}

/* Empties the ring, and returns a bit for each probe whose denial was in it. */
static int recorded_denials(struct ring *ring)
{
	struct record record;
	struct text entry;
	int bits = 0;

	while (ring_next(ring, &entry)) {
		if (entry.data[entry.size - 1] != ENTRY_RECORD)
			continue;
		memcpy(&record, entry.data + entry.size - sizeof(record), sizeof(record));
		if (record.verdict < VERDICT_DENY)
			continue;
		if (record.op == OP_CONNECT)
			bits |= 1 << PROBE_NETWORK;
		else if (record.op == OP_EXEC || record.action == ACTION_EXEC)
			bits |= 1 << PROBE_EXEC;
		else
			bits |= 1 << PROBE_FILE;
	}
	ring_release(ring);
	return bits;
}

static int write_script(const char *path, struct error *error)
{
	AUTO_FD int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0700);
	int err = file < 0 ? -errno : write_all(file, text_of(PROBE_SCRIPT));

	return err ? fail_system(error, err, "cannot write %s", path) : 0;
}

static int judge_probes(const struct probe_result *results, enum backend_kind backend, int recorded,
			struct error *error)
{
	for (int kind = 0; kind < PROBE_KINDS; kind++) {
		const char *name = probe_name(kind);

		if (!results[kind].control)
			return fail(
				error, ENOTSUP,
				"the %s probe fails even without a policy, so it can prove nothing",
				name);
		if (!results[kind].denied && !results[kind].omitted)
			return fail(
				error, ENOTSUP, "the %s probe was not refused%s", name,
				backend == BACKEND_LSM
					? ": the programs load here and are never run; " LSM_REMEDY
					: "");
		if (!(recorded >> kind & 1))
			return fail(error, ENOTSUP, "the %s probe was not recorded", name);
	}
	return 0;
}

/* A cgroup that lasts as long as a probe. */
struct spare_cgroup {
	char *path;
	int fd;
};

static void spare_remove(struct spare_cgroup *spare)
{
	if (spare->fd >= 0)
		rmdir(spare->path);
	close_fd(&spare->fd);
	free(spare->path);
}

static int spare_make(const char *run_id, struct spare_cgroup *spare, struct error *error)
{
	AUTO_FREE char *name = format_string("%s-probe", run_id);
	int err = cgroup_choose(name, getpid(), false, &spare->path, error);

	if (err)
		return err;
	spare->fd = cgroup_make(spare->path, 0, error);
	return spare->fd < 0 ? spare->fd : 0;
}

/* To move a process into a cgroup would wait for a grace period, and to start it there does not. */
static pid_t fork_into(int cgroup)
{
	struct clone_args arguments = { .flags = CLONE_INTO_CGROUP,
					.exit_signal = SIGCHLD,
					.cgroup = (u64)cgroup };

	return cgroup < 0 ? fork() : (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));
}

static int explain_refusal(int code, struct error *error)
{
	if (code == E2BIG)
		return fail(error, code,
			    "sworn was started under 16 Landlock rulesets, and the kernel allows "
			    "no more");
	return fail_system(error, code, "cannot put the probes under the policy");
}

/* Returns the child's bits. An adopted target's cgroup is not sworn's to put a process in. */
static int run_child(struct backend *backend, const struct confinement *confinement, char *script,
		     struct error *error)
{
	SCOPED(spare_remove) struct spare_cgroup spare = { .fd = -1 };
	int cgroup = confine_own_cgroup(confinement), status = 0;
	pid_t child;

	if (confinement && confine_covers_network(confinement) && cgroup < 0) {
		int err = spare_make(backend_run_id(backend, backend_run(backend)->handle), &spare,
				     error);

		if (!err)
			err = trace_attach(backend, spare.fd, "probe", error);
		if (err)
			return err;
		cgroup = spare.fd;
	}
	child = fork_into(cgroup);
	if (!child)
		be_probe(backend, confinement, script);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return fail_system(error, errno, "cannot run the probes");
	status = WEXITSTATUS(status);
	return status & NOT_CONFINED ? explain_refusal(status - NOT_CONFINED, error) : status;
}

int probes_run(struct backend *backend, const struct confinement *confinement,
	       struct probe_result results[PROBE_KINDS], struct error *error)
{
	AUTO_FREE char *script =
		probe_script(backend_run_id(backend, backend_run(backend)->handle));
	int err = write_script(script, error);
	int bits = err ? err : run_child(backend, confinement, script, error);

	unlink(script);
	if (bits < 0)
		return bits;
	for (int kind = 0; kind < PROBE_KINDS; kind++)
		results[kind] = (struct probe_result){
			.control = bits >> kind & 1,
			.denied = bits >> (PROBE_KINDS + kind) & 1,
			.omitted = kind == PROBE_NETWORK ? !confine_covers_network(confinement)
							 : !confine_covers_files(confinement),
		};
	return judge_probes(results, backend_kind(backend), recorded_denials(backend_ring(backend)),
			    error);
}

int probes_try_policy(const struct backend_request *request, struct policy *policy,
		      struct probe_result results[PROBE_KINDS], struct error *error)
{
	SCOPED(spare_remove) struct spare_cgroup spare = { .fd = -1 };
	AUTO(confine_free) struct confinement *confinement = NULL;
	AUTO(backend_free) struct backend *backend = NULL;
	AUTO(json_decref) json_t *unenforced = json_array();
	struct error ignored;
	int err = request->kind == BACKEND_LSM ? 0 : spare_make(request->run_id, &spare, error);
	struct confine_request wanted = { .kind = request->kind,
					  .policy = policy,
					  .table = request->table,
					  .cgroup = spare.fd,
					  .best_effort = true };

	if (!err)
		err = confine_plan(&wanted, unenforced, &confinement, error);
	if (!err)
		err = backend_start(request, &backend, error);
	if (err)
		return err;
	err = confine_attach(confinement, backend, error);
	if (!err)
		err = probes_run(backend, confinement, results, error);
	backend_end(backend, &ignored);
	return err;
}

int probes_try_host(enum backend_kind kind, struct error *error)
{
	static const struct policy_context nowhere = { .workspace = "/nonexistent",
						       .home = "/nonexistent",
						       .tmpdir = "/nonexistent" };
	AUTO(policy_free) struct policy *policy = NULL;
	SCOPED(table_free) struct table table = { 0 };
	AUTO_FREE char *id = run_id_new();
	AUTO_FD int folder = open_public_folder(state_dir(), error);
	struct backend_request request = {
		.run_id = id, .table = &table, .ring_bytes = 16 * (u32)getpagesize(), .kind = kind
	};
	struct probe_result results[PROBE_KINDS];
	int err = folder < 0 ? folder : policy_load("base", &nowhere, &policy, error);

	if (err)
		return err;
	probes_protect(policy);
	request.settings = policy_settings(policy);
	err = policy_compile(policy, &table, error);
	return err ? err : probes_try_policy(&request, policy, results, error);
}
