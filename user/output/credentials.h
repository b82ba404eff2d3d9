/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The secrets of the HTTP server: --token-file, --tls-cert and --tls-key. */
#pragma once

#include "plan/plan.h"

/* Each is NULL if its option was not given. */
struct credentials {
	char *token;
	char *certificate, *key; /* PEM text */
};

enum authorization { AUTHORIZATION_ABSENT, AUTHORIZATION_VALID, AUTHORIZATION_INVALID };

int credentials_read(struct credentials *credentials, const struct plan *plan);
void credentials_free(struct credentials *credentials);

/* @header is a request's Authorization header, or NULL. It is ignored if there is no token. */
enum authorization credentials_check(const struct credentials *credentials, const char *header);
