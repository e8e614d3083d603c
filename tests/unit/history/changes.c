// SPDX-License-Identifier: Apache-2.0
#include "history/changes.h"
#include "history/play.h"

#define MAKE(name) ON(CREATE, name), ON(WRITE, name), ON(CLOSE, name, .flags = EVENT_MODIFIED)
#define EDIT(name) ON(WRITE, name), ON(CLOSE, name, .flags = EVENT_MODIFIED)
#define MV(from, target, ...) ON(RENAME, from, .to = T(target), __VA_ARGS__)
#define DIRECTORY .flags = EVENT_DIRECTORY
#define OVER .flags = EVENT_REPLACED
#define UNKNOWN .verdict = VERDICT_ALLOW, .result = RESULT_UNKNOWN
#define SHA ".sha256 of thirty-two bytes....."

struct change_case {
	const char *name;
	const struct event *events;
	const char *expected;
};

static const struct change_case cases[] = {
	{ "create", EVENTS(MAKE("/a")), "created /a;" },
	{ "edit", EVENTS(EDIT("/a")), "modified /a;" },
	{ "O_TRUNC", EVENTS(ON(WRITE, "/a", .flags = EVENT_TRUNCATED)), "modified /a;" },
	{ "truncate", EVENTS(ON(WRITE, "/a", .action = ACTION_TRUNCATE)), "modified /a;" },
	{ "open only", EVENTS(ON(WRITE, "/a"), ON(CLOSE, "/a")), "maybe_modified /a;" },
	{ "edit, then open only", EVENTS(EDIT("/a"), ON(WRITE, "/a")), "modified /a;" },
	{ "temp file", EVENTS(MAKE("/t"), ON(DELETE, "/t")), "" },
	{ "temp over target", EVENTS(MAKE("/t"), MV("/t", "/a", OVER)), "modified /a;" },
	{ "temp to new name", EVENTS(MAKE("/t"), MV("/t", "/a")), "created /a;" },
	{ "delete, create", EVENTS(ON(DELETE, "/a"), MAKE("/a")), "modified /a;" },
	{ "edit, delete", EVENTS(EDIT("/a"), ON(DELETE, "/a")), "deleted /a;" },
	{ "rename twice", EVENTS(MV("/a", "/b"), MV("/b", "/c")), "renamed /c from /a;" },
	{ "rename back", EVENTS(MV("/a", "/b"), MV("/b", "/a")), "" },
	{ "rename, delete", EVENTS(MV("/a", "/b"), ON(DELETE, "/b")), "deleted /a;" },
	{ "rename over", EVENTS(MV("/a", "/b", OVER)), "renamed /b from /a replaced;" },
	{ "editor's backup", EVENTS(MV("/a", "/a~"), MAKE("/a"), ON(DELETE, "/a~")),
	  "modified /a;" },
	{ "exchange", EVENTS(MV("/a", "/b", .action = ACTION_EXCHANGE)),
	  "renamed /a from /b replaced;renamed /b from /a replaced;" },
	{ "close follows a rename",
	  EVENTS(ON(WRITE, "/d/a"), MV("/d/a", "/d/b"), MV("/d", "/e", DIRECTORY),
		 ON(CLOSE, "/d/a", .flags = EVENT_MODIFIED)),
	  "renamed /e/ from /d;renamed /e/b from /d/a modified;" },
	{ "a close that could be of two files",
	  EVENTS(ON(WRITE, "/a"), MV("/a", "/old"), MAKE("/a")),
	  "modified /a;renamed /old from /a maybe;" },
	{ "close of an inherited file", EVENTS(ON(CLOSE, "/a", .flags = EVENT_MODIFIED)),
	  "modified /a;" },
	{ "folder carries its changes",
	  EVENTS(EDIT("/d/x/a"), MAKE("/d/n"), ON(DELETE, "/d/gone"), MV("/d", "/e", DIRECTORY)),
	  "deleted /d/gone;renamed /e/ from /d;created /e/n;modified /e/x/a;" },
	{ "delete under a renamed folder", EVENTS(MV("/d", "/e", DIRECTORY), ON(DELETE, "/e/a")),
	  "deleted /d/a;renamed /e/ from /d;" },
	{ "mkdir, mv, rmdir",
	  EVENTS(ON(CREATE, "/a", DIRECTORY), ON(CREATE, "/a/x", DIRECTORY),
		 ON(CREATE, "/b", DIRECTORY), MV("/a/x", "/b/x", DIRECTORY),
		 ON(DELETE, "/a", DIRECTORY)),
	  "created /b/;created /b/x/;" },
	{ "folder made again",
	  EVENTS(ON(DELETE, "/d/a"), ON(DELETE, "/d/b"), ON(DELETE, "/d", DIRECTORY),
		 ON(CREATE, "/d", DIRECTORY), MAKE("/d/a")),
	  "modified /d/a;deleted /d/b;" },
	{ "chmod", EVENTS(ON(METADATA, "/a", .action = ACTION_CHMOD)), "modified /a metadata;" },
	{ "chmod and edit", EVENTS(ON(METADATA, "/a"), EDIT("/a")), "modified /a;" },
	{ "touch", EVENTS(ON(WRITE, "/a"), ON(METADATA, "/a"), ON(CLOSE, "/a")), "modified /a;" },
	{ "link and unlink", EVENTS(MAKE("/t"), ON(LINK, "/t", .to = T("/o")), ON(DELETE, "/t")),
	  "created /o;" },
	{ "write through a hard link",
	  EVENTS(ON(LINK, "/a", .to = T("/t")), EDIT("/t"), ON(DELETE, "/t")), "modified /a;" },
	{ "O_TMPFILE",
	  EVENTS(ON(WRITE, "/d/#7", .action = ACTION_TMPFILE), ON(METADATA, "/d/#7"),
		 ON(CLOSE, "/d/#7", .flags = EVENT_MODIFIED)),
	  "" },
	{ "O_TMPFILE given a name",
	  EVENTS(ON(WRITE, "/d/#7", .action = ACTION_TMPFILE), ON(LINK, "/d/#7", .to = T("/d/a")),
		 ON(CLOSE, "/d/#7", .flags = EVENT_MODIFIED)),
	  "created /d/a;" },
	{ "ftruncate after unlink",
	  EVENTS(ON(CREATE, "/t"), ON(WRITE, "/t"), ON(DELETE, "/t"),
		 ON(WRITE, "/t", .action = ACTION_TRUNCATE), ON(METADATA, "/t"),
		 ON(CLOSE, "/t", .flags = EVENT_MODIFIED)),
	  "" },
	{ "fchmod does not hide a delete", EVENTS(ON(DELETE, "/a"), ON(METADATA, "/a")),
	  "deleted /a;" },
	{ "devices and private files",
	  EVENTS(ON(WRITE, "/dev/null", .flags = EVENT_SPECIAL | EVENT_TRUNCATED),
		 ON(CREATE, "/x", .flags = EVENT_PRIVATE), ON(WRITE, "memfd:x"),
		 ON(DELETE, "/socket", .flags = EVENT_SPECIAL)),
	  "" },
	{ "a pipe renamed over a file",
	  EVENTS(MV("/p", "/a", .flags = EVENT_SPECIAL | EVENT_REPLACED)), "deleted /a;" },
	{ "failures",
	  EVENTS(ON(DELETE, "/a", .verdict = VERDICT_DENY, .result = EACCES),
		 ON(CREATE, "/b", .verdict = VERDICT_ALLOW, .result = ENOSPC),
		 ON(DELETE, "/c", .verdict = VERDICT_DENY, .result = RESULT_UNKNOWN)),
	  "" },
	{ "would_deny takes effect", EVENTS(ON(DELETE, "/a", .verdict = VERDICT_WOULD_DENY)),
	  "deleted /a;" },
	{ "unknown results",
	  EVENTS(ON(CREATE, "/a", UNKNOWN), ON(DELETE, "/b", UNKNOWN), MV("/c", "/d", UNKNOWN),
		 ON(METADATA, "/e", UNKNOWN), ON(WRITE, "/f", UNKNOWN, .flags = EVENT_TRUNCATED)),
	  "maybe_modified /a;maybe_modified /b;maybe_modified /c;maybe_modified /d;"
	  "maybe_modified /e;maybe_modified /f;" },
	{ "in the temp folder", EVENTS(MAKE("/tmp/run/a"), ON(DELETE, "/tmp/run/b")), "" },
	{ "beside the temp folder", EVENTS(MAKE("/tmp/run2")), "created /tmp/run2;" },
	{ "out of the temp folder", EVENTS(MAKE("/tmp/run/a"), MV("/tmp/run/a", "/a")),
	  "created /a;" },
	{ "into the temp folder", EVENTS(MV("/a", "/tmp/run/a")), "deleted /a;" },
	{ "renames that no kernel allows",
	  EVENTS(MV("/a", "/a//b/c"), MV("/a/b", "/a", OVER), MV("/", "/x"), MV("/a", "/"),
		 ON(DELETE, "/"), ON(CREATE, "/")),
	  "" },
};

