// SPDX-License-Identifier: Apache-2.0
#include "host/user.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "base/scope.h"

static int parse_uid(const char *text, uid_t *out)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);

	if (text[0] < '0' || text[0] > '9' || *end || number >= (uid_t)-1)
		return -EINVAL;
	*out = (uid_t)number;
	return 0;
}

static gid_t *own_groups(int *count)
{
	int room = getgroups(0, NULL);
	gid_t *groups = allocate((size_t)room, sizeof(*groups));

	*count = getgroups(room, groups);
	return groups;
}

static gid_t *groups_of(const struct passwd *entry, int *count)
{
	gid_t *groups = NULL;

	*count = 32;
	do
		groups = reallocate(groups, (size_t)*count, sizeof(*groups));
	while (getgrouplist(entry->pw_name, entry->pw_gid, groups, count) < 0);
	return groups;
}

static void describe(uid_t uid, const struct passwd *entry, struct user *user)
{
	const char *home = entry ? entry->pw_dir : "/nonexistent";
	const char *own_home = getenv("HOME");

	*user = (struct user){ .uid = uid, .gid = entry ? entry->pw_gid : uid };
	user->name = entry ? copy_string(entry->pw_name) : format_string("%u", uid);
	if (uid == getuid()) {
		user->gid = getgid();
		user->groups = own_groups(&user->group_count);
		if (own_home && own_home[0] == '/')
			home = own_home;
	} else if (entry) {
		user->groups = groups_of(entry, &user->group_count);
	}
	user->home = realpath(home, NULL);
	if (!user->home)
		user->home = copy_string(home);
}

int user_find(const char *name, struct user *out, struct error *error)
{
	const struct passwd *entry = name ? getpwnam(name) : NULL;
	uid_t uid = entry ? entry->pw_uid : getuid();

	if (!name && uid == 0)
		name = getenv("SUDO_UID");
	if (name && !entry && parse_uid(name, &uid))
		return fail(error, ENOENT, "there is no user \"%s\"", name);
	describe(uid, entry ? entry : getpwuid(uid), out);
	return 0;
}

void user_by_uid(uid_t uid, struct user *out)
{
	describe(uid, getpwuid(uid), out);
}

void user_choose_home(struct user *user, const char *home)
{
	SCOPED(rights_restore) struct rights own = rights_borrow(user);
	char *real = home && home[0] == '/' ? realpath(home, NULL) : NULL;

	if (real) {
		free(user->home);
		user->home = real;
	}
}

void user_free(struct user *user)
{
	free(user->name);
	free(user->home);
	free(user->groups);
	*user = (struct user){ 0 };
}

/* libc's wrappers would change every thread, and cannot be used after a raw clone. */
static long set_thread_groups(const gid_t *groups, int count)
{
	return syscall(SYS_setgroups, count, groups);
}

int user_become(const struct user *user)
{
	if (set_thread_groups(user->groups, user->group_count) ||
	    syscall(SYS_setresgid, user->gid, user->gid, user->gid) ||
	    syscall(SYS_setresuid, user->uid, user->uid, user->uid))
		return -errno;
	return 0;
}

/* These calls cannot fail for root, and to carry on with the wrong rights is never safe. */
static void switch_rights(uid_t uid, gid_t gid, const gid_t *groups, int count)
{
	if (geteuid() != 0)
		return;
	setfsgid(gid);
	setfsuid(uid);
	if ((uid_t)setfsuid((uid_t)-1) != uid || set_thread_groups(groups, count))
		abort();
}

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

/* Capabilities belong to a thread. */
static struct capabilities own_capabilities(void)
{
	struct capabilities own = { .header.version = _LINUX_CAPABILITY_VERSION_3 };

	if (syscall(SYS_capget, &own.header, own.sets))
		abort();
	return own;
}

static bool set_capabilities(struct capabilities *wanted)
{
	return !syscall(SYS_capset, &wanted->header, wanted->sets);
}

static bool root_is_kept_out;

void rights_adapt_to(const char *workspace)
{
	root_is_kept_out |= geteuid() == 0 && faccessat(AT_FDCWD, workspace, X_OK, AT_EACCESS) &&
			    errno == EACCES;
}

/* It keeps the capabilities that it has, which are no longer those over files. */
static void switch_all_ids(uid_t uid, gid_t gid)
{
	struct capabilities before = own_capabilities();

	if (prctl(PR_SET_KEEPCAPS, 1) || syscall(SYS_setresgid, gid, gid, gid) ||
	    syscall(SYS_setresuid, uid, uid, uid) || prctl(PR_SET_KEEPCAPS, 0) ||
	    (uid && !set_capabilities(&before)))
		abort();
}

struct rights rights_borrow(const struct user *user)
{
	struct rights own = { .uid = (uid_t)setfsuid((uid_t)-1),
			      .gid = (gid_t)setfsgid((gid_t)-1),
			      .lent = geteuid() == 0 };

	own.groups = own_groups(&own.group_count);
	own.all_ids = own.lent && root_is_kept_out && user->uid;
	switch_rights(user->uid, user->gid, user->groups, user->group_count);
	if (own.all_ids)
		switch_all_ids(user->uid, user->gid);
	return own;
}

struct rights rights_to_look(const struct user *user)
{
	return root_is_kept_out ? rights_borrow(user) : (struct rights){ 0 };
}

void rights_restore(struct rights *rights)
{
	int saved = errno;

	if (rights->all_ids)
		switch_all_ids(0, rights->gid);
	if (rights->lent)
		switch_rights(rights->uid, rights->gid, rights->groups, rights->group_count);
	free(rights->groups);
	errno = saved;
}

/* Returns whether that changed anything. */
static bool set_override(bool on)
{
	struct capabilities own = own_capabilities();
	const unsigned bit = CAP_TO_MASK(CAP_DAC_OVERRIDE);

	if (on == !!(own.sets[0].effective & bit))
		return false;
	own.sets[0].effective ^= bit;
	return set_capabilities(&own);
}

bool override_begin(bool wanted)
{
	return wanted && set_override(true);
}

void override_end(const bool *begun)
{
	int saved = errno;

	if (*begun && !set_override(false))
		abort();
	errno = saved;
}
