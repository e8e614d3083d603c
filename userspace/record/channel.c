// SPDX-License-Identifier: Apache-2.0
#include "record/channel.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "host/places.h"
#include "policy/document_open.h"

/* Twice the most that a command line and an environment can take, since they go as hex. */
#define MESSAGE_BYTES_MAX (8 << 20)
#define PATIENCE_SECONDS 30

union descriptor_room {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static struct sockaddr_un address_of(const char *id)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), CONTROL_DIR "/%s", id);
	return address;
}

int channel_listen(const char *id, struct error *error)
{
	struct sockaddr_un address = address_of(id);
	AUTO_FD int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (!mkdir(CONTROL_DIR, 0755))
		chmod(CONTROL_DIR, 0755);
	unlink(address.sun_path);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(address.sun_path, 0666) || listen(listener, SOMAXCONN))
		return fail_system(error, errno, "cannot listen at %s", address.sun_path);
	return move_fd(&listener);
}

void channel_unlink(const char *id)
{
	unlink(address_of(id).sun_path);
}

int channel_peer(int channel, struct ucred *peer)
{
	socklen_t size = sizeof(*peer);

	return getsockopt(channel, SOL_SOCKET, SO_PEERCRED, peer, &size) ? -errno : 0;
}

int channel_connect(const char *id)
{
	struct sockaddr_un address = address_of(id);
	AUTO_FD int channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct ucred peer;

	if (strchr(id, '/'))
		return -ENOENT;
	if (channel < 0 || connect(channel, (struct sockaddr *)&address, sizeof(address)) ||
	    channel_peer(channel, &peer))
		return -errno;
	return peer.uid == 0 ? move_fd(&channel) : -EPERM;
}

int channel_accept(int listener, struct ucred *peer)
{
	struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	AUTO_FD int channel = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (channel < 0 || channel_peer(channel, peer))
		return -1;
	setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	return move_fd(&channel);
}

int channel_send(int channel, json_t *message, int fd)
{
	AUTO_FREE char *text = json_dumps(message, JSON_COMPACT);
	u32 size = text ? (u32)strlen(text) : 0;
	union descriptor_room room = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec parts[] = { { &size, sizeof(size) }, { text, size } };
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };

	json_decref(message);
	if (fd >= 0) {
		memcpy(CMSG_DATA(&room.header), &fd, sizeof(fd));
		header.msg_control = &room;
		header.msg_controllen = sizeof(room);
	}
	return sendmsg(channel, &header, MSG_NOSIGNAL) == (ssize_t)(sizeof(size) + size) ? 0
											 : -EPIPE;
}

json_t *channel_receive(int channel, int *fd)
{
	union descriptor_room room = { 0 };
	u32 size = 0;
	struct iovec part = { &size, sizeof(size) };
	/* No padding: that would leave room for a second descriptor. */
	struct msghdr header = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(channel, &header, MSG_WAITALL | MSG_CMSG_CLOEXEC));
	AUTO_FREE char *text = NULL;
	AUTO_FD int received = -1;

	if (got > 0 && room.header.cmsg_type == SCM_RIGHTS &&
	    room.header.cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(&received, CMSG_DATA(&room.header), sizeof(received));
	if (got != sizeof(size) || !size || size > MESSAGE_BYTES_MAX)
		return NULL;
	text = allocate(size, 1);
	if (TEMP_FAILURE_RETRY(recv(channel, text, size, MSG_WAITALL)) != size)
		return NULL;
	if (fd)
		*fd = move_fd(&received);
	return json_loadb(text, size, 0, NULL);
}

static void pass_credentials(int channel, int on)
{
	setsockopt(channel, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
}

bool channel_challenge(int channel, const struct ucred *peer)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} room = { 0 };
	json_int_t challenge = 0, echo = 0;
	struct iovec part = { &echo, sizeof(echo) };
	struct msghdr header = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = sizeof(room) };
	struct ucred sender;
	bool echoed;

	pass_credentials(channel, true);
	echoed = getrandom(&challenge, sizeof(challenge), 0) == sizeof(challenge) &&
		 !channel_send(channel, json_pack("{s:I}", "echo", challenge), -1) &&
		 TEMP_FAILURE_RETRY(recvmsg(channel, &header, MSG_CMSG_CLOEXEC)) == sizeof(echo);
	pass_credentials(channel, false);
	memcpy(&sender, CMSG_DATA(&room.header), sizeof(sender));
	return echoed && echo == challenge && room.header.cmsg_type == SCM_CREDENTIALS &&
	       sender.pid == peer->pid;
}

int channel_open_file(int channel, const char *path, bool as_caller, char **real)
{
	AUTO(json_decref) json_t *answer = NULL;
	AUTO_FD int fd = -1;
	struct stat status;

	if (!channel_send(
		    channel,
		    json_pack("{s:o, s:b}", "open", json_pack_string(path), "as_caller", as_caller),
		    -1))
		answer = channel_receive(channel, &fd);
	if (fd < 0)
		return negative((int)json_number(answer, "errno"));
	/* The kernel's own files, which have no size, can show root more than their opener. */
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return -EINVAL;
	*real = path_of_descriptor(fd);
	return move_fd(&fd);
}

void channel_notice(int channel, const char *text)
{
	channel_send(channel, json_pack("{s:o}", "notice", json_pack_string(text)), -1);
}

void channel_refuse(int channel, const struct error *error)
{
	channel_send(channel, json_pack("{s:o}", "refusal", json_pack_string(error->text)), -1);
}

static void send_file(int channel, const char *path, bool as_caller)
{
	AUTO_FD int fd =
		as_caller ? open_as_caller(path, false, NULL) : document_open(path, false, NULL);

	channel_send(channel, json_pack("{s:i}", "errno", fd < 0 ? -fd : 0), fd);
}

int channel_await(int channel, notice_function *notice, json_t **answer, struct error *error)
{
	for (;;) {
		AUTO(json_decref) json_t *message = channel_receive(channel, NULL);
		AUTO_FREE char *path = json_unpack_string(message, "open");
		AUTO_FREE char *text = json_unpack_string(message, "notice");
		AUTO_FREE char *refusal = json_unpack_string(message, "refusal");

		if (!message)
			return fail(error, EPIPE, "the collector ended without an answer");
		if (refusal)
			return fail(error, EPERM, "%s", refusal);
		if (path) {
			send_file(channel, path, json_flag(message, "as_caller"));
		} else if (json_object_get(message, "echo")) {
			u64 challenge = json_number(message, "echo");

			send(channel, &challenge, sizeof(challenge), MSG_NOSIGNAL);
		} else if (text) {
			notice(text);
		} else {
			*answer = MOVE(message);
			return 0;
		}
	}
}
