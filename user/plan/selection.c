// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/selection.h"

/* clang-format off */
const char *const file_type_names[NR_FILE_TYPES] = {
#define X(id, name) [FILE_TYPE_##id] = name,
	FILE_TYPES(X)
#undef X
};
/* clang-format on */

/* What the operands and the decoder in the syscall table do not tell. */
static const struct {
	__u8 origin, address;
} special_points[NR_POINTS] = {
	[POINT_SYS_accept] = { .origin = ORIGIN_ACCEPTED },
	[POINT_SYS_accept4] = { .origin = ORIGIN_ACCEPTED },
	[POINT_SYS_socket] = { .origin = ORIGIN_NEW_SOCKET },
	[POINT_SYS_socketcall] = { .origin = ORIGIN_SOCKETCALL },
	[POINT_SYS_socketpair] = { .origin = ORIGIN_SOCKETPAIR },
	[POINT_SYS_connect] = { .address = ADDRESS_CONNECT },
	[POINT_SYS_recv] = { .address = ADDRESS_RECEIVE },
	[POINT_SYS_recvfrom] = { .address = ADDRESS_RECEIVE_FROM },
	[POINT_SYS_recvmmsg] = { .address = ADDRESS_RECEIVE_MESSAGES },
	[POINT_SYS_recvmmsg_time64] = { .address = ADDRESS_RECEIVE_MESSAGES },
	[POINT_SYS_recvmsg] = { .address = ADDRESS_RECEIVE_MESSAGE },
	[POINT_SYS_sendmmsg] = { .address = ADDRESS_SEND_MESSAGES },
	[POINT_SYS_sendmsg] = { .address = ADDRESS_SEND_MESSAGE },
	[POINT_SYS_sendto] = { .address = ADDRESS_SEND_TO },

	[POINT_URING_accept] = { .origin = ORIGIN_ACCEPTED },
	[POINT_URING_socket] = { .origin = ORIGIN_NEW_SOCKET },
	[POINT_URING_openat] = { .origin = ORIGIN_OPENED },
	[POINT_URING_openat2] = { .origin = ORIGIN_OPENED },
	[POINT_URING_statx] = { .origin = ORIGIN_PATH },
	[POINT_URING_getxattr] = { .origin = ORIGIN_PATH },
	[POINT_URING_setxattr] = { .origin = ORIGIN_PATH },
	[POINT_URING_linkat] = { .origin = ORIGIN_DIRECTORY },
	[POINT_URING_mkdirat] = { .origin = ORIGIN_DIRECTORY },
	[POINT_URING_renameat] = { .origin = ORIGIN_DIRECTORY },
	[POINT_URING_symlinkat] = { .origin = ORIGIN_DIRECTORY },
	[POINT_URING_unlinkat] = { .origin = ORIGIN_DIRECTORY },
	[POINT_URING_connect] = { .address = ADDRESS_CONNECT },
	[POINT_URING_read] = { .address = ADDRESS_RECEIVE },
	[POINT_URING_readv] = { .address = ADDRESS_RECEIVE },
	[POINT_URING_read_fixed] = { .address = ADDRESS_RECEIVE },
	[POINT_URING_readv_fixed] = { .address = ADDRESS_RECEIVE },
	[POINT_URING_read_multishot] = { .address = ADDRESS_RECEIVE },
	[POINT_URING_recv] = { .address = ADDRESS_RECEIVE },
	[POINT_URING_recvmsg] = { .address = ADDRESS_RECEIVE_MESSAGE },
	[POINT_URING_send] = { .address = ADDRESS_SEND_TO },
	[POINT_URING_send_zc] = { .address = ADDRESS_SEND_TO },
	[POINT_URING_sendmsg] = { .address = ADDRESS_SEND_MESSAGE },
	[POINT_URING_sendmsg_zc] = { .address = ADDRESS_SEND_MESSAGE },
};

enum file_origin get_file_origin(enum probe_point point)
{
	const struct syscall_traits *traits = &probe_points[point].traits;

	if (special_points[point].origin)
		return special_points[point].origin;
	if (probe_points[point].source == SOURCE_URING)
		return ORIGIN_DESCRIPTOR; /* if it has one */
	if (traits->path_class == PATH_CLASS_OPEN)
		return ORIGIN_OPENED;
	if (traits->path_class == PATH_CLASS_CLOSE)
		return ORIGIN_CLOSED;
	if (traits->path_class == PATH_CLASS_MMAP)
		return ORIGIN_MAPPED;
	if (traits->file.lookup_mode == LOOKUP_MODE_FD || traits->decoder == DECODE_AIO_SUBMIT)
		return ORIGIN_DESCRIPTOR;
	if (traits->file.lookup_mode == LOOKUP_MODE_ENTRY)
		return ORIGIN_DIRECTORY;
	return is_path_lookup(traits->file.lookup_mode) ? ORIGIN_PATH : ORIGIN_NONE;
}

enum address_argument get_address_argument(enum probe_point point)
{
	if (probe_points[point].traits.decoder == DECODE_READ)
		return ADDRESS_RECEIVE;
	return special_points[point].address;
}

unsigned int get_selected_outcomes(selection_t selection)
{
	unsigned int outcomes = 0;

	for (enum file_type type = 0; type < NR_FILE_TYPES; type++)
		outcomes |= get_type_outcomes(selection, type);
	return outcomes;
}

selection_t simplify_selection(enum probe_point point, selection_t selection)
{
	switch (get_file_origin(point)) {
	case ORIGIN_NONE:
		return SELECT_OUTCOMES(get_type_outcomes(selection, FILE_TYPE_NONE));
	case ORIGIN_DIRECTORY:
		return SELECT_OUTCOMES(get_type_outcomes(selection, FILE_TYPE_DIRECTORY));
	case ORIGIN_NEW_SOCKET:
	case ORIGIN_SOCKETPAIR:
		return SELECT_OUTCOMES(get_type_outcomes(selection, FILE_TYPE_SOCKET));
	default:
		return selection;
	}
}
