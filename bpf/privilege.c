// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What root may not do inside a run, and what a nested sandbox may. Most of root's ways past a
 * boundary have no hook of their own, but each needs a capability, so those are refused.
 */
#include "capabilities.h"
#include "guard.h"
#include "name.h"

#define CAPABILITIES_OVER_KERNEL \
	(BIT(CAP_SYS_MODULE) | BIT(CAP_SYS_RAWIO) | BIT(CAP_SYS_BOOT) | BIT(CAP_BPF))

#define PROPAGATION (MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE)

INLINE struct mnt_namespace *current_mounts(void)
{
	return PEEK(struct task_struct, bpf_get_current_task(), nsproxy, mnt_ns);
}

INLINE int refuse_nesting(struct label *label, struct run *run, enum action action)
{
	enter_call(label);
	return guard_run(label, run, action, 0,
			 run->nested_sandboxes ? REASON_GUARD : REASON_NESTED_SANDBOX);
}

INLINE bool in_own_mounts(const struct run *run)
{
	return run->nested_sandboxes && (u64)current_mounts() != run->mount_namespace;
}

/* Whether CAP_SYS_ADMIN may be used in a call on namespaces or mounts. */
INLINE bool may_nest(const struct label *label, const struct run *run, enum call call, bool nested)
{
	switch (call) {
	case CALL_NAMESPACE:
		return run->nested_sandboxes;
	case CALL_SETNS:
		return run->nested_sandboxes && nested;
	case CALL_MOUNT: /* on_mount() has judged it */
		return true;
	case CALL_CHANGE_MOUNT:
		return in_own_mounts(run) && (nested || label->flags & LABEL_MOUNTS_PRIVATE);
	case CALL_MOUNT_TREE:
		return in_own_mounts(run) && nested;
	default: /* an overlay, for one, writes to its folders while it is being set up */
		return false;
	}
}

int judge_capability(struct label *label, struct run *run, u32 capability, u32 level, bool quiet);

GLOBAL int judge_capability(struct label *label, struct run *run, u32 capability, u32 level,
			    bool quiet)
{
	struct record record = { .op = OP_GUARD, .action = ACTION_CAPABILITY };
	enum call call = current_call();
	bool nested;

	if (!label || !run)
		return EPERM;
	/* In a user namespace below the run's, a capability only reaches what was made there. */
	nested = level > run->user_level;
	if (capability == CAP_SYS_ADMIN && call >= CALL_NAMESPACE && call <= CALL_FS_CONTEXT) {
		if (may_nest(label, run, call, nested))
			return 0;
		return refuse_nesting(label, run,
				      call <= CALL_SETNS ? ACTION_NAMESPACE : ACTION_MOUNT);
	}
	if (nested)
		return 0;
	if (quiet)
		return enforces(run, label) ? EPERM : 0;
	enter_call(label);
	record.number = capability;
	record.result = EPERM;
	if (CAPABILITIES_OVER_KERNEL >> (capability & 63) & 1)
		record.flags = EVENT_WITNESS;
	return conclude_bare(&record, label, run, GUARDED);
}

/* Only reached if the task has the capability. NOAUDIT marks a question, not an attempt. */
SEC("lsm/capable")
int BPF_PROG(on_capable, const struct cred *cred, struct user_namespace *namespace, int capability,
	     u32 options)
{
	struct label *label;

	if (CAPABILITIES_KEPT >> (capability & 63) & 1)
		return 0;
	label = current_label();
	/* An overlay needs it for its own attributes, and uses the credentials of who mounted it.
	 */
	if (!label || (capability == CAP_SYS_ADMIN && credentials_borrowed()))
		return 0;
	return hook_result(
		ASK_RUNS(label, judge_capability(label, run, capability, namespace->level,
						 options & CAP_OPT_NOAUDIT)));
}

SEC("lsm/userns_create")
int BPF_PROG(on_user_namespace)
{
	struct label *label = current_label();

	if (!label)
		return 0;
	return hook_result(ASK_RUNS(
		label, run->nested_sandboxes ? 0 : refuse_nesting(label, run, ACTION_NAMESPACE)));
}

