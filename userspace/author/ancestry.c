// SPDX-License-Identifier: Apache-2.0
#include "author/ancestry.h"

#include "bounds.h"

struct process {
	u32 parent;
	struct text program;
};

void ancestry_free(struct ancestry *ancestry)
{
	map_free(&ancestry->processes);
	map_free(&ancestry->pool);
}

static struct text key_of(const u32 *process)
{
	return (struct text){ (const char *)process, sizeof(*process) };
}

void ancestry_add(struct ancestry *ancestry, const struct event *event)
{
	bool started = event->op == OP_EXEC && event->action != ACTION_MAP;
	struct text program = event->actor.exe;
	struct process *process;

	if (event->result || (!started && event->op != OP_FORK && event->op != OP_EXIT))
		return;
	process = map_get(&ancestry->processes, key_of(&event->actor.process), sizeof(*process));
	if (started)
		program = event->interpreter.size ? event->interpreter : event->path;
	if (event->op == OP_EXIT)
		map_remove(&ancestry->processes, process);
	else
		*process =
			(struct process){ event->actor.parent, intern(&ancestry->pool, program) };
}

void ancestry_programs(const struct ancestry *ancestry, const struct actor *actor,
		       struct buffer *out)
{
	const struct process *process = &(struct process){ actor->parent, actor->exe };

	for (int depth = 0; process && depth < ANCESTORS_MAX; depth++) {
		buffer_add_text(out, process->program);
		buffer_add_byte(out, '\0');
		process = map_find(&ancestry->processes, key_of(&process->parent));
	}
}
