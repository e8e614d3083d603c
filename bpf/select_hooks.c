// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The moments at which a process can come to match. */
#include "guard.h"
#include "select.h"

/* The tracepoints cut a cgroup's path to this, with its NUL. */
#define TRACE_CGROUP_PATH_LEN 1024

INLINE bool is_unified(const struct cgroup *cgroup)
{
	return !BPF_CORE_READ(cgroup, root, hierarchy_id);
}

/* Attached after on_task_made(), and so run after it: the child has its parent's label by now. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_process_made, struct task_struct *task, unsigned long flags)
{
	if (!(flags & CLONE_THREAD))
		select_new_process(address_of(task));
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_join, struct cgroup *cgroup, const char *path, struct task_struct *joiner)
{
	u64 task = address_of(joiner);

	if (!is_unified(cgroup))
		return 0;
	select_by_cgroup(task, address_of(cgroup), false);
	select_by_user(task, uid_of(task), false);
	return 0;
}

/* Before the cgroup can be joined, so that there is no moment at which it is not known to match. */
SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(on_new_cgroup, struct cgroup *cgroup, const char *path)
{
	const struct selection *selection = current_selection();
	struct selected_cgroup entry = {};
	u64 id = BPF_CORE_READ(cgroup, kn, id);
	struct scratch *scratch;
	bool missed;
	long size;

	if (!selection || !is_unified(cgroup))
		return 0;
	scratch = claim_scratch();
	if (!scratch) {
		count_failure(-1);
		return 0;
	}
	scratch->table = selection->table;
	size = bpf_probe_read_kernel_str(scratch->text, NAME_BYTES, path);
	feed(scratch, 0, size > 0 ? size : 0, true);
	entry.standing = standing_for(selection, rank_of(scratch, ACCESS_READ));
	release_scratch(scratch);
	bpf_probe_read_kernel_str(entry.path, sizeof(entry.path), path);
	missed = entry.standing && (bpf_map_update_elem(&selected_cgroups, &id, &entry, BPF_ANY) ||
				    BPF_CORE_READ(cgroup, level) >= CGROUP_DEPTH_MAX);
	if (missed || size >= TRACE_CGROUP_PATH_LEN)
		count_failure(-1);
	return 0;
}

SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(on_cgroup_gone, struct cgroup *cgroup)
{
	u64 id = BPF_CORE_READ(cgroup, kn, id);

	if (is_unified(cgroup))
		bpf_map_delete_elem(&selected_cgroups, &id);
	return 0;
}

SEC("lsm/task_fix_setuid")
int BPF_PROG(on_new_user, struct cred *new, const struct cred *old)
{
	u32 uid = new->uid.val;

	return uid != old->uid.val && select_by_user(bpf_get_current_task(), uid, false) < 0
		       ? -EAGAIN
		       : 0;
}

/* Before the exec is judged, so that the run's first event is that exec. */
SEC("lsm/bprm_creds_for_exec")
int BPF_PROG(on_new_program, struct linux_binprm *program)
{
	u64 task = bpf_get_current_task();
	int outcome = 0;

	/* Started by the kernel, as modprobe is. */
	if (PEEK(struct task_struct, parent_of(task), flags) & PF_KTHREAD)
		set_exemption(task, EXEMPT_WITNESS, true);
	if (exemptions_of(task) & EXEMPT_UNTIL_EXEC) {
		set_exemption(task, EXEMPT_UNTIL_EXEC, false);
		outcome = select_by_cgroup(task, cgroup_of(task), false);
	}
	outcome |= select_by_program(task, address_of(program->file), false);
	outcome |= select_by_user(task, uid_of(task), false);
	return outcome < 0 ? -EAGAIN : 0;
}

int judge_privileges(struct label *label, struct run *run);

GLOBAL int judge_privileges(struct label *label, struct run *run)
{
	if (!label || !run || !run->owner)
		return 0;
	enter_call(label);
	if (enforces(run, label))
		return guard_run(label, run, ACTION_CAPABILITY, CAP_SETUID, REASON_GUARD);
	/* It goes on unseen, which is a hole in the record. */
	uncover_process(bpf_get_current_task(), handle_of(run));
	count_loss(run);
	return 0;
}

/* An ordinary user must not look into a privileged program, nor make its calls fail. */
SEC("lsm/bprm_creds_from_file")
int BPF_PROG(on_privileges, struct linux_binprm *program)
{
	struct label *label =
		BPF_CORE_READ_BITFIELD_PROBED(program, secureexec) ? current_label() : NULL;

	return label ? hook_result(ASK_RUNS(label, judge_privileges(label, run))) : 0;
}
