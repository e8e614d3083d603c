// SPDX-License-Identifier: Apache-2.0
#include "daemon/standing.h"

#include <errno.h>
#include <sys/stat.h>

#include "history/notes.h"

#define RULES_DIR RUNTIME_DIR "/rules"

void standing_free(struct standing *standing)
{
	if (!standing)
		return;
	backend_free(standing->slot);
	plan_free(&standing->plan);
	user_free(&standing->user);
	free(standing->identity);
	json_decref(standing->editions[0]);
	json_decref(standing->editions[1]);
	table_free(&standing->table);
	free(standing);
}

bool standing_has_table(const struct standing *standing, u32 table)
{
	if (standing->plan.ambient)
		return !TABLE_GENERATION_OF(table);
	return TABLE_INDEX_OF(table) / TABLES_PER_RUN == RUN_SLOT(standing->handle);
}

const json_t *standing_edition(const struct standing *standing, u32 table)
{
	return standing->editions[TABLE_GENERATION_OF(table) % 2];
}

const char *edition_says(const json_t *edition, const char *key)
{
	return json_string_value(fact(json_object_get(edition, "note"), "policy", key));
}

static char *file_of(u32 handle)
{
	return format_string(RULES_DIR "/%u", handle);
}

int standing_save(const struct standing *standing, struct error *error)
{
	AUTO(json_decref)
	json_t *facts = json_pack(
		"{s:o, s:o, s:b, s:[O?, O?]}", "plan", plan_to_json(&standing->plan), "identity",
		json_pack_string(standing->identity), "by_cgroup", standing->by_cgroup, "editions",
		standing->editions[0], standing->editions[1]);
	AUTO_FREE char *path = file_of(standing->handle);

	mkdir(RULES_DIR, 0700);
	if (json_dump_file(facts, RULES_DIR "/next", JSON_COMPACT) ||
	    rename(RULES_DIR "/next", path))
		return fail_system(error, errno, "cannot write %s", path);
	return 0;
}

struct standing *standing_restore(const struct backend *home, u32 slot)
{
	volatile struct run *run = backend_guest(home, slot);
	AUTO_FREE char *path =
		run && run->id[0] && !run->standing ? file_of(run->last_handle) : NULL;
	AUTO(json_decref) json_t *facts = path ? json_load_file(path, 0, NULL) : NULL;
	AUTO(standing_free) struct standing *standing = allocate(1, sizeof(*standing));
	struct error ignored;

	if (!path || plan_from_json(json_object_get(facts, "plan"), &standing->plan,
				    &standing->user, &ignored))
		return NULL;
	standing->slot = backend_sharing(home, slot);
	standing->handle = run->last_handle;
	standing->identity = json_unpack_string(facts, "identity");
	standing->by_cgroup = json_flag(facts, "by_cgroup");
	for (size_t i = 0; i < COUNT_OF(standing->editions); i++)
		standing->editions[i] =
			json_incref(json_array_get(json_object_get(facts, "editions"), i));
	return MOVE(standing);
}

void standing_forget(const struct standing *standing)
{
	AUTO_FREE char *path = file_of(standing->handle);

	unlink(path);
	rmdir(RULES_DIR);
}
