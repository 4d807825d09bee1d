#include "tracer/relay/ssh_wire.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/param_build.h>

#include "tracer/relay/tls.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ECDSA_SIG, ECDSA_SIG_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM, OSSL_PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

static const struct scheme {
	const char *signature, *key;	   /* as ssh names them */
	const char *type, *curve, *digest; /* as OpenSSL does */
} schemes[] = {
	{ "ssh-ed25519", "ssh-ed25519", "ED25519" },
	{ "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256", "EC", "P-256", "SHA256" },
	{ "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384", "EC", "P-384", "SHA384" },
	{ "ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521", "EC", "P-521", "SHA512" },
	{ "rsa-sha2-256", "ssh-rsa", "RSA", NULL, "SHA256" },
	{ "rsa-sha2-512", "ssh-rsa", "RSA", NULL, "SHA512" },
};

struct slice slice_take(struct slice *from, size_t size)
{
	if (!from->data || size > from->size)
		return *from = (struct slice){ 0 };
	from->data += size;
	from->size -= size;
	return (struct slice){ from->data - size, size };
}

struct slice slice_take_string(struct slice *from)
{
	struct slice header = slice_take(from, sizeof(uint32_t));
	uint32_t size = 0;

	if (header.data)
		memcpy(&size, header.data, sizeof(size));
	return slice_take(from, GUINT32_FROM_BE(size));
}

int slice_take_byte(struct slice *from)
{
	struct slice byte = slice_take(from, 1);

	return byte.data ? *byte.data : -1;
}

bool slices_are_equal(struct slice a, struct slice b)
{
	return a.data && b.data && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

bool slice_is(struct slice slice, const char *text)
{
	return slices_are_equal(slice, (struct slice){ (const uint8_t *)text, strlen(text) });
}

static BIGNUM *take_number(struct slice *from)
{
	struct slice bytes = slice_take_string(from);

	return bytes.data ? BN_bin2bn(bytes.data, (int)bytes.size, NULL) : NULL;
}

static EVP_PKEY *read_key(const struct scheme *scheme, struct slice key)
{
	bool is_rsa = streq(scheme->type, "RSA");
	g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
	g_autoptr(BIGNUM) exponent = is_rsa ? take_number(&key) : NULL;
	g_autoptr(BIGNUM) modulus = is_rsa ? take_number(&key) : NULL;

	if (scheme->curve) {
		slice_take_string(&key);
		OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, scheme->curve,
						0);
	}

	struct slice point = is_rsa ? key : slice_take_string(&key);

	if (!key.data)
		return NULL;
	if (is_rsa) {
		OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
		OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus);
	} else {
		OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.data,
						 point.size);
	}

	g_autoptr(OSSL_PARAM) parameters = OSSL_PARAM_BLD_to_param(builder);
	g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_from_name(NULL, scheme->type, NULL);
	EVP_PKEY *result = NULL;

	if (context && parameters && EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &result, EVP_PKEY_PUBLIC_KEY, parameters);
	return result;
}

/* ssh has its two numbers one after the other, and OpenSSL wants them in DER. */
static GBytes *ecdsa_in_der(struct slice numbers)
{
	g_autoptr(ECDSA_SIG) signature = ECDSA_SIG_new();
	g_autoptr(BIGNUM) r = take_number(&numbers);
	g_autoptr(BIGNUM) s = take_number(&numbers);
	unsigned char *der = NULL;
	int size = r && s && ECDSA_SIG_set0(signature, BN_dup(r), BN_dup(s))
			   ? i2d_ECDSA_SIG(signature, &der)
			   : 0;
	GBytes *bytes = g_bytes_new(der, (size_t)MAX(size, 0));

	OPENSSL_free(der);
	return bytes;
}

static bool verify(const struct scheme *scheme, struct slice key, struct slice signature,
		   struct slice data)
{
	g_autoptr(EVP_PKEY) public_key = read_key(scheme, key);
	g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
	g_autoptr(GBytes) bytes = scheme->curve ? ecdsa_in_der(signature)
						: g_bytes_new(signature.data, signature.size);

	return public_key && g_bytes_get_size(bytes) &&
	       EVP_DigestVerifyInit_ex(context, NULL, scheme->digest, NULL, NULL, public_key,
				       NULL) == 1 &&
	       EVP_DigestVerify(context, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
				data.data, data.size) == 1;
}

bool ssh_verify(struct slice key, struct slice signature, struct slice data)
{
	struct slice key_name = slice_take_string(&key), name = slice_take_string(&signature);
	struct slice blob = slice_take_string(&signature);
	bool holds = false;

	tls_start();
	FOR_EACH(scheme, schemes)
		if (data.data && slice_is(name, scheme->signature) &&
		    slice_is(key_name, scheme->key))
			holds = verify(scheme, key, blob, data);
	ERR_clear_error();
	return holds;
}

char *ssh_fingerprint(struct slice key)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];

	g_checksum_update(sum, key.data, (gssize)key.size);
	g_checksum_get_digest(sum, digest, &(size_t){ sizeof(digest) });

	g_autofree char *text = g_base64_encode(digest, sizeof(digest));

	return g_strdup_printf("SHA256:%.*s", (int)strcspn(text, "="), text);
}
