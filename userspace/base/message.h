// SPDX-License-Identifier: Apache-2.0
/* Messages with ancillary data, such as a descriptor. All of this is safe between clone and exec.
 */
#pragma once

#include <sys/socket.h>

/* A message of one byte with one control message. It points into itself. */
struct control_message {
	struct msghdr message;
	struct iovec data;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(24)];
};

void control_message_fill(struct control_message *packet, int level, int type, const void *value,
			  size_t size);

int send_descriptor(int socket, int fd);

/* Returns the descriptor, or -1 if the next message has none. */
int receive_descriptor(int socket);
