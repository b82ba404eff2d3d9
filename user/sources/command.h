/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The child process of "-- COMMAND". */
#pragma once

#include "base/loop.h"
#include "base/process.h"
#include "plan/plan.h"

struct command {
	struct loop *loop;
	pid_t pid;  /* 0 if it ended before its execve */
	int socket; /* the child waits for the end of this stream */
	int pidfd;  /* -1 until it is resumed */
	int wait_status;
};

/*
 * Forks the command with @limits, and leaves it waiting just before its execve. Returns false if it
 * has ended already, having reported why.
 */
bool command_spawn(struct command *command, const struct plan *plan, struct loop *loop,
		   const struct resource_limits *limits);

/* Has the loop forward SIGINT, SIGTERM and SIGQUIT to it. */
int command_forward_signals(struct command *command);

/* Lets it run. The loop ends when it exits. */
int command_resume(struct command *command);

/* Waits for it, or kills it if it never ran. Returns its exit status, as a shell would. */
int command_wait(struct command *command);
