// SPDX-License-Identifier: Apache-2.0
#include "record/tracker.h"

#include "base/scope.h"
#include "bounds.h"

/* The kernel has no more than these, so the oldest of any more is one whose end was lost. */
#define THREADS_KEPT TASKS_MAX
#define PROCESSES_KEPT TASKS_MAX
#define OPEN_FILES_KEPT OPEN_FILES_MAX

struct process_state {
	u32 id;
	u32 image;
	UT_hash_handle hh;
	size_t size;
	char program[];
};

struct open_state {
	u64 call;
	u64 seq;
	u32 flags;
	UT_hash_handle hh;
	size_t path_size, size;
	char text[]; /* the path, then the program */
};

static void free_thread(struct thread_state *thread)
{
	if (!thread)
		return;
	array_free(&thread->awaiting);
	parts_free(&thread->parts);
	free(thread);
}

static void drop_thread(struct tracker *tracker, struct thread_state *thread)
{
	HASH_DEL(tracker->threads, thread);
	tracker->last_thread = NULL;
	free_thread(tracker->spare_thread);
	tracker->spare_thread = thread;
}

static struct thread_state *new_thread(struct tracker *tracker, u32 id)
{
	struct thread_state *thread = MOVE(tracker->spare_thread) ?: allocate(1, sizeof(*thread));

	thread->id = id;
	thread->call = 0;
	thread->awaiting.count = 0;
	thread->parts.present = 0;
	return thread;
}

static bool is_waiting(const struct thread_state *thread)
{
	return thread->awaiting.count || thread->parts.present;
}

struct thread_state *tracker_thread(struct tracker *tracker, u64 call)
{
	struct thread_state *thread = tracker->last_thread;
	u32 id = (u32)(call >> 32);

	if (!thread || thread->id != id)
		HASH_FIND(hh, tracker->threads, &id, sizeof(id), thread);
	if (!thread) {
		if (HASH_COUNT(tracker->threads) >= THREADS_KEPT)
			drop_thread(tracker, tracker->threads);
		thread = new_thread(tracker, id);
		HASH_ADD(hh, tracker->threads, id, sizeof(id), thread);
	}
	thread->recent = true;
	tracker->last_thread = thread;
	return thread;
}

void tracker_thread_ended(struct tracker *tracker, struct thread_state *thread)
{
	if (!is_waiting(thread))
		drop_thread(tracker, thread);
}

void tracker_sweep(struct tracker *tracker)
{
	struct thread_state *thread, *next;

	HASH_ITER(hh, tracker->threads, thread, next) {
		if (thread->recent || is_waiting(thread))
			thread->recent = false;
		else
			drop_thread(tracker, thread);
	}
}

static struct process_state *find_process(struct tracker *tracker, u32 id)
{
	if (!tracker->last_process || tracker->last_process->id != id)
		HASH_FIND(hh, tracker->processes, &id, sizeof(id), tracker->last_process);
	return tracker->last_process;
}

static void drop_process(struct tracker *tracker, struct process_state *process)
{
	if (!process)
		return;
	HASH_DEL(tracker->processes, process);
	tracker->last_process = NULL;
	free(process);
}

struct text tracker_program(struct tracker *tracker, u32 id, u32 image)
{
	struct process_state *process = find_process(tracker, id);

	if (process && process->image == ANY_IMAGE)
		process->image = image;
	if (!process || process->image != image)
		return text_of("");
	return (struct text){ process->program, process->size };
}

static void set_program(struct tracker *tracker, u32 id, u32 image, struct text program)
{
	struct process_state *process = allocate(1, sizeof(*process) + program.size);

	*process = (struct process_state){ .id = id, .image = image, .size = program.size };
	if (program.size)
		memcpy(process->program, program.data, program.size);
	drop_process(tracker, find_process(tracker, id));
	if (HASH_COUNT(tracker->processes) >= PROCESSES_KEPT)
		drop_process(tracker, tracker->processes);
	HASH_ADD(hh, tracker->processes, id, sizeof(id), process);
}

void tracker_follow(struct tracker *tracker, const struct event *event, u32 image)
{
	u32 id = event->actor.process;

	if (event->op == OP_FORK || event->action == ACTION_ADOPT)
		set_program(tracker, id, image, event->actor.exe);
	else if (event->op == OP_EXIT)
		drop_process(tracker, find_process(tracker, id));
	else if (event->op == OP_EXEC && !event->result && event->action == ACTION_NONE)
		set_program(tracker, id, image == ANY_IMAGE ? image : image + 1,
			    event->interpreter.size ? event->interpreter : event->path);
}

void tracker_forget_programs(struct tracker *tracker)
{
	while (tracker->processes)
		drop_process(tracker, tracker->processes);
}

static void drop_open(struct tracker *tracker, struct open_state *file)
{
	HASH_DEL(tracker->open_files, file);
	free(file);
}

void tracker_opened(struct tracker *tracker, u64 call, const struct event *write, u64 seq)
{
	struct text path = write->path, program = write->actor.exe;
	struct open_state *file = allocate(1, sizeof(*file) + path.size + program.size);

	file->call = call;
	file->seq = seq;
	file->flags = write->flags & (EVENT_PRIVATE | EVENT_PATH_CUT | EVENT_REDACTED);
	file->path_size = path.size;
	file->size = path.size + program.size;
	memcpy(file->text, path.data, path.size);
	memcpy(file->text + path.size, program.data, program.size);
	if (HASH_COUNT(tracker->open_files) >= OPEN_FILES_KEPT)
		drop_open(tracker, tracker->open_files);
	HASH_ADD(hh, tracker->open_files, call, sizeof(call), file);
}

bool tracker_closed(struct tracker *tracker, u64 call, struct event *close, struct buffer *space)
{
	struct open_state *file;

	HASH_FIND(hh, tracker->open_files, &call, sizeof(call), file);
	if (!file)
		return false;
	buffer_clear(space);
	buffer_add(space, file->text, file->size);
	close->flags |= file->flags;
	close->path = (struct text){ space->data, file->path_size };
	close->actor.exe =
		(struct text){ space->data + file->path_size, file->size - file->path_size };
	drop_open(tracker, file);
	return true;
}

static void list_thread_ends(const struct thread_state *thread, loose_ends *ends)
{
	const struct parts *parts = &thread->parts;

	array_for_each(seq, &thread->awaiting)
		array_push(ends, (struct loose_end){ LOOSE_RESULT, thread->call, .seq = *seq });
	for (int part = 0; part < PART_END; part++)
		if (parts->present >> part & 1)
			array_push(ends,
				   (struct loose_end){ LOOSE_PART, parts->call, .part = (u8)part,
						       buffer_text(&parts->text[part]) });
}

void tracker_list_ends(const struct tracker *tracker, loose_ends *ends)
{
	for (const struct thread_state *thread = tracker->threads; thread; thread = thread->hh.next)
		list_thread_ends(thread, ends);
	for (const struct open_state *file = tracker->open_files; file; file = file->hh.next)
		array_push(ends, (struct loose_end){ LOOSE_FILE, file->call, .seq = file->seq });
}

void tracker_free(struct tracker *tracker)
{
	while (tracker->threads)
		drop_thread(tracker, tracker->threads);
	free_thread(MOVE(tracker->spare_thread));
	while (tracker->open_files)
		drop_open(tracker, tracker->open_files);
	tracker_forget_programs(tracker);
}