/* Whether this cuts every mount of the namespace off from those that it was copied from. */
INLINE bool makes_all_private(const struct path *path, u64 flags)
{
	struct mount *mount = CONTAINER(BPF_CORE_READ(path, mnt), struct mount, mnt);
	struct mount *top = BPF_CORE_READ(current_mounts(), root);

	flags &= ~MS_SILENT;
	return (flags == (MS_REC | MS_SLAVE) || flags == (MS_REC | MS_PRIVATE)) &&
	       BPF_CORE_READ(path, dentry) == BPF_CORE_READ(mount, mnt.mnt_root) &&
	       BPF_CORE_READ(mount, mnt_parent) == top &&
	       BPF_CORE_READ(mount, mnt_mountpoint) == BPF_CORE_READ(top, mnt.mnt_root);
}

/* A mount that only rearranges names, or adds a filesystem that holds nothing of the host's. */
INLINE bool is_harmless_mount(u64 type, u64 flags)
{
	char name[8] = {};

	if (flags & MS_REMOUNT)
		return flags & MS_BIND;
	if (flags & (MS_BIND | MS_MOVE | PROPAGATION))
		return true;
	bpf_probe_read_kernel_str(name, sizeof(name), (void *)type);
	return !bpf_strncmp(name, sizeof(name), "tmpfs") ||
	       !bpf_strncmp(name, sizeof(name), "proc") ||
	       !bpf_strncmp(name, sizeof(name), "devpts");
}

/* The kernel itself cuts off the mounts of a nested user namespace. Root's copies stay shared. */
INLINE bool mounts_stay_inside(const struct label *label, const struct run *run)
{
	return label->flags & LABEL_MOUNTS_PRIVATE ||
	       (u32)BPF_CORE_READ(current_mounts(), user_ns, level) > run->user_level;
}

int judge_mount(struct label *label, struct run *run, bool harmless, bool cuts_off);

GLOBAL int judge_mount(struct label *label, struct run *run, bool harmless, bool cuts_off)
{
	if (!label || !run)
		return EPERM;
	if (in_own_mounts(run) && harmless && (cuts_off || mounts_stay_inside(label, run)))
		return 0;
	return refuse_nesting(label, run, ACTION_MOUNT);
}

SEC("lsm/sb_mount")
int on_mount(u64 *ctx)
{
	struct label *label = current_label();
	u64 path = 0, type = 0, flags = 0;
	bool harmless, cuts_off;
	int error;

	if (!label)
		return 0;
	bpf_get_func_arg(ctx, 1, &path);
	bpf_get_func_arg(ctx, 2, &type);
	bpf_get_func_arg(ctx, 3, &flags);
	harmless = is_harmless_mount(type, flags);
	cuts_off = makes_all_private((struct path *)path, flags);
	error = ASK_RUNS(label, judge_mount(label, run, harmless, cuts_off));
	/* The kernel has yet to check the caller's right to do it. */
	if (!error && cuts_off && current_call() == CALL_MOUNT)
		label->flags |= LABEL_CUTTING_OFF;
	return hook_result(error);
}

/* To force an unmount, or to unmount one's root, acts on the filesystem that the host shares. */
SEC("lsm/sb_umount")
int BPF_PROG(on_unmount, struct vfsmount *mount, int flags)
{
	bool root = mount == PEEK(struct task_struct, bpf_get_current_task(), fs, root.mnt);

	if (flags & MNT_FORCE || (root && !(flags & MNT_DETACH)))
		return refuse_outright(ACTION_MOUNT, 0);
	return 0;
}

/* If the map is full, the filesystem's files have no name and are refused. */
SEC("lsm/sb_alloc_security")
int BPF_PROG(on_new_filesystem, struct super_block *sb)
{
	const struct label *label = current_label();
	u64 key = (u64)sb;

	if (label && current_call() == CALL_MOUNT)
		bpf_map_update_elem(&own_mounts, &key, &label->coverage, BPF_ANY);
	return 0;
}

SEC("lsm/sb_free_security")
int BPF_PROG(on_filesystem_gone, struct super_block *sb)
{
	u64 key = (u64)sb;

	bpf_map_delete_elem(&own_mounts, &key);
	return 0;
}
