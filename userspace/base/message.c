// SPDX-License-Identifier: Apache-2.0
#include "base/message.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void control_message_fill(struct control_message *packet, int level, int type, const void *value,
			  size_t size)
{
	struct cmsghdr header = { .cmsg_len = CMSG_LEN(size),
				  .cmsg_level = level,
				  .cmsg_type = type };

	*packet = (struct control_message){ .data = { &packet->byte, 1 } };
	packet->message = (struct msghdr){ .msg_iov = &packet->data,
					   .msg_iovlen = 1,
					   .msg_control = packet->control,
					   .msg_controllen = CMSG_SPACE(size) };
	memcpy(packet->control, &header, sizeof(header));
	memcpy(packet->control + CMSG_LEN(0), value, size);
}

int send_descriptor(int socket, int fd)
{
	struct control_message packet;

	control_message_fill(&packet, SOL_SOCKET, SCM_RIGHTS, &fd, sizeof(fd));
	return TEMP_FAILURE_RETRY(sendmsg(socket, &packet.message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int receive_descriptor(int socket)
{
	struct control_message packet;
	int fd = -1;

	control_message_fill(&packet, SOL_SOCKET, SCM_RIGHTS, &fd, sizeof(fd));
	if (TEMP_FAILURE_RETRY(recvmsg(socket, &packet.message, MSG_CMSG_CLOEXEC)) > 0)
		memcpy(&fd, packet.control + CMSG_LEN(0), sizeof(fd));
	return fd;
}
