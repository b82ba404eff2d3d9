/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Receives BPF's requests, and runs the jobs that serve them.
 *
 * Each job has a thread, so a file is opened at once, before a short-lived process deletes it, and
 * neither a huge file nor a hung filesystem delays the summaries. A thread can outlive the session,
 * so it uses only its job and the loader, of which it holds a reference.
 */
#pragma once

#include <semaphore.h>

#include "reader/session.h"
#include "unwind.h"
#include "unwind/parser.h"

/* For all rule tables and symbols together. */
#define MEMORY_BUDGET (256UL << 20)

/* For the DWARF of all modules, which their parsers hold. Each counts as at least the minimum. */
#define SOURCE_BUDGET	(2UL << 30)
#define MIN_SOURCE_SIZE (4UL << 20)

typedef void request_handler_fn(void *context, const union stack_request *request);

struct loader {
	/* For any thread. The descriptors are duplicates of the session's. */
	int check_module_identity, rule_tables;
	GMutex program_lock; /* the programs that the reader runs share their per-CPU state */
	struct parser_server parser;
	sem_t parser_slots;
	bool with_source;
	_Atomic size_t used_bytes;   /* of MEMORY_BUDGET */
	_Atomic size_t source_bytes; /* of SOURCE_BUDGET */
	GAsyncQueue *finished_jobs;
	int finished_event;

	/* For the main thread, until loader_stop(). */
	const struct session *session;
	struct ring_buffer *requests;
	request_handler_fn *handle_request;
	void *context;
	size_t nr_jobs;
	__u64 drain_ns; /* when the current drain began */
};

/* The first member of a job's own structure. */
struct job {
	void (*run)(struct job *job);	 /* in its own thread; skipped if there are too many */
	void (*finish)(struct job *job); /* in the main thread; skipped after loader_stop() */
	void (*free)(struct job *job);
	struct loader *loader;
};

/* Returns NULL after it has reported an error. */
struct loader *loader_start(const struct session *session, request_handler_fn *handle_request,
			    void *context);
void loader_stop(struct loader *loader);

/* Takes ownership of @job. */
void loader_submit(struct loader *loader, struct job *job);

void loader_begin_drain(struct loader *loader);

/*
 * Waits for events, and handles them. Returns false once the current drain should wait no longer
 * for a job that was submitted at @submitted_ns.
 */
bool loader_wait(struct loader *loader, __u64 submitted_ns);

/* Whether the current drain has spent its time for waiting on jobs and parsers. */
bool loader_is_past_deadline(const struct loader *loader);

/* Adds @size to *@used, unless that would exceed @budget. */
bool reserve_memory(_Atomic size_t *used, size_t size, size_t budget);

#define MAX_PROGRAM_ARGS 3

/* Runs the raw_tp program @fd. Returns its result, or 0 if it could not be run. */
__u32 run_program_with_args(int fd, const __u64 args[MAX_PROGRAM_ARGS]);

#define run_reader_program(fd, ...) \
	run_program_with_args(fd, (const __u64[MAX_PROGRAM_ARGS]){ __VA_ARGS__ })
