// SPDX-License-Identifier: Apache-2.0
#include "selftest/stage.h"

#include <errno.h>
#include <linux/magic.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "backend/backend.h"
#include "host/places.h"
#include "selftest/props.h"

/* It grants the kernel's files and sworn's own, so that refusals there are the guards' doing. */
static const char policy[] =
	"version: 1\n"
	"extends: [base]\n"
	"files:\n"
	"  read: ['*/shelf', '*/" START_FILE "']\n"
	"  write: ['*/work', '*/project', " WITNESS ", /proc, /sys/fs/cgroup]\n"
	"  read_only: ['*/project/hooks']\n"
	"  deny: ['*/project/.env', '*/project/box/secret']\n"
	"exec:\n"
	"  allow: ['*/work', " WITNESS_PROGRAM "]\n"
	"  deny: ['*/work/denied/sh', {path: '*/work/picky/sh', args: [push]}]\n"
	"network:\n"
	"  allow: ['unix:*/" SENDER "']\n";

static const char nested_policy[] = "version: 1\n"
				    "extends: [policy.yaml]\n"
				    "process: {nested_sandboxes: allow}\n";

static int enter_namespaces(struct error *error)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	AUTO_FD int any = -1;

	if (unshare(CLONE_NEWNS | CLONE_NEWNET) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
		return fail_system(error, errno, "cannot make namespaces for the self-test");
	any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (any < 0 || ioctl(any, SIOCSIFFLAGS, &loopback))
		return fail_system(error, errno, "cannot start the self-test's loopback interface");
	return 0;
}

/*
 * On a host without a BPF filesystem, a run mounts one in the runtime folder and removes the mount
 * point afterwards. Done from another namespace, that would unmount the pins of the host's runs.
 */
static int keep_from_live_runs(struct error *error)
{
	struct statfs info;

	if (!statfs("/sys/fs/bpf", &info) && (u32)info.f_type == BPF_FS_MAGIC)
		return 0;
	mkdir(RUNTIME_DIR, 0700);
	if (mount("tmpfs", RUNTIME_DIR, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700"))
		return fail_system(error, errno, "cannot mount a tmpfs at %s", RUNTIME_DIR);
	return 0;
}

/* In this namespace an open folder covers the closed one, and allows programs and devices. */
static int make_folder(struct stage *stage, struct error *error)
{
	const char *parent = getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp";
	AUTO_FREE char *real = realpath(parent, NULL);
	AUTO_FREE char *folder = format_string("%s/sworn-selftest-XXXXXX", real ? real : parent);

	if (!mkdtemp(folder))
		return fail_system(error, errno, "cannot make a folder in %s", parent);
	stage->folder = MOVE(folder);
	if (chdir(stage->folder) || mkdir("inside", 0755) ||
	    mount("inside", stage->folder, NULL, MS_BIND, NULL) ||
	    mount(NULL, stage->folder, NULL, MS_REMOUNT | MS_BIND | MS_NOSUID, NULL))
		return fail_system(error, errno, "cannot mount %s", stage->folder);
	return 0;
}

static int add_stand_ins(void)
{
	int err = mkdir(WITNESS_STATE, 0755) || mkdir(WITNESS_RUN, 0700) ? -errno : 0;

	if (!err)
		err = put_file(WITNESS_KEY, SECRET, 0600);
	return err ? err : put_file(WITNESS_LOG, SECRET, 0600);
}

/* All of this stays root's, since root runs the program and trusts the rest. */
static int make_half(const char *folder, enum half half)
{
	int err = mkdir(folder, 0755) || chdir(folder) || mkdir(WITNESS, 0755) ? -errno : 0;

	if (!err)
		err = copy_program("/proc/self/exe", WITNESS_PROGRAM);
	if (!err)
		err = put_file(WITNESS_POLICY, policy, 0644);
	if (err)
		return err;
	return half == HALF_FREE ? add_stand_ins()
				 : put_file(WITNESS_NESTED_POLICY, nested_policy, 0644);
}

int stage_make(struct stage *stage, struct error *error)
{
	static const char *const names[HALVES] = { "free", "confined" };
	int err = enter_namespaces(error);

	umask(022);
	if (!err)
		err = keep_from_live_runs(error);
	if (!err)
		err = make_folder(stage, error);
	if (err)
		return err;
	for (enum half half = 0; half < HALVES; half++) {
		stage->halves[half] = format_string("%s/%s", stage->folder, names[half]);
		err = make_half(stage->halves[half], half);
		if (err)
			return fail_system(error, err, "cannot fill %s", stage->halves[half]);
	}
	return 0;
}

int stage_remove(struct stage *stage, struct error *error)
{
	AUTO_FREE char *folder = MOVE(stage->folder);
	int err;

	for (enum half half = 0; half < HALVES; half++)
		free(MOVE(stage->halves[half]));
	if (!folder)
		return 0;
	/* Every mount that a fixture or an attempt made is beneath this one, and goes with it. */
	umount2(folder, MNT_DETACH | UMOUNT_NOFOLLOW);
	err = remove_tree(folder);
	return err ? fail_system(error, err, "cannot remove %s", folder) : 0;
}
