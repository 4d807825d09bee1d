/*
 * Both ends of a TLS connection that the relay ends, for a host that has a credential. The
 * session's certificate authority exists only in this process's memory. Any thread may call these.
 */
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "agenttrace/common/util.h"

/* @roots holds the certificates by which real servers are verified, as PEM. It may be -1. */
void tls_use_roots(int roots);
/* Call it before any use of OpenSSL, which must not look for its settings. */
void tls_start(void);
SSL_CTX *tls_new_context(const SSL_METHOD *method);

/* The authority's certificate, as PEM; to g_free(). */
char *tls_authority(void);

/* Each is ready for its handshake, or NULL. Both speak only HTTP/1.1. */
SSL *tls_pose_as(const char *host);
SSL *tls_connect_to(const char *host);
