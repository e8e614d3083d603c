// SPDX-License-Identifier: Apache-2.0
#include "record/host.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "backend/landlock.h"
#include "base/file.h"
#include "record/cgroup.h"
#include "record/probe.h"

/* The kernel gives the host's first namespace of each kind a fixed inode number. */
#define FIRST_CGROUP_NAMESPACE 0xEFFFFFFBU

#define add(list, name, standing, ...) \
	array_push(list, (struct finding){ name, standing, format_string(__VA_ARGS__) })

static void examine_kernel(finding_list *out)
{
	struct utsname names = { 0 };

	uname(&names);
	add(out, "kernel", STANDING_OK, "Linux %s on %s", names.release, names.machine);
	if (!access("/sys/kernel/btf/vmlinux", F_OK))
		add(out, "btf", STANDING_OK, "the kernel describes its own types");
	else
		add(out, "btf", STANDING_FAILED,
		    "/sys/kernel/btf/vmlinux is missing; the kernel needs CONFIG_DEBUG_INFO_BTF");
}

static void describe_hierarchy(finding_list *out, const char *root)
{
	struct stat space;
	bool private =
		!stat("/proc/self/ns/cgroup", &space) && space.st_ino != FIRST_CGROUP_NAMESPACE;
	bool hybrid = strcmp(root, "/sys/fs/cgroup") != 0;

	add(out, "cgroup", private || hybrid ? STANDING_NOTE : STANDING_OK, "v2 is at %s%s%s", root,
	    hybrid ? ", beside cgroup v1" : "",
	    private ? "; this is a private cgroup namespace, so runs are placed within it" : "");
}

static void examine_cgroups(finding_list *out)
{
	const char *root = cgroup_root();

	if (!root)
		add(out, "cgroup", STANDING_FAILED,
		    "cgroup v2 is not mounted; boot with systemd.unified_cgroup_hierarchy=1, or "
		    "mount it at /sys/fs/cgroup/unified");
	else if (access(root, W_OK) && errno == EROFS)
		add(out, "cgroup", STANDING_FAILED, "%s is read-only, as in most containers", root);
	else
		describe_hierarchy(out, root);
	if (cgroup_limits_memory())
		add(out, "memory", STANDING_OK, "budget.memory can be enforced");
	else
		add(out, "memory", STANDING_NOTE,
		    "budget.memory cannot be enforced: cgroup v2 lacks the memory controller here");
}

static void examine_modules(finding_list *out)
{
	SCOPED(buffer_free) struct buffer active = { 0 };

	if (read_file(AT_FDCWD, "/sys/kernel/security/lsm", 4096, &active))
		add(out, "modules", STANDING_NOTE,
		    "securityfs is not mounted, so only the probes can tell if BPF LSM is active");
	else
		add(out, "modules", lsm_obstacle() ? STANDING_NOTE : STANDING_OK, "%s",
		    active.data);
}

static void examine_landlock(finding_list *out)
{
	if (landlock_abi())
		add(out, "landlock", STANDING_OK, "ABI %d", landlock_abi());
	else
		add(out, "landlock", STANDING_NOTE,
		    "not active, so the tracepoint backend can refuse only IP traffic; add "
		    "landlock to the lsm= boot option");
}

/* One backend that works is enough, so the failure of the other is only a note. */
static void try_backends(struct host_report *report)
{
	struct error errors[BACKEND_KINDS];
	finding_list *out = &report->findings;

	for (int kind = BACKEND_LSM; kind < BACKEND_KINDS && geteuid() == 0; kind++)
		report->works[kind] = !probes_try_host(kind, &errors[kind]);
	for (int kind = BACKEND_LSM; kind < BACKEND_KINDS; kind++) {
		bool any = report->works[BACKEND_LSM] || report->works[BACKEND_TRACEPOINT];
		const char *name = backend_name(kind);

		if (geteuid() != 0)
			add(out, name, STANDING_UNKNOWN,
			    "only root can try it; run 'sudo sworn doctor'");
		else if (!report->works[kind])
			add(out, name, any ? STANDING_NOTE : STANDING_FAILED, "%s",
			    errors[kind].text);
		else if (kind == BACKEND_TRACEPOINT && !landlock_abi())
			add(out, name, STANDING_NOTE,
			    "a connection was refused; a file and an exec were only recorded");
		else
			add(out, name, STANDING_OK,
			    "a file, an exec and a connection were refused and recorded");
	}
}

static const char *from_abi(int first)
{
	return landlock_abi() >= first ? "refused" : "recorded";
}

static void compare_backends(struct host_report *report)
{
	const char *files = from_abi(LANDLOCK_ABI_RENAME);
	const struct ability abilities[] = {
		{ "files and programs, under run", "refused", files },
		{ "files and programs, under watch", "refused", "recorded" },
		{ "a deny inside an allowed folder", "refused", files },
		{ "the same with a glob; args", "refused", "recorded" },
		{ "a new name that a preset protects", "refused", "taken back" },
		{ "TCP and UDP", "refused", "refused" },
		{ "mode, owner, times, attributes", "refused", "refused" },
		{ "signals; abstract unix sockets", "refused", from_abi(LANDLOCK_ABI_SCOPES) },
		{ "unix sockets in /run, /tmp and ~", "refused", "refused" },
		{ "new unix sockets elsewhere", "refused", from_abi(LANDLOCK_ABI_UNIX) },
		{ "io_uring", "judged", "turned off" },
		{ "sworn itself, from a root command", "protected", "exposed" },
	};

	for (size_t i = 0; i < COUNT_OF(abilities); i++)
		array_push(&report->abilities, abilities[i]);
}

void examine_host(struct host_report *out)
{
	examine_kernel(&out->findings);
	examine_cgroups(&out->findings);
	examine_modules(&out->findings);
	examine_landlock(&out->findings);
	try_backends(out);
	compare_backends(out);
}

void host_report_free(struct host_report *report)
{
	array_for_each(finding, &report->findings)
		free(finding->detail);
	array_free(&report->findings);
	array_free(&report->abilities);
}
