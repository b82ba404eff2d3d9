// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The bytes of Linux AIO requests: see aio.h. */
#include "syscall/decode/aio.h"
#include "kernel/arch.h"
#include "kernel/vfs.h"

/* Other requests may complete during an io_submit. This many of their events are read too. */
#define EXTRA_RING_EVENTS 16

enum { IOCB_CMD_PREAD, IOCB_CMD_PWRITE, IOCB_CMD_PREADV = 7, IOCB_CMD_PWRITEV };

/* These three are the same in every ABI. */
struct user_iocb {
	__u64 unused[2];
	__u16 opcode, priority;
	__u32 fd;
	__u64 buffer, length;
	__s64 offset;
};

struct user_io_event {
	__u64 data, iocb;
	__s64 result, unused;
};

struct user_aio_ring {
	__u32 id, size, head, tail;
	__u32 unused[4];
};

struct aio_key {
	__u64 tgid;
	__u64 iocb;
};

struct aio_result {
	__u64 bytes;
	__u64 seen_ns;	   /* event->aio.started_ns of the call that read it from the ring; or 0 */
	tallies_t tallies; /* those that have counted a prediction that is still unchecked */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct aio_key);
	__type(value, struct aio_result);
} aio_results SEC(".maps");

static __always_inline struct aio_key get_aio_key(__u64 iocb)
{
	return (struct aio_key){ bpf_get_current_pid_tgid() >> 32, iocb };
}

static __always_inline __u64 get_event_bytes(const struct user_io_event *completion)
{
	return completion->result > 0 ? completion->result : 0;
}

static __always_inline void check_prediction(const struct user_io_event *completion)
{
	struct aio_key key = get_aio_key(completion->iocb);
	struct aio_result *known = bpf_map_lookup_elem(&aio_results, &key);

	if (!known || !known->tallies)
		return;
	if (known->bytes != get_event_bytes(completion))
		record_health(known->tallies, BIT(HEALTH_UNREADABLE));
	known->tallies = 0;
}

/* Oldest first, so that the latest use of an iocb prevails. */
static long read_ring_event(__u32 iteration, const struct user_array *array)
{
	struct event *event = array->event;
	__u32 age = event->aio.nr_ring_events - iteration;
	__u32 index = (event->aio.ring_tail + event->aio.ring_size - age) % event->aio.ring_size;
	struct aio_result result = { .seen_ns = event->aio.started_ns };
	struct user_io_event completion;
	struct aio_key key;

	/* A page of the ring is mapped only once it has been touched. */
	if (bpf_probe_read_user(&completion, sizeof(completion),
				(const struct user_io_event *)array->base + index) ||
	    !completion.iocb)
		return 0;
	key = get_aio_key(completion.iocb);
	check_prediction(&completion);
	result.bytes = get_event_bytes(&completion);
	bpf_map_update_elem(&aio_results, &key, &result, BPF_ANY);
	return 0;
}

__noinline int read_aio_ring(struct event *event)
{
	struct user_aio_ring ring;
	struct user_array array;

	if (!config.decodes_aio || !event)
		return 0;
	event->aio.started_ns = bpf_ktime_get_ns();
	/* A context's id is the address of its ring. */
	if (event->error || bpf_probe_read_user(&ring, sizeof(ring), (void *)event->args[0]) ||
	    !ring.size)
		return 0;
	event->aio.ring_size = ring.size;
	event->aio.ring_tail = ring.tail;
	/* An event that has been reaped may be from an earlier use of its iocb. */
	event->aio.nr_ring_events = min_u64((ring.tail + ring.size - ring.head) % ring.size,
					    event->result + EXTRA_RING_EVENTS);
	array = (struct user_array){ event, event->args[0] + sizeof(ring) };
	bpf_loop(event->aio.nr_ring_events, read_ring_event, &array, 0);
	return 0;
}

static __always_inline __u64 predict_bytes(struct event *event, const struct user_iocb *iocb,
					   bool is_read)
{
	const struct file *file = (const void *)event->aio.file;
	const struct inode *inode = kread(kread(file, f_mapping), host);
	__s64 remaining = kread(inode, i_size) - iocb->offset;
	__u32 type = kread(inode, i_mode) & S_IFMT;
	__u64 length = iocb->length;

	if (iocb->opcode == IOCB_CMD_PREADV || iocb->opcode == IOCB_CMD_PWRITEV)
		length = sum_iovec_lengths(event, iocb->buffer, iocb->length);
	if (type == S_IFBLK || (type == S_IFREG && is_read))
		return min_u64(length, remaining > 0 ? remaining : 0);
	return length;
}

__noinline int read_aio_request(struct event *event, __u32 index)
{
	struct aio_result *known, result = {};
	struct user_iocb iocb;
	struct aio_key key;
	bool is_read;

	if (!config.decodes_aio || !event)
		return 0;
	event->aio.file = event->aio.bytes = 0;
	event->aio.fd_key = KEY_NULL;
	event->aio.decoder = DECODE_NONE;
	key = get_aio_key(read_long(event, get_long_address(event, event->args[2], index)));
	if (!read_user(event, &iocb, sizeof(iocb), key.iocb))
		return 0;
	event->aio.fd_key = iocb.fd;
	event->aio.file = (__u64)lookup_fd(bpf_get_current_task_btf(), iocb.fd);
	is_read = iocb.opcode == IOCB_CMD_PREAD || iocb.opcode == IOCB_CMD_PREADV;
	if (event->error ||
	    (!is_read && iocb.opcode != IOCB_CMD_PWRITE && iocb.opcode != IOCB_CMD_PWRITEV))
		return 0;

	event->aio.decoder = is_read ? DECODE_READ : DECODE_WRITE;
	known = bpf_map_lookup_elem(&aio_results, &key);
	if (known && known->seen_ns == event->aio.started_ns) {
		event->aio.bytes = known->bytes;
		return 0;
	}
	event->aio.bytes = result.bytes = predict_bytes(event, &iocb, is_read);
	/* Tallies with and without files are counted in turn. */
	result.tallies = event->tallies | (known ? known->tallies : 0);
	bpf_map_update_elem(&aio_results, &key, &result, BPF_ANY);
	return 0;
}

static long add_request_bytes(__u32 index, struct event **context)
{
	struct event *event = *context;

	read_aio_request(event, index);
	if (event->aio.decoder == DECODE_READ)
		EVENT_VALUE(event, BYTES_READ) += event->aio.bytes;
	else
		EVENT_VALUE(event, BYTES_WRITTEN) += event->aio.bytes;
	return 0;
}

__noinline int decode_aio_submit(struct event *event)
{
	if (!config.decodes_aio || !event || !event->tallies)
		return 0;
	read_aio_ring(event);
	clear_event_values(event);
	bpf_loop(event->result, add_request_bytes, &event, 0);
	event->size = EVENT_VALUE(event, BYTES_READ) + EVENT_VALUE(event, BYTES_WRITTEN) ?: NO_SIZE;
	return 0;
}

static long check_returned_event(__u32 index, const __u64 *array)
{
	struct user_io_event completion;

	if (!bpf_probe_read_user(&completion, sizeof(completion),
				 (const struct user_io_event *)*array + index))
		check_prediction(&completion);
	return 0;
}

__noinline int check_aio_events(struct event *event)
{
	__u64 array;

	if (!config.decodes_aio || !event)
		return 0;
	array = event->args[3];
	bpf_loop(event->result, check_returned_event, &array, 0);
	return 0;
}
