// SPDX-License-Identifier: Apache-2.0
#include "record/digests.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "evidence/digest.h"

/* A sparse file can claim any size, and the receipt should not wait for it. */
#define DIGEST_BYTES_MAX (4LL << 30)

/* Returns 0 or an errno. The path had no link in it when it was recorded, so none is followed. */
static int digest_file(const struct session *session, const char *path, u8 digest[SHA256_BYTES])
{
	SCOPED(rights_restore) struct rights own = rights_borrow(&session->user);
	AUTO_FREE char *real = protect_real_path(session->plan.id, path);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_NO_SYMLINKS |
					   (session->root < 0 ? 0 : RESOLVE_IN_ROOT) };
	AUTO_FD int place = (int)syscall(SYS_openat2, session->root < 0 ? AT_FDCWD : session->root,
					 real ? real : path, &how, sizeof(how));
	AUTO_FREE char *link = NULL;
	AUTO_FD int file = -1;
	struct stat status;

	if (place < 0 || fstat(place, &status))
		return errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
	if (status.st_size > DIGEST_BYTES_MAX)
		return EFBIG;
	link = format_string("/proc/self/fd/%d", place);
	file = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return file < 0 ? errno : -sha256_of_file(file, digest);
}

int write_digest(const struct session *session, const char *path, int failure, struct error *error)
{
	struct event event = { .op = OP_DIGEST, .path = text_of(path) };
	SCOPED(buffer_free) struct buffer redacted = { 0 };
	u8 digest[SHA256_BYTES];

	event.result = failure ? failure : digest_file(session, path, digest);
	event.time = session_now(session);
	event.actor.uid = session->user.uid;
	if (!event.result)
		event.sha256 = (struct text){ (char *)digest, sizeof(digest) };
	if (session->redactor && redact_name(session->redactor, event.path, &redacted)) {
		event.path = buffer_text(&redacted);
		event.flags = EVENT_REDACTED;
	}
	writer_append(session->writer, &event);
	return writer_full(session->writer) ? writer_seal(session->writer, session->position, error)
					    : 0;
}
