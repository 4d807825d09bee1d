#include "agenttrace/policy/secret_patterns.h"

const char secrets_name_pattern[] =
	"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|WEBHOOK|TOKEN[0-9]*($|_)|TOKENS$|PASS$|MNEMONIC|"
	"(ACCESS|PRIVATE|AUTH)KEY|_PWD?$|^(BW|OP)_SESSION|^BUNDLE_.*__|OTLP_.*HEADERS$|SEED_PHRASE|"
	"(^|_)(KEY|KEYS|PASS|PAT|AUTH|COOKIE|DSN|JWT)[0-9]*($|_)";
/* Much that has such a name only says where a secret is, how to get it, or what it is like. */
const char secrets_plain_name_pattern[] =
	"(BY|COM|ASK|SUR|OVER|MULTI)PASS$|^GIT_CONFIG_KEY_[0-9]+$|_KEY_?MAP|MAX.*TOKENS$|^NO_|"
	"(^|_)(PUBLIC|PUBLISHABLE|SORT|CACHE|PARTITION)_KEY$|^BUNDLE_(MIRROR|BUILD|LOCAL|GEM|PATH)__|"
	"(TYPE|PROVIDERS?|HELPER|METHOD|COMMAND|PATH|DIR|STORE|STDIN|(KEY|TOKEN|WORD|SECRET|_)FILE|"
	"(TOKEN|AUTH)_(URL|URI|ENDPOINT))$|"
	"_(MODE|NAME|LENGTH|SIZE|LIMIT|TTL|TIMEOUT|SECONDS|MINUTES|HOURS|DAYS|ALGORITHM|ISSUER|AUDIENCE|DOMAIN|HOST|PORT)$";

/* awk has no way to say more, so this takes in some values that hold no secret. */
const char secrets_value_pattern[] =
	"://[^/@ ]*:[^/ ]+@|://[^/@ ][^/@ ][^/@ ][^/@ ][^/@ ][^/@ ][^/@ ][^/@ ][^/@ ][^/@ ][^/@ ][^/@ ]+@|PRIVATE KEY-----|"
	"(PASS(WORD|WD|PHRASE)?|PWD|SECRET|TOKEN|[A-Z_?&-]KEY|SIG|AUTHORIZATION|COOKIE)\"? ?[=:]|BEARER |/WEBHOOKS/|HOOKS.SLACK|"
	"(^|[^A-Z0-9])(SK-|[SR]K_(LIVE|TEST)_|WHSEC_|GH[OPRSU]_|GITHUB_PAT_|GL(PAT|DT|RT)-|XOX[ABEPRS]-|XAPP-|AIZA|YA29|"
	"PYPI-AG|DOP_V1_|DCKR_PAT_|SHPAT_|HVS[.]|PUL-|TSKEY-|LIN_API_|GSK_|XAI-|SG[.]|NPM_|HF_|R8_|DAPI|A[KS]IA|EYJ|AGE-)"
	"[A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-][A-Z0-9_-]";
