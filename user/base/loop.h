/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A poll() loop over descriptors, timers and signals. GLib's has no siginfo and no timer on the
 * wall clock, and sd-event's does not notice that clock being set back, so either would still need
 * the signalfd and timerfd code that is most of this one.
 */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "base/common.h"

struct loop;

/* Returns 0 to continue, LOOP_DONE to make loop_run() return 0, or -errno. */
typedef int (*loop_handler)(void *context);

#define LOOP_DONE 1

struct loop *loop_new(void);
void loop_free(struct loop *loop);

/* Calls @handler whenever @fd has any of @events, as in poll(). The caller still owns @fd. */
void loop_watch(struct loop *loop, int fd, short events, loop_handler handler, void *context);
void loop_unwatch(struct loop *loop, int fd);

/* Calls @handler every @period_ns; once, however many periods have passed. */
int loop_add_timer(struct loop *loop, __u64 period_ns, loop_handler handler, void *context);

/* The same, on the multiples of @period_ns by the wall clock. */
int loop_add_aligned_timer(struct loop *loop, __u64 period_ns, loop_handler handler, void *context);

/* Calls @handler for @signal, which is blocked from now on. */
int loop_add_signal(struct loop *loop, int signal, loop_handler handler, void *context);

/* The same, for each of @signals. */
int loop_add_signals(struct loop *loop, const sigset_t *signals, loop_handler handler,
		     void *context);

/* Removes every descriptor, timer and signal that was added with @context. */
void loop_remove_context(struct loop *loop, const void *context);

/* In a signal's handler: what the kernel reported about that signal. */
const struct signalfd_siginfo *loop_get_signal_info(const struct loop *loop);

/* How many times SIGINT or SIGTERM has arrived, whether or not its handler has run yet. */
unsigned int loop_count_termination_signals(const struct loop *loop);

/* Returns 0 after LOOP_DONE or loop_stop(), or else a handler's error. */
int loop_run(struct loop *loop);

/* Makes loop_run() return 0, even if it has not started yet. */
void loop_stop(struct loop *loop);
