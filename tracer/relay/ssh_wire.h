/* The encoding of ssh's messages (RFC 4251), and its keys and signatures. */
#pragma once

#include "agenttrace/common/util.h"

/* Bytes that are being read. After a failure, data is NULL, and all that is taken from it fails. */
struct slice {
	const uint8_t *data;
	size_t size;
};

struct slice slice_take(struct slice *from, size_t size);
struct slice slice_take_string(struct slice *from);
/* -1 on failure. */
int slice_take_byte(struct slice *from);
bool slice_is(struct slice slice, const char *text);
bool slices_are_equal(struct slice a, struct slice b);

/* Whether @signature is that of the public @key on @data. It knows Ed25519, ECDSA and RSA with
 * SHA-2. */
bool ssh_verify(struct slice key, struct slice signature, struct slice data);
/* "SHA256:...", as ssh-add shows it; to g_free(). */
char *ssh_fingerprint(struct slice key);
