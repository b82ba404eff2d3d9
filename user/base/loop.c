// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/loop.h"

struct watch {
	loop_handler handler;
	void *context;
	bool owns_fd;		 /* a timerfd or signalfd, which the loop reads and closes */
	__u64 aligned_period_ns; /* or 0 if it does not follow the wall clock */
	bool is_signal;
};

struct loop {
	/* Parallel arrays. A free entry has a negative fd, which poll() ignores. */
	struct pollfd *polls;
	struct watch *watches;
	size_t watch_count;

	struct signalfd_siginfo last_read;
	unsigned int termination_signals;
	bool stopped;
};

struct loop *loop_new(void)
{
	return g_new0(struct loop, 1);
}

static void add_watch(struct loop *loop, int fd, short events, struct watch watch)
{
	size_t i = 0;

	while (i < loop->watch_count && loop->polls[i].fd >= 0)
		i++;
	if (i == loop->watch_count) {
		loop->watch_count++;
		loop->polls = g_renew(struct pollfd, loop->polls, loop->watch_count);
		loop->watches = g_renew(struct watch, loop->watches, loop->watch_count);
	}
	loop->polls[i] = (struct pollfd){ .fd = fd, .events = events };
	loop->watches[i] = watch;
}

static void remove_watch(struct loop *loop, size_t index)
{
	if (loop->watches[index].owns_fd)
		close_fd(&loop->polls[index].fd);
	loop->polls[index] = (struct pollfd){ .fd = -1 };
}

void loop_free(struct loop *loop)
{
	for (size_t i = 0; i < loop->watch_count; i++)
		remove_watch(loop, i);
	free(loop->polls);
	free(loop->watches);
	free(loop);
}

void loop_watch(struct loop *loop, int fd, short events, loop_handler handler, void *context)
{
	add_watch(loop, fd, events, (struct watch){ .handler = handler, .context = context });
}

void loop_unwatch(struct loop *loop, int fd)
{
	for (size_t i = 0; i < loop->watch_count; i++)
		if (loop->polls[i].fd == fd)
			remove_watch(loop, i);
}

void loop_remove_context(struct loop *loop, const void *context)
{
	for (size_t i = 0; i < loop->watch_count; i++)
		if (loop->watches[i].context == context)
			remove_watch(loop, i);
}

static int arm_aligned_timer(int fd, __u64 period_ns)
{
	struct itimerspec times = { .it_interval = ns_to_timespec(period_ns) };
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	times.it_value = ns_to_timespec((timespec_to_ns(now) / period_ns + 1) * period_ns);
	return timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &times, NULL);
}

int loop_add_aligned_timer(struct loop *loop, __u64 period_ns, loop_handler handler, void *context)
{
	int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC);

	if (fd < 0 || arm_aligned_timer(fd, period_ns))
		return report_errno(-errno, "cannot set a timer");
	add_watch(loop, fd, POLLIN,
		  (struct watch){ handler, context, .owns_fd = true,
				  .aligned_period_ns = period_ns });
	return 0;
}

int loop_add_timer(struct loop *loop, __u64 period_ns, loop_handler handler, void *context)
{
	struct itimerspec times = { ns_to_timespec(period_ns), ns_to_timespec(period_ns) };
	int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	if (fd < 0 || timerfd_settime(fd, 0, &times, NULL))
		return report_errno(-errno, "cannot set a timer");
	add_watch(loop, fd, POLLIN, (struct watch){ handler, context, .owns_fd = true });
	return 0;
}

int loop_add_signals(struct loop *loop, const sigset_t *signals, loop_handler handler,
		     void *context)
{
	int fd = signalfd(-1, signals, SFD_NONBLOCK | SFD_CLOEXEC);

	if (fd < 0)
		return report_errno(-errno, "cannot wait for signals");
	sigprocmask(SIG_BLOCK, signals, NULL);
	add_watch(loop, fd, POLLIN,
		  (struct watch){ handler, context, .owns_fd = true, .is_signal = true });
	return 0;
}

int loop_add_signal(struct loop *loop, int signal, loop_handler handler, void *context)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, signal);
	return loop_add_signals(loop, &signals, handler, context);
}

const struct signalfd_siginfo *loop_get_signal_info(const struct loop *loop)
{
	return &loop->last_read;
}

unsigned int loop_count_termination_signals(const struct loop *loop)
{
	sigset_t pending;

	sigpending(&pending);
	return loop->termination_signals + sigismember(&pending, SIGINT) +
	       sigismember(&pending, SIGTERM);
}

static int dispatch_event(struct loop *loop, int fd, struct watch watch)
{
	ssize_t length = watch.owns_fd ? read(fd, &loop->last_read, sizeof(loop->last_read)) : 0;

	if (watch.is_signal && length <= 0)
		return 0; /* another handler of the same signal has taken it */
	if (watch.is_signal)
		loop->termination_signals +=
			loop->last_read.ssi_signo == SIGINT || loop->last_read.ssi_signo == SIGTERM;
	if (!watch.owns_fd || length > 0)
		return watch.handler(watch.context);
	/*
	 * The wall clock was set, so the next multiple has moved. The read returns 0 if the clock
	 * went back after an expiry and the kernel has not yet cancelled the timer.
	 */
	if ((!length || errno == ECANCELED) &&
	    (!arm_aligned_timer(fd, watch.aligned_period_ns) || errno == ECANCELED))
		return 0;
	return report_errno(-errno, "cannot read a timer or signal");
}

int loop_run(struct loop *loop)
{
	int status = 0;

	while (!status && !loop->stopped) {
		if (poll(loop->polls, loop->watch_count, -1) < 0 && errno != EINTR)
			return report_errno(-errno, "cannot poll");
		for (size_t i = 0; i < loop->watch_count && !status && !loop->stopped; i++)
			if (loop->polls[i].revents)
				status = dispatch_event(loop, loop->polls[i].fd, loop->watches[i]);
	}
	return status == LOOP_DONE ? 0 : status;
}

void loop_stop(struct loop *loop)
{
	loop->stopped = true;
}
