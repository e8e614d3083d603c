// SPDX-License-Identifier: Apache-2.0
/* Asks the kernel whom a run covers, and whether its programs were ever skipped. */
#include <bpf/bpf.h>

#include "backend/pins.h"
#include "backend/slot.h"
#include "backend/trace.h"

static bool is_member(const struct member *member, u32 handle)
{
	for (int i = 0; i < RUNS_PER_TASK; i++)
		if (member->runs[i] == handle)
			return true;
	return false;
}

static int by_number(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static void keep_distinct(pid_list *pids)
{
	size_t kept = 0;

	if (!pids->count)
		return;
	qsort(pids->items, pids->count, sizeof(pid_t), by_number);
	array_for_each(pid, pids)
		if (!kept || pids->items[kept - 1] != *pid)
			pids->items[kept++] = *pid;
	pids->count = kept;
}

int backend_members(const struct backend *backend, pid_list *out)
{
	SCOPED(buffer_free) struct buffer found = { 0 };
	int err = set_read_members(backend->set->folder, &found);

	if (err)
		return err;
	for (size_t i = 0; i < found.size / sizeof(struct member); i++) {
		const struct member *member = (const struct member *)found.data + i;

		if (is_member(member, backend->handle))
			array_push(out, member->pid);
	}
	keep_distinct(out);
	return 0;
}

static u64 skipped_by(const char *folder, const char *name)
{
	struct bpf_link_info link_info = { 0 };
	struct bpf_prog_info info = { 0 };
	u32 size = sizeof(link_info);
	AUTO_FD int link = open_pinned(folder, name);
	AUTO_FD int program = -1;

	if (link < 0 || bpf_obj_get_info_by_fd(link, &link_info, &size))
		return 0;
	program = bpf_prog_get_fd_by_id(link_info.prog_id);
	size = sizeof(info);
	return bpf_obj_get_info_by_fd(program, &info, &size) ? 0 : info.recursion_misses;
}

u64 backend_skipped(const struct backend *backend)
{
	static const char *const tracepoints[] = {
		"on_task_made",	  "on_fork",	   "on_exec",	      "on_exit",      "on_call_end",
		"on_cgroup_join", "on_new_cgroup", "on_process_made", TRACE_RECORDERS
	};
	u64 total = 0;

	for (size_t i = 0; i < COUNT_OF(tracepoints); i++)
		total += skipped_by(backend->set->folder, tracepoints[i]);
	return total;
}
