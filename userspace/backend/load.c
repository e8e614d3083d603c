// SPDX-License-Identifier: Apache-2.0
#include "backend/load.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>

#include "backend/batch.h"
#include "backend/pins.h"
#include "base/file.h"
#include "calls.h"

/* Needs the types above. */
#include "sworn.skel.h"

/* For decisions that were preempted while they held a slot. */
#define SPARE_SCRATCH_SLOTS 192
#define LOG_TAIL_BYTES 900

/* The programs of STAGE_ADOPTION, in the order in which they are attached. */
static const char *const adopting[] = {
	"on_new_program", /* ends the exemption that on_process_made() gives */
	"on_new_user",	  "on_cgroup_gone",  "on_new_cgroup",
	"on_cgroup_join", "on_process_made", ADOPTION_PROGRAM,
};

struct loading {
	enum backend_kind kind;
	enum stage stage;
	const char *folder;
	struct kernel_types types;
	int excerpt;
	struct batch batch;
	struct sworn_bpf *skeleton;
};

static struct buffer libbpf_log;

__attribute__((format(printf, 2, 0))) static int keep_message(enum libbpf_print_level level,
							      const char *format, va_list args)
{
	AUTO_FREE char *message = NULL;

	if (level == LIBBPF_WARN && vasprintf(&message, format, args) >= 0)
		buffer_add_string(&libbpf_log, message);
	return 0;
}

const char *backend_digest(void)
{
	return SWORN_BPF_SHA256;
}

static bool starts_with(const char *string, const char *start)
{
	return text_starts_with(text_of(string), text_of(start));
}

/* Programs named trace_* are the tracepoint backend's. It shares those that follow tasks. */
static bool is_for_backend(const char *name, const char *section, enum backend_kind kind)
{
	if (starts_with(name, "trace_"))
		return kind == BACKEND_TRACEPOINT;
	if (starts_with(section, "lsm/") || !strcmp(name, "on_call_end") ||
	    !strcmp(name, "on_exec"))
		return kind == BACKEND_LSM;
	return true;
}

static enum stage stage_of(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(adopting); i++)
		if (!strcmp(name, adopting[i]))
			return STAGE_ADOPTION;
	return STAGE_RUNS;
}

static void choose_programs(const struct loading *loading)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, loading->skeleton->obj) {
		const char *name = bpf_program__name(program);
		const char *section = bpf_program__section_name(program);
		/* A section that starts with "?" is for a hook that only some kernels have, and
		 * need. */
		bool needed =
			bpf_program__autoload(program) || kernel_hook(&loading->types, section);

		bpf_program__set_autoload(program,
					  needed && stage_of(name) == loading->stage &&
						  is_for_backend(name, section, loading->kind));
	}
}

static int explain_refusal(int code, struct error *error)
{
	const char *tail = libbpf_log.data ? libbpf_log.data : "";
	const char *log_file = getenv("SWORN_BPF_LOG");

	if (log_file) {
		AUTO_FD int fd = open(log_file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		write_all(fd, buffer_text(&libbpf_log));
	}
	if (code == -EPERM)
		return fail(
			error, code,
			"this kernel refuses to load BPF LSM programs, even for root: it is locked "
			"down, or this is a container without CAP_BPF and CAP_PERFMON");
	if (libbpf_log.size > LOG_TAIL_BYTES)
		tail += libbpf_log.size - LOG_TAIL_BYTES;
	return fail(
		error, code,
		"this kernel did not accept sworn's programs (%s); it needs Linux 6.1 or newer. "
		"SWORN_BPF_LOG=FILE keeps the whole of this log:\n%s",
		strerror(-code), tail);
}

static int open_object(struct loading *loading, struct error *error)
{
	AUTO_FREE char *excerpt = format_string("/proc/self/fd/%d", loading->excerpt);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = excerpt);
	int err = batch_begin(&loading->batch);

	if (err)
		return fail_system(error, err, "cannot set libbpf up");
	loading->skeleton = sworn_bpf__open_opts(&options);
	if (!loading->skeleton)
		return fail_system(error, errno, "cannot open the built-in programs");
	err = kernel_types_excerpt(&loading->types, bpf_object__btf(loading->skeleton->obj),
				   loading->excerpt);
	return err ? fail_system(error, err, "cannot copy the kernel's type information") : 0;
}

static void set_constants(const struct loading *loading)
{
	struct sworn_bpf *skeleton = loading->skeleton;
	u32 slots = (u32)libbpf_num_possible_cpus() + SPARE_SCRATCH_SLOTS;

	skeleton->rodata->scratch_slots = slots;
	skeleton->rodata->on_lsm = loading->kind == BACKEND_LSM;
	skeleton->rodata->words_type =
		(u32)btf__find_by_name_kind(loading->types.all, "pt_regs", BTF_KIND_STRUCT);
	bpf_map__set_max_entries(skeleton->maps.scratches, slots);
}

/* A BPF filesystem takes no name with a dot, which the maps of global variables have. */
static char *pin_name(const struct bpf_map *map)
{
	char *name = copy_string(bpf_map__name(map));

	for (char *dot = name; (dot = strchr(dot, '.'));)
		*dot = '_';
	return name;
}

