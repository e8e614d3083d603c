// SPDX-License-Identifier: Apache-2.0
#include "history/remarks.h"

#include "history/notes.h"

static const struct {
	const char *name;
	const char *word;
} kinds[REMARK_END] = {
	[REMARK_DENIED] = { "denied", "denied" },
	[REMARK_WOULD_DENY] = { "would_deny", "flagged" },
	[REMARK_RAN_OWN] = { "ran_own", "ran" },
	[REMARK_READ_OWN] = { "read_own", "read" },
	[REMARK_SECRET] = { "secret", "secret" },
	[REMARK_CONNECT] = { "connect", "connect" },
	[REMARK_LISTEN] = { "listen", "listen" },
	[REMARK_CHANGE] = { "change", NULL },
	[REMARK_ROUTINE] = { "routine", "folded" },
	[REMARK_SURVIVED] = { "survived", "survived" },
	[REMARK_GAP] = { "gap", "gap" },
	[REMARK_POLICY] = { "policy", "policy" },
};

static struct buffer *new_subject(struct lineage *lineage)
{
	buffer_clear(&lineage->subject);
	return &lineage->subject;
}

static struct text remark_key(struct lineage *lineage, u32 number, const struct remark *remark)
{
	/* Running a file and reading it are one remark, and the exec comes first. */
	const u64 numbers[] = { number, remark->written ? REMARK_RAN_OWN : remark->kind,
				remark->written };

	buffer_clear(&lineage->key);
	buffer_add(&lineage->key, numbers, sizeof(numbers));
	add_key_field(&lineage->key, text_of(remark->word));
	buffer_add_text(&lineage->key, buffer_text(&lineage->subject));
	return buffer_text(&lineage->key);
}

/* Takes its subject from the lineage's. */
static struct remark *add_remark(struct lineage *lineage, u32 number, struct remark wanted)
{
	struct proc *proc = proc_at(lineage, number);
	struct remark *remark =
		map_get(&lineage->remarks, remark_key(lineage, number, &wanted), sizeof(*remark));
	struct text key = map_key(remark);
	size_t size = lineage->subject.size;

	if (remark->count) {
		remark->count += !wanted.written;
		return remark;
	}
	*remark = wanted;
	remark->word = wanted.word ? wanted.word : kinds[wanted.kind].word;
	remark->subject = (struct text){ key.data + key.size - size, size };
	remark->path = intern(&lineage->pool, wanted.path);
	remark->count = 1;
	*(proc->remarks ? &proc->last_remark->next : &proc->remarks) = remark;
	proc->last_remark = remark;
	proc->inputs += wanted.kind == REMARK_READ_OWN;
	proc->acted = true;
	return remark;
}

static void remark_on_target(struct lineage *lineage, const struct event *event, u32 number,
			     enum remark_kind kind)
{
	struct buffer *subject = new_subject(lineage);

	if (kind == REMARK_DENIED || kind == REMARK_WOULD_DENY)
		buffer_printf(subject, "%s ", op_name(event->op));
	add_event_target(subject, event, &lineage->history->places);
	add_remark(lineage, number,
		   (struct remark){ .kind = kind, .path = event->path, .seq = event->seq });
}

struct text routine_group(const struct places *places, const char *path, const char *from)
{
	struct text folder = tool_folder(places, path);

	if (control_file_kind(path) || (from && control_file_kind(from)))
		return text_of("");
	/* Moving a source file into such a folder is as good as deleting it. */
	if (folder.size)
		return !from || path_within(text_of(from), folder) ? folder : text_of("");
	return !from && within_workspace(places, text_of(path)) ? object_suffix(path) : text_of("");
}

static void remark_on_own_file(struct lineage *lineage, u32 number, struct remark remark)
{
	add_safe_path(new_subject(lineage), remark.path, &lineage->history->places);
	add_remark(lineage, number, remark);
}

static bool is_at_or_beneath(const struct lineage *lineage, u32 number, u32 top)
{
	for (int steps = 0; number > top && steps < CHAIN_MAX; steps++)
		number = proc_at(lineage, number)->above;
	return number == top;
}

/* A Makefile or a package.json that the run wrote steers whoever reads it, as a script would. */
static void check_input(struct lineage *lineage, const struct event *event, u32 number)
{
	const struct places *places = &lineage->history->places;
	struct remark remark = { .kind = REMARK_READ_OWN, .path = event->path, .seq = event->seq };
	AUTO_FREE char *path = NULL;

	if (!may_have_effect(event) || (event->flags & EVENT_DIRECTORY) ||
	    proc_at(lineage, number)->inputs >= INPUTS_MAX ||
	    !within_workspace(places, event->path))
		return;
	remark.written = files_written(&lineage->history->files, event->path);
	if (!remark.written ||
	    is_at_or_beneath(lineage, lineage_actor(lineage, remark.written), number))
		return;
	path = copy_bytes(event->path.data, event->path.size);
	if (!routine_group(places, path, NULL).size)
		remark_on_own_file(lineage, number, remark);
}

/* A hello follows a connect, which has been told. */
static bool reaches_out(const struct event *event)
{
	return event->op == OP_CONNECT && !is_for_lookups(event) && event->action != ACTION_HELLO;
}