static void describe(struct buffer *out, const struct change *change)
{
	buffer_printf(out, "%s %s%s", change_name(change->kind), change->path,
		      change->type == FILE_DIRECTORY ? "/" : "");
	if (change->from)
		buffer_printf(out, " from %s", change->from);
	buffer_printf(out, "%s%s%s%s;", change->replaced ? " replaced" : "",
		      change->content == CONTENT_CHANGED ? " modified" : "",
		      change->content == CONTENT_MAYBE ? " maybe" : "",
		      change->metadata_only ? " metadata" : "");
}

Test(changes, net_effect)
{
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(history_free) struct history *history = play(cases[i].events);
		SCOPED(change_list_free) change_list changes = { 0 };
		SCOPED(buffer_free) struct buffer got = { 0 };

		buffer_add_string(&got, "");
		list_changes(&history->files, history->places.tmpdir, &changes);
		array_for_each(change, &changes)
			describe(&got, change);
		cr_expect_str_eq(got.data, cases[i].expected, "%s: got %s", cases[i].name,
				 got.data);
	}
}

Test(changes, only_files_that_remain_need_a_digest)
{
	AUTO(history_free)
	struct history *history =
		play(EVENTS(MAKE("/a"), MV("/b", "/c"), ON(WRITE, "/d"), ON(DELETE, "/e"),
			    MAKE("/tmp/run/f"), ON(CREATE, "/g", DIRECTORY),
			    ON(CREATE, "/l", .action = ACTION_SYMLINK, .to = T("a"))));
	SCOPED(buffer_free) struct buffer list = { 0 };

	history_changed_files(history, &list);
	cr_assert(text_equal(buffer_text(&list), (struct text)T("/a\0/c\0/d\0")));
}