static int pin_maps(const struct loading *loading, struct error *error)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, loading->skeleton->obj) {
		AUTO_FREE char *name = pin_name(map);
		int err = pin_object(bpf_map__fd(map), loading->folder, name);

		if (err)
			return fail_system(error, err, "cannot pin %s in %s", name,
					   loading->folder);
	}
	return 0;
}

static int reuse_maps(const struct loading *loading, struct error *error)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, loading->skeleton->obj) {
		AUTO_FREE char *name = pin_name(map);
		AUTO_FD int pinned = open_pinned(loading->folder, name);
		int err = pinned < 0 ? pinned : bpf_map__reuse_fd(map, pinned);

		if (err)
			return fail_system(error, err, "cannot open %s in %s", name,
					   loading->folder);
	}
	return 0;
}

/* NULL if the backend does not have it. */
static const struct program *find_program(const struct loading *loading, const char *name)
{
	array_for_each(program, &loading->batch.programs)
		if (!strcmp(program->name, name))
			return program;
	return NULL;
}

static int prepare(const struct loading *loading, struct error *error)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	const struct program *packets = find_program(loading, "packet_out");
	const struct program *first = find_program(loading, "prepare");
	struct bpf_prog_info info = { 0 };
	u32 size = sizeof(info);
	int err = packets && first ? bpf_obj_get_info_by_fd(packets->fd, &info, &size) : -ENOENT;

	if (!err)
		err = bpf_prog_test_run_opts(first->fd, &run);
	if (err)
		return fail_system(error, err, "cannot prepare the programs");
	if (run.retval)
		return fail(error, ENOTSUP,
			    "this kernel can skip LSM programs under preemption; update it to the "
			    "latest of its series");
	loading->skeleton->bss->packet_program_id = info.id;
	return 0;
}

/* Returns a descriptor to pin. Programs for cgroups are attached for each run. */
static int attach(const struct program *program)
{
	if (program->options.expected_attach_type == BPF_TRACE_ITER)
		return bpf_link_create(program->fd, 0, BPF_TRACE_ITER, NULL);
	if (program->options.attach_btf_id)
		return bpf_raw_tracepoint_open(NULL, program->fd);
	return fcntl(program->fd, F_DUPFD_CLOEXEC, 0);
}

static int pin_program(const struct program *program, const char *folder, struct error *error)
{
	AUTO_FD int fd = attach(program);
	int err;

	if (fd < 0)
		return fail_system(error, errno, "cannot attach to %s", program->section);
	err = pin_object(fd, folder, program->name);
	return err ? fail_system(error, err, "cannot pin %s in %s", program->name, folder) : 0;
}

static int pin_first_stage(const struct loading *loading, struct error *error)
{
	int err = prepare(loading, error);

	if (!err)
		err = pin_maps(loading, error);
	for (size_t i = 0; i < loading->batch.programs.count && !err; i++)
		err = pin_program(&loading->batch.programs.items[i], loading->folder, error);
	return err;
}

/* Some are there already if a process died at this. */
static int pin_adoption(const struct loading *loading, struct error *error)
{
	int err = 0;

	for (size_t i = 0; i < COUNT_OF(adopting) && !err; i++) {
		const struct program *program = find_program(loading, adopting[i]);

		if (program && !is_pinned(loading->folder, program->name))
			err = pin_program(program, loading->folder, error);
	}
	return err;
}

static int load(struct loading *loading, struct error *error)
{
	int err = kernel_types_open(&loading->types, error);

	if (!err && loading->kind == BACKEND_LSM && !kernel_hook(&loading->types, "lsm/path_mknod"))
		err = fail(error, ENOTSUP,
			   "this kernel was built without CONFIG_BPF_LSM or CONFIG_SECURITY_PATH");
	if (!err)
		err = open_object(loading, error);
	if (!err && loading->stage == STAGE_ADOPTION)
		err = reuse_maps(loading, error);
	if (err)
		return err;
	if (loading->stage == STAGE_RUNS)
		set_constants(loading);
	choose_programs(loading);
	err = sworn_bpf__load(loading->skeleton);
	if (!err)
		err = batch_load(&loading->batch, &loading->types, &libbpf_log);
	if (err)
		return explain_refusal(err, error);
	return loading->stage == STAGE_RUNS ? pin_first_stage(loading, error)
					    : pin_adoption(loading, error);
}

int load_programs(enum backend_kind kind, enum stage stage, const char *folder, struct error *error)
{
	struct loading loading = { .kind = kind, .stage = stage, .folder = folder };
	int err;

	loading.excerpt = memfd_create("types", MFD_CLOEXEC);
	if (loading.excerpt < 0)
		return fail_system(error, errno, "cannot make a memory file");
	buffer_clear(&libbpf_log);
	libbpf_set_print(keep_message);
	err = load(&loading, error);
	batch_free(&loading.batch);
	sworn_bpf__destroy(loading.skeleton);
	kernel_types_close(&loading.types);
	close(loading.excerpt);
	/* Loading takes more memory than all the rest of a run. */
	malloc_trim(0);
	return err;
}
