// SPDX-License-Identifier: Apache-2.0
#include "backend/batch.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "base/scope.h"
#include "cast.h"

#define LICENSE "Dual BSD/GPL"
#define THREADS_MAX 7
#define LOG_BYTES (64 << 20)

static const char *const sections[SECTION_KINDS] = { "lsm/",	"tp_btf/",     "iter/",	 "syscall",
						     "cgroup/", "cgroup_skb/", "sockops" };

static int take_program(struct bpf_program *original, struct bpf_prog_load_opts *options,
			long cookie)
{
	struct bpf_insn stand_in[] = { { .code = BPF_ALU64 | BPF_MOV },
				       { .code = BPF_JMP | BPF_EXIT } };
	// NOLINTNEXTLINE(performance-no-int-to-ptr): libbpf keeps it as a number
	struct batch *batch = (struct batch *)cookie;
	struct program taken = { .name = bpf_program__name(original),
				 .section = bpf_program__section_name(original),
				 .size = bpf_program__insn_cnt(original),
				 .options = *options,
				 .fd = -EBADF };

	taken.code = allocate(taken.size, sizeof(*taken.code));
	memcpy(taken.code, bpf_program__insns(original), taken.size * sizeof(*taken.code));
	/* A newer libbpf's struct can be longer than the one that was copied. */
	taken.options.sz = sizeof(taken.options);
	array_push(&batch->programs, taken);
	options->func_info = options->line_info = NULL;
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(original, stand_in, COUNT_OF(stand_in));
}

int batch_begin(struct batch *batch)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = (long)batch,
		    .prog_prepare_load_fn = take_program);
	static int lasting;

	/* libbpf 1.1 frees its list of handlers with the last one, and then uses it again. */
	if (!lasting)
		lasting = libbpf_register_prog_handler("unused", BPF_PROG_TYPE_UNSPEC, 0, NULL);
	for (size_t i = 0; i < SECTION_KINDS; i++) {
		batch->handlers[i] = libbpf_register_prog_handler(
			sections[i], BPF_PROG_TYPE_SOCKET_FILTER, 0, &options);
		if (batch->handlers[i] < 0)
			return batch->handlers[i];
	}
	return 0;
}

static void remove_handlers(struct batch *batch)
{
	for (size_t i = 0; i < SECTION_KINDS; i++) {
		if (batch->handlers[i] > 0)
			libbpf_unregister_prog_handler(batch->handlers[i]);
		batch->handlers[i] = 0;
	}
}

/* Gives it what libbpf's own handler would have. */
static int describe(struct program *program, const struct kernel_types *types)
{
	struct bpf_prog_load_opts *options = &program->options;
	int err = libbpf_prog_type_by_name(program->section, &program->type,
					   &options->expected_attach_type);

	if (program->type == BPF_PROG_TYPE_SYSCALL)
		options->prog_flags |= BPF_F_SLEEPABLE;
	if (err || (program->type != BPF_PROG_TYPE_LSM && program->type != BPF_PROG_TYPE_TRACING))
		return err;
	options->attach_btf_id = kernel_hook(types, program->section);
	return options->attach_btf_id ? 0 : -ESRCH;
}

static void link_casts(struct program *program, int function)
{
	for (struct bpf_insn *at = program->code; at < program->code + program->size; at++) {
		if (at->code != (BPF_JMP | BPF_CALL) || at->src_reg || at->imm != CAST_STAND_IN)
			continue;
		at->src_reg = BPF_PSEUDO_KFUNC_CALL;
		at->imm = function;
	}
}

static void load(struct program *program)
{
	program->fd = bpf_prog_load(program->type, program->name, LICENSE, program->code,
				    program->size, &program->options);
}

struct queue {
	struct batch *batch;
	size_t next;
};

static void *work_off(void *argument)
{
	struct queue *queue = argument;
	size_t taken;

	while ((taken = __atomic_fetch_add(&queue->next, 1, __ATOMIC_RELAXED)) <
	       queue->batch->programs.count)
		load(&queue->batch->programs.items[taken]);
	return NULL;
}

static int longest_first(const void *first, const void *second)
{
	const struct program *a = first, *b = second;

	return a->size != b->size ? (int)b->size - (int)a->size : strcmp(a->name, b->name);
}

/*
 * Keeps threads off the caller's processor, where a scheduler may leave them for longer than all
 * this takes. Returns how many other processors there are.
 */
static int keep_apart(pthread_attr_t *attributes)
{
	cpu_set_t others;

	if (sched_getaffinity(0, sizeof(others), &others))
		return 0;
	CPU_CLR((size_t)sched_getcpu(), &others);
	pthread_attr_setaffinity_np(attributes, sizeof(others), &others);
	return CPU_COUNT(&others);
}

/* The caller works too, so it does not matter if no thread can be started. */
static void load_all(struct batch *batch)
{
	struct queue queue = { .batch = batch };
	pthread_t threads[THREADS_MAX];
	pthread_attr_t attributes;
	int started = 0, wanted;

	qsort(batch->programs.items, batch->programs.count, sizeof(struct program), longest_first);
	pthread_attr_init(&attributes);
	wanted = keep_apart(&attributes);
	while (started < wanted && started < THREADS_MAX &&
	       !pthread_create(&threads[started], &attributes, work_off, &queue))
		started++;
	pthread_attr_destroy(&attributes);
	work_off(&queue);
	while (started)
		pthread_join(threads[--started], NULL);
}

/* The verifier is much slower when it explains itself, so it is asked to only after a refusal. */
static int load_aloud(struct program *program, struct buffer *log)
{
	AUTO_FREE char *reasons = allocate(1, LOG_BYTES);
	int refusal = program->fd;

	program->options.log_level = 1;
	program->options.log_buf = reasons;
	program->options.log_size = LOG_BYTES;
	load(program);
	if (program->fd >= 0)
		return 0;
	buffer_printf(log, "%s%s was refused\n", reasons, program->name);
	return refusal;
}

int batch_load(struct batch *batch, const struct kernel_types *types, struct buffer *log)
{
	int cast = btf__find_by_name_kind(types->all, CAST_FUNCTION, BTF_KIND_FUNC);

	remove_handlers(batch);
	array_for_each(program, &batch->programs) {
		int err = describe(program, types);

		if (err) {
			buffer_printf(log, "there is no hook %s\n", program->section);
			return err;
		}
		if (cast > 0)
			link_casts(program, cast);
	}
	load_all(batch);
	array_for_each(program, &batch->programs) {
		int err = program->fd < 0 ? load_aloud(program, log) : 0;

		if (err)
			return err;
	}
	return 0;
}

void batch_free(struct batch *batch)
{
	remove_handlers(batch);
	array_for_each(program, &batch->programs) {
		close_fd(&program->fd);
		free(program->code);
	}
	array_free(&batch->programs);
}