Test(changes, a_digest_counts_only_after_the_last_change)
{
	expect_effects(
		EVENTS(ON(DIGEST, "/a", .sha256 = T(SHA)), EDIT("/a"), EDIT("/b"), EDIT("/c"),
		       ON(DIGEST, "/b", .sha256 = T(SHA)), ON(DIGEST, "/c", .result = EACCES)),
		"changed",
		"[{'path': '/a', 'sha256': null}, {'path': '/b', 'change': 'modified', "
		"'sha256': '2e736861323536206f66207468697274792d74776f2062797465732e2e2e2e2e'},"
		"{'path': '/c', 'sha256': null, 'digest_error': 'EACCES'}]");
}

Test(changes, names_that_are_not_text_are_kept_exactly)
{
	expect_effects(EVENTS(MAKE("/\xff")), "changed",
		       "[{'path': '/\\ufffd', 'path_base64': 'L/8='}]");
}

Test(changes, a_change_without_a_whole_name_is_counted)
{
	const struct event *events =
		EVENTS(ON(CREATE, "/cut", .flags = EVENT_PATH_CUT), ON(DELETE, ""), MV("/a", ""));

	expect_effects(events, "changed", "[]");
	expect_effects(events, "unnamed_changes", "3");
}

Test(changes, temp_files_leave_nothing_in_memory)
{
	AUTO(history_free) struct history *history = play_start();

	for (int i = 0; i < 1000; i++) {
		AUTO_FREE char *path = format_string("/ws/t%d", i);
		static const enum op life[] = { OP_CREATE, OP_WRITE, OP_DELETE, OP_CLOSE, OP_READ };

		for (size_t step = 0; step < COUNT_OF(life); step++)
			play_event(history,
				   (struct event){ .op = life[step], .path = text_of(path) });
	}
	cr_expect_eq(map_count(&history->files.tree.names[NOW]), 1);
	cr_expect_eq(map_count(&history->files.open.opens), 0);
	cr_expect_eq(map_count(&history->files.open.nameless), 0);
}

Test(changes, folders_nested_by_renames_far_past_the_longest_path)
{
	enum {
		DEPTH = 100000
	};
	AUTO(history_free) struct history *history = play(EVENTS(ON(WRITE, "/a/f")));
	SCOPED(change_list_free) change_list changes = { 0 };

	for (int i = 0; i < DEPTH; i++) {
		play_event(history, (struct event)MV("/a", "/b/a", DIRECTORY));
		play_event(history, (struct event)MV("/b", "/a", DIRECTORY));
		play_event(history, (struct event)ON(CREATE, "/b", DIRECTORY));
	}
	cr_expect_gt(map_count(&history->files.tree.names[NOW]), DEPTH);
	play_event(history, (struct event)ON(DELETE, "/a", DIRECTORY));
	list_changes(&history->files, history->places.tmpdir, &changes);
	cr_assert_eq(changes.count, 2);
	cr_expect_str_eq(changes.items[1].path, "/a/f");
	cr_expect_eq(changes.items[1].kind, CHANGE_DELETED);
}

Test(changes, a_path_moved_past_the_limit_is_marked_as_cut)
{
	AUTO(history_free) struct history *history = play_start();
	SCOPED(change_list_free) change_list changes = { 0 };
	SCOPED(buffer_free) struct buffer deep = { 0 };

	for (int i = 0; i < 2000; i++)
		buffer_add_string(&deep, "/d");
	play_event(history, (struct event){ .op = OP_CREATE, .path = buffer_text(&deep) });
	list_changes(&history->files, history->places.tmpdir, &changes);
	cr_assert_eq(changes.count, 1);
	cr_expect_str_eq(changes.items[0].path, deep.data);
	change_list_free(&changes);

	deep.data[1] = 'e';
	play_event(history,
		   (struct event){ .op = OP_RENAME, .path = T("/d"), .to = buffer_text(&deep) });
	list_changes(&history->files, history->places.tmpdir, &changes);
	cr_assert_eq(changes.count, 2);
	cr_expect(!changes.items[0].cut && changes.items[1].cut);
	cr_expect_eq(strlen(changes.items[1].path), 4095);
}