void remark_on_event(struct lineage *lineage, const struct event *event, u32 number)
{
	struct history *history = lineage->history;
	bool refused = event_refused(event);

	if (event_objected_to(event))
		remark_on_target(lineage, event, number,
				 refused ? REMARK_DENIED : REMARK_WOULD_DENY);
	if (history->read_secret)
		remark_on_target(lineage, event, number, REMARK_SECRET);
	else if (history->own_program.size)
		remark_on_own_file(
			lineage, number,
			(struct remark){
				.kind = REMARK_RAN_OWN,
				.path = history->own_program,
				.seq = event->seq,
				.written = files_written(&history->files, history->own_program) });
	else if (event->op == OP_READ)
		check_input(lineage, event, number);
	else if (reaches_out(event) && !refused)
		remark_on_target(lineage, event, number, REMARK_CONNECT);
	else if (event->op == OP_LISTEN && starts_listening(event))
		remark_on_target(lineage, event, number, REMARK_LISTEN);
	else if (event->op == OP_GAP || (event->op == OP_POLICY && may_have_effect(event)))
		remark_on_target(lineage, event, 0,
				 event->op == OP_GAP ? REMARK_GAP : REMARK_POLICY);
}

bool add_routine_group(struct buffer *out, const struct change *change, const struct places *places)
{
	struct text group = routine_group(places, change->path, change->from);

	/* Removing .git itself is no housekeeping. */
	if (!group.size ||
	    (change->kind != CHANGE_CREATED && text_equal(group, text_of(change->path))))
		return false;
	buffer_add_string(out, group.data[0] == '.' ? "*" : "");
	add_safe_path(out, group, places);
	return true;
}

const char *change_warning(const struct change *change, const struct places *places)
{
	bool inside = within_workspace(places, text_of(change->path));

	return change_control_kind(change) ?: inside ? NULL : "outside the workspace";
}

static struct remark *remark_on_change(struct lineage *lineage, const struct change *change,
				       u32 number)
{
	const struct places *places = &lineage->history->places;
	struct buffer *subject = new_subject(lineage);
	struct remark remark = {
		.kind = REMARK_CHANGE,
		.word = change_word(change),
		.path = text_of(change->path),
		.warning = change_warning(change, places),
		.seq = change->cause,
	};

	if (change->from) {
		add_safe_path(subject, text_of(change->from), places);
		buffer_add_string(subject, " → ");
	}
	add_safe_path(subject, remark.path, places);
	buffer_add_string(subject, change->type == FILE_DIRECTORY ? "/" : "");
	return add_remark(lineage, number, remark);
}

static void remark_on_changes(struct lineage *lineage)
{
	const struct places *places = &lineage->history->places;
	SCOPED(change_list_free) change_list changes = { 0 };
	struct remark *folder = NULL;
	u32 folder_owner = 0;

	list_changes(&lineage->history->files, places->tmpdir, &changes);
	array_for_each(change, &changes) {
		u32 number = lineage_actor(lineage, change->cause);
		bool whole = change->kind == CHANGE_CREATED || change->kind == CHANGE_DELETED;
		struct remark *remark;

		number = proc_at(lineage, number)->compiler ?: number;
		if (add_routine_group(new_subject(lineage), change, places)) {
			add_remark(lineage, number,
				   (struct remark){ .kind = REMARK_ROUTINE, .seq = change->cause });
			continue;
		}
		remark = remark_on_change(lineage, change, number);
		if (folder && number == folder_owner && remark->word == folder->word &&
		    path_within(remark->path, folder->path)) {
			remark->contained = !change_control_kind(change);
			folder->contents++;
		} else if (whole && change->type == FILE_DIRECTORY) {
			folder = remark;
			folder_owner = number;
		}
	}
}

static void remark_on_survivors(struct lineage *lineage, const json_t *survivors)
{
	SCOPED(map_free) struct map pids = { 0 };
	const json_t *survivor;
	size_t i;

	json_array_foreach(survivors, i, survivor) {
		u32 pid = (u32)json_integer_value(json_object_get(survivor, "pid"));

		intern(&pids, (struct text){ (const char *)&pid, sizeof(pid) });
	}
	/* Backwards, since an earlier process may have had the same pid. */
	for (u32 number = (u32)lineage->procs.count - 1; number; number--) {
		const struct proc *proc = proc_at(lineage, number);
		void *found =
			map_find(&pids, (struct text){ (const char *)&proc->pid, sizeof(u32) });

		if (!found)
			continue;
		map_remove(&pids, found);
		buffer_add_string(new_subject(lineage), "the end of the run's command");
		add_remark(lineage, number,
			   (struct remark){ .kind = REMARK_SURVIVED, .seq = proc->seq });
	}
}

void remark_on_outcome(struct lineage *lineage, const json_t *notes)
{
	AUTO(json_decref) json_t *facts = merge_notes(notes);

	remark_on_changes(lineage);
	remark_on_survivors(lineage, fact(facts, "teardown", "survivors"));
}

const char *remark_kind_name(enum remark_kind kind)
{
	return kinds[kind].name;
}

json_t *remark_json(const struct lineage *lineage, const struct remark *remark)
{
	json_t *entry = json_pack("{ss sI sI}", "kind", kinds[remark->kind].name, "seq",
				  (json_int_t)remark->seq, "count", (json_int_t)remark->count);
	u32 writer = lineage_actor(lineage, remark->written);

	set_word(entry, "word", remark->word);
	json_set_text(entry, "subject", remark->subject);
	set_if_any(entry, "path", remark->path);
	set_if_any(entry, "warning", text_of(remark->warning));
	if (writer) {
		set_number(entry, "written_at", remark->written);
		set_number(entry, "written_by", writer);
	}
	if (remark->contents)
		set_number(entry, "contents", remark->contents);
	return entry;
}
