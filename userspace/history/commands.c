// SPDX-License-Identifier: Apache-2.0
#include "history/commands.h"

#include <errno.h>
#include <signal.h>

#include "history/paths.h"

struct process {
	u32 command;	      /* what it is running, which a fork inherits */
	struct tally *failed; /* its last exec, if that failed: perhaps one step of a PATH search */
};

void commands_free(struct commands *commands)
{
	array_free(&commands->list);
	map_free(&commands->processes);
	tallies_free(&commands->not_started);
	map_free(&commands->pool);
	buffer_free(&commands->key);
}

static struct text process_key(const u32 *id)
{
	return (struct text){ (const char *)id, sizeof(*id) };
}

/* The first process, adopted ones and those whose fork was lost turn up unannounced. */
static struct process *process_of(struct commands *commands, const struct actor *actor)
{
	struct process *process = map_find(&commands->processes, process_key(&actor->process));
	const struct process *parent;

	if (process)
		return process;
	parent = map_find(&commands->processes, process_key(&actor->parent));
	process = map_get(&commands->processes, process_key(&actor->process), sizeof(*process));
	process->command = parent ? parent->command : 0;
	return process;
}

/* The command of that number, if it was this process that executed it. */
static struct execution *own_command(struct commands *commands, u32 number, u32 process)
{
	struct execution *command = number ? &commands->list.items[number - 1] : NULL;

	return command && command->process == process && !command->ended ? command : NULL;
}

static struct text name_sought(const struct event *event)
{
	return base_name(event->typed.size ? event->typed : event->path);
}

/*
 * Withdraws the process's last failure if this exec carries the same search on, or hands a script
 * without #! to the shell. Returns false if that failure says more than this one does.
 */
static bool continue_search(struct process *process, const struct event *event)
{
	struct tally *failed = process->failed;

	if (failed && (failed->first.result == ENOEXEC ||
		       text_equal(name_sought(&failed->first), name_sought(event)))) {
		if (event->result == ENOENT && failed->first.result != ENOENT)
			return false;
		failed->count--;
	}
	process->failed = NULL;
	return true;
}

static void add_failure(struct commands *commands, struct process *process,
			const struct event *event)
{
	buffer_clear(&commands->key);
	buffer_add(&commands->key, &event->result, sizeof(event->result));
	buffer_add_text(&commands->key, name_sought(event));
	process->failed = tally_add(&commands->not_started, buffer_text(&commands->key), event,
				    &commands->pool);
}

static void add_command(struct commands *commands, struct process *process,
			const struct event *event)
{
	struct execution *before = own_command(commands, process->command, event->actor.process);

	if (before && !event->result)
		before->replaced = true;
	array_push(&commands->list,
		   (struct execution){
			   .argv = intern(&commands->pool, event->argv),
			   .path = intern(&commands->pool, event->path),
			   .cwd = intern(&commands->pool, event->cwd),
			   .interpreter = intern(&commands->pool, event->interpreter),
			   .seq = event->seq,
			   .pid = event->actor.pid,
			   .process = event->actor.process,
			   .flags = event->flags,
			   .caller = process->command,
			   .unsure = event->result != 0,
		   });
	process->command = (u32)commands->list.count;
}

static void add_exec(struct commands *commands, const struct event *event)
{
	struct process *process = process_of(commands, &event->actor);

	if (!continue_search(process, event))
		return;
	if (may_have_effect(event))
		add_command(commands, process, event);
	else if (!event_refused(event))
		add_failure(commands, process, event);
}

static void add_exit(struct commands *commands, const struct event *event)
{
	struct process *process = process_of(commands, &event->actor);
	struct execution *command = own_command(commands, process->command, event->actor.process);

	for (; command; command = own_command(commands, command->caller, event->actor.process)) {
		command->ended = true;
		command->exit_code = event->exit_code;
		command->signal = event->signal;
	}
	map_remove(&commands->processes, process);
}

/* A process that is caught as it comes to match is announced without its arguments. */
static bool is_command(const struct event *exec)
{
	return exec->action != ACTION_MAP && (exec->action != ACTION_ADOPT || exec->argv.size);
}

void commands_add(struct commands *commands, const struct event *event)
{
	if (event->op == OP_FORK && !event->result)
		process_of(commands, &event->actor);
	else if (event->op == OP_EXEC && is_command(event))
		add_exec(commands, event);
	else if (event->op == OP_EXIT)
		add_exit(commands, event);
}

const char *execution_doubt(const struct execution *command)
{
	if (command->replaced)
		return NULL;
	if (command->unsure)
		return "start unknown";
	if (!command->ended)
		return "end unknown";
	/* A crash or a closed pipe is a result. These come from someone who stopped waiting. */
	switch (command->signal) {
	case SIGHUP:
	case SIGINT:
	case SIGQUIT:
	case SIGKILL:
	case SIGALRM:
	case SIGTERM:
	case SIGXCPU:
		return "cut off";
	default:
		return NULL;
	}
}
