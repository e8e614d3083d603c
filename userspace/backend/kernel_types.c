// SPDX-License-Identifier: Apache-2.0
#include "backend/kernel_types.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scope.h"

DEFINE_AUTO(struct btf, btf__free)

static const struct {
	const char *section;
	const char *type;
} hook_prefixes[] = {
	{ "lsm/", "bpf_lsm_" },
	{ "iter/", "bpf_iter_" },
	{ "tp_btf/", "btf_trace_" },
};

static const char *name_of(const struct btf *btf, u32 id)
{
	return btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off);
}

/* What follows the prefix, or NULL. */
static const char *after(const char *prefix, const char *string)
{
	size_t size = strlen(prefix);

	return strncmp(string, prefix, size) ? NULL : string + size;
}

static bool is_hook(const struct btf *btf, u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (!btf_is_func(type) && !btf_is_typedef(type))
		return false;
	for (size_t i = 0; i < COUNT_OF(hook_prefixes); i++)
		if (after(hook_prefixes[i].type, name_of(btf, id)))
			return true;
	return false;
}

/* From Linux 6.16 the file can be mapped. To read it takes a call for each page. */
static struct btf *read_kernel_types(void)
{
	AUTO_FD int file = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);
	void *bytes = MAP_FAILED;
	struct stat info;
	struct btf *btf;

	if (file >= 0 && !fstat(file, &info))
		bytes = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (bytes == MAP_FAILED)
		return btf__load_vmlinux_btf();
	btf = btf__new(bytes, (u32)info.st_size);
	munmap(bytes, (size_t)info.st_size);
	return btf;
}

int kernel_types_open(struct kernel_types *out, struct error *error)
{
	*out = (struct kernel_types){ .all = read_kernel_types() };
	if (!out->all)
		return fail(error, ENOTSUP,
			    "this kernel has no type information; it needs CONFIG_DEBUG_INFO_BTF");
	for (u32 id = 1, count = btf__type_cnt(out->all); id < count; id++)
		if (is_hook(out->all, id))
			array_push(&out->hooks, id);
	return 0;
}

void kernel_types_close(struct kernel_types *types)
{
	btf__free(MOVE(types->all));
	array_free(&types->hooks);
}

u32 kernel_hook(const struct kernel_types *types, const char *section)
{
	for (size_t i = 0; i < COUNT_OF(hook_prefixes); i++) {
		const char *wanted = after(hook_prefixes[i].section, section);

		array_for_each(id, &types->hooks) {
			const char *name = after(hook_prefixes[i].type, name_of(types->all, *id));

			if (wanted && name && !strcmp(name, wanted))
				return *id;
		}
	}
	return 0;
}

struct excerpt {
	const struct btf *source;
	ARRAY(struct text) names; /* that are wanted, sorted */
	u32 *numbers;		  /* by a type's number in the source: that in the excerpt, or 0 */
	ARRAY(u32) chosen;	  /* the other way round, less one */
};

static void excerpt_free(struct excerpt *excerpt)
{
	array_free(&excerpt->names);
	array_free(&excerpt->chosen);
	free(excerpt->numbers);
}

/* The name that a relocation would look the type up by: that of `inode___old` is "inode". */
static struct text lookup_name(const struct btf *btf, u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	const char *name, *variant;

	if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type))
		return (struct text){ 0 };
	name = name_of(btf, id);
	variant = *name ? strstr(name + 1, "___") : NULL;
	return (struct text){ name, variant ? (size_t)(variant - name) : strlen(name) };
}

static int by_size_and_bytes(const void *first, const void *second)
{
	const struct text *a = first, *b = second;

	return a->size != b->size ? (int)a->size - (int)b->size : memcmp(a->data, b->data, a->size);
}

/* Returns the type's number in the excerpt. */
static u32 choose(struct excerpt *excerpt, u32 id)
{
	if (id && !excerpt->numbers[id]) {
		array_push(&excerpt->chosen, id);
		excerpt->numbers[id] = (u32)excerpt->chosen.count;
	}
	return excerpt->numbers[id];
}

static void choose_namesakes(struct excerpt *excerpt, const struct btf *own)
{
	for (u32 id = 1; id < btf__type_cnt(own); id++)
		if (lookup_name(own, id).size)
			array_push(&excerpt->names, lookup_name(own, id));
	if (!excerpt->names.count)
		return;
	qsort(excerpt->names.items, excerpt->names.count, sizeof(struct text), by_size_and_bytes);
	for (u32 id = 1, count = btf__type_cnt(excerpt->source); id < count; id++) {
		struct text name = lookup_name(excerpt->source, id);

		if (name.size && bsearch(&name, excerpt->names.items, excerpt->names.count,
					 sizeof(name), by_size_and_bytes))
			choose(excerpt, id);
	}
}

/* Brings in what the copy is made of. A relocation never looks through a pointer. */
static void choose_parts(struct excerpt *excerpt, struct btf_type *copy)
{
	if (btf_is_composite(copy)) {
		for (u32 i = 0; i < btf_vlen(copy); i++)
			btf_members(copy)[i].type = choose(excerpt, btf_members(copy)[i].type);
	} else if (btf_is_array(copy)) {
		btf_array(copy)->type = choose(excerpt, btf_array(copy)->type);
		btf_array(copy)->index_type = choose(excerpt, btf_array(copy)->index_type);
	} else if (btf_is_ptr(copy) || btf_is_func_proto(copy)) {
		copy->type = 0;
		for (u32 i = 0; btf_is_func_proto(copy) && i < btf_vlen(copy); i++)
			btf_params(copy)[i].type = 0;
	} else if (btf_is_typedef(copy) || btf_is_mod(copy)) {
		copy->type = choose(excerpt, copy->type);
	}
}

int kernel_types_excerpt(const struct kernel_types *types, const struct btf *own, int file)
{
	SCOPED(excerpt_free) struct excerpt excerpt = { .source = types->all };
	AUTO(btf__free) struct btf *out = btf__new_empty();
	const char *bytes;
	u32 size;

	if (!out)
		return -ENOMEM;
	excerpt.numbers = allocate(btf__type_cnt(types->all), sizeof(u32));
	choose_namesakes(&excerpt, own);
	for (size_t i = 0; i < excerpt.chosen.count; i++) {
		int id = btf__add_type(out, types->all,
				       btf__type_by_id(types->all, excerpt.chosen.items[i]));

		if (id < 0)
			return id;
		choose_parts(&excerpt, (struct btf_type *)btf__type_by_id(out, (u32)id));
	}
	bytes = btf__raw_data(out, &size);
	return bytes ? write_all(file, (struct text){ bytes, size }) : -ENOMEM;
}
