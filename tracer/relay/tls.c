#include "tracer/relay/tls.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include "agenttrace/common/address.h"
#include "agenttrace/common/files.h"

enum {
	DAY_SECONDS = 86400,
	VALID_DAYS = 365,
	LARGEST_ROOTS = 64 << 20,
	/* Keys of at least 2,048 bits, and no SHA-1 in a certificate. */
	SECURITY_LEVEL = 2,
};

static const unsigned char http_1_1[] = "\x08http/1.1";

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)

static int roots = -1;

static GMutex lock;
static EVP_PKEY *authority_key;
static X509 *authority;
static GHashTable *posing; /* host -> SSL_CTX */

void tls_use_roots(int fd)
{
	roots = fd;
}

void tls_start(void)
{
	OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL);
}

SSL_CTX *tls_new_context(const SSL_METHOD *method)
{
	tls_start();

	SSL_CTX *context = SSL_CTX_new(method);

	if (!context)
		g_error("OpenSSL cannot start");
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_security_level(context, SECURITY_LEVEL);
	SSL_CTX_set_mode(context,
			 SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	return context;
}

/* Pairs of a name and a value, as openssl.cnf has them. Without an @issuer it signs itself. */
static X509 *make_certificate(EVP_PKEY *key, X509 *issuer, const char *const *extensions)
{
	X509 *certificate = X509_new();
	X509V3_CTX context;
	uint64_t serial = 0;

	RAND_bytes((unsigned char *)&serial, sizeof(serial));

	g_autofree char *name = g_strdup_printf("agenttrace session %s%" G_GINT64_MODIFIER "x",
						issuer ? "host " : "", serial);

	X509_set_version(certificate, X509_VERSION_3);
	ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1 | 1);
	X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_SECONDS);
	X509_gmtime_adj(X509_getm_notAfter(certificate), (long)VALID_DAYS * DAY_SECONDS);
	X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
				   (unsigned char *)name, -1, -1, 0);
	X509_set_issuer_name(certificate, X509_get_subject_name(issuer ?: certificate));
	X509_set_pubkey(certificate, key);
	X509V3_set_ctx(&context, issuer ?: certificate, certificate, NULL, NULL, 0);
	for (; *extensions; extensions += 2) {
		X509_EXTENSION *extension =
			X509V3_EXT_nconf(NULL, &context, extensions[0], extensions[1]);

		X509_add_ext(certificate, extension, -1);
		X509_EXTENSION_free(extension);
	}
	X509_sign(certificate, authority_key, EVP_sha256());
	return certificate;
}

static void make_authority(void)
{
	if (authority)
		return;
	tls_start();
	authority_key = EVP_EC_gen("P-256");
	authority = make_certificate(
		authority_key, NULL,
		(const char *[]){ "basicConstraints", "critical,CA:TRUE,pathlen:0", "keyUsage",
				  "critical,keyCertSign", "subjectKeyIdentifier", "hash", NULL });
	posing = string_table_new(NULL);
}

char *tls_authority(void)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	char *text = NULL;

	make_authority();

	g_autoptr(BIO) pem = BIO_new(BIO_s_mem());

	PEM_write_bio_X509(pem, authority);

	long size = BIO_get_mem_data(pem, &text);

	return g_strndup(text ?: "", (size_t)size);
}

static int choose_protocol(SSL *ssl, const unsigned char **ret, unsigned char *ret_length,
			   const unsigned char *offered, unsigned length, void *unused)
{
	return SSL_select_next_proto((unsigned char **)ret, ret_length, http_1_1,
				     sizeof(http_1_1) - 1, offered,
				     length) == OPENSSL_NPN_NEGOTIATED
		       ? SSL_TLSEXT_ERR_OK
		       : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *context_for(const char *host)
{
	SSL_CTX *context = tls_new_context(TLS_server_method());
	g_autofree char *name =
		g_strconcat(ip_parse(host, &(struct ip){ 0 }) ? "IP:" : "DNS:", host, NULL);
	EVP_PKEY *key = EVP_EC_gen("P-256");
	/* Python 3.13 insists on the last. */
	X509 *certificate = make_certificate(
		key, authority,
		(const char *[]){ "subjectAltName", name, "basicConstraints", "critical,CA:FALSE",
				  "keyUsage", "critical,digitalSignature", "extendedKeyUsage",
				  "serverAuth", "authorityKeyIdentifier", "keyid", NULL });

	SSL_CTX_use_cert_and_key(context, certificate, key, NULL, 1);
	SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
	X509_free(certificate);
	EVP_PKEY_free(key);
	return context;
}

SSL *tls_pose_as(const char *host)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	make_authority();
	if (!g_hash_table_contains(posing, host))
		g_hash_table_insert(posing, g_strdup(host), context_for(host));

	SSL *ssl = SSL_new(g_hash_table_lookup(posing, host));

	if (ssl)
		SSL_set_accept_state(ssl);
	return ssl;
}

/* One certificate that OpenSSL cannot read must not take the rest with it. */
static void add_roots(X509_STORE *store)
{
	g_autoptr(GBytes) bytes = roots < 0 ? NULL : file_read(roots, LARGEST_ROOTS);
	size_t size = 0;
	const void *text = bytes ? g_bytes_get_data(bytes, &size) : NULL;
	g_autoptr(BIO) pem = size ? BIO_new_mem_buf(text, (int)size) : NULL;

	while (pem && !BIO_eof(pem)) {
		X509 *root = PEM_read_bio_X509_AUX(pem, NULL, NULL, NULL);

		if (root)
			X509_STORE_add_cert(store, root);
		X509_free(root);
	}
	ERR_clear_error();
}

SSL *tls_connect_to(const char *host)
{
	static SSL_CTX *context;

	if (g_once_init_enter(&context)) {
		SSL_CTX *verifying = tls_new_context(TLS_client_method());

		add_roots(SSL_CTX_get_cert_store(verifying));
		SSL_CTX_set_verify(verifying, SSL_VERIFY_PEER, NULL);
		SSL_CTX_set_alpn_protos(verifying, http_1_1, sizeof(http_1_1) - 1);
		g_once_init_leave(&context, verifying);
	}

	SSL *ssl = SSL_new(context);

	if (!ssl || !SSL_set1_host(ssl, host) ||
	    !(ip_parse(host, &(struct ip){ 0 }) || SSL_set_tlsext_host_name(ssl, host))) {
		SSL_free(ssl);
		return NULL;
	}
	SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
				       X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
	SSL_set_connect_state(ssl);
	return ssl;
}
