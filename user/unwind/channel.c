// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/socket.h>

#include "unwind/channel.h"

struct fd_message {
	struct msghdr header;
	struct iovec data;
	char byte;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

bool send_bytes(int channel, const void *bytes, size_t size)
{
	for (size_t sent = 0; sent < size;) {
		ssize_t result = TEMP_FAILURE_RETRY(
			send(channel, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL));

		if (result <= 0)
			return false;
		sent += result;
	}
	return true;
}

bool receive_bytes(int channel, void *bytes, size_t size)
{
	for (size_t received = 0; received < size;) {
		ssize_t result = TEMP_FAILURE_RETRY(
			recv(channel, (char *)bytes + received, size - received, MSG_WAITALL));

		if (result <= 0)
			return false;
		received += result;
	}
	return true;
}

static void init_fd_message(struct fd_message *message, bool has_fd)
{
	*message = (struct fd_message){
		.header = { .msg_iov = &message->data,
			    .msg_iovlen = 1,
			    .msg_control = message->control,
			    .msg_controllen = has_fd ? CMSG_LEN(sizeof(int)) : 0 },
		.data = { &message->byte, 1 },
	};
}

bool send_fd(int channel, int fd)
{
	struct fd_message message;
	struct cmsghdr *control;

	init_fd_message(&message, fd >= 0);
	control = CMSG_FIRSTHDR(&message.header);
	if (control) {
		control->cmsg_len = CMSG_LEN(sizeof(fd));
		control->cmsg_level = SOL_SOCKET;
		control->cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(control), &fd, sizeof(fd));
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &message.header, MSG_NOSIGNAL)) == 1;
}

bool receive_fd(int channel, int *fd)
{
	struct fd_message message;
	struct cmsghdr *control;

	*fd = -1;
	init_fd_message(&message, true);
	if (TEMP_FAILURE_RETRY(recvmsg(channel, &message.header, MSG_CMSG_CLOEXEC)) != 1)
		return false;
	control = CMSG_FIRSTHDR(&message.header);
	if (control && control->cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(control), sizeof(*fd));
	return true;
}

bool send_array(int channel, const void *elements, size_t count, size_t element_size)
{
	return send_bytes(channel, &count, sizeof(count)) &&
	       send_bytes(channel, elements, count * element_size);
}

void *receive_array(int channel, size_t *count, size_t max_count, size_t element_size)
{
	g_autofree char *elements = NULL;
	size_t received_count;

	*count = 0;
	if (!receive_bytes(channel, &received_count, sizeof(received_count)) ||
	    received_count > max_count)
		return NULL;
	elements = g_malloc0(received_count * element_size + 1);
	if (!receive_bytes(channel, elements, received_count * element_size))
		return NULL;
	*count = received_count;
	return g_steal_pointer(&elements);
}

void set_channel_timeout(int channel, unsigned int seconds)
{
	const struct timeval timeout = { .tv_sec = seconds };

	setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}
