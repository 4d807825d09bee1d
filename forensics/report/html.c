/* The report as one page that works offline. It carries the JSON, and the scripts in page/ show
 * that. */
#include "forensics/report/formats.h"

EMBED(page_css, "forensics/report/page/page.css");
EMBED(page_js, "page.js");

static char *policy_hash(const char *source)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(sum, (const uint8_t *)source, -1);
	g_checksum_get_digest(sum, digest, &size);
	return g_base64_encode(digest, size);
}

static int put_json(const char *json, size_t size, void *out)
{
	for (const char *end = json + size, *bracket; (bracket = memchr(json, '<', size));
	     json = bracket + 1, size = (size_t)(end - json)) {
		fwrite(json, 1, (size_t)(bracket - json), out);
		fputs("\\u003c", out);
	}
	fwrite(json, 1, size, out);
	return 0;
}

void report_print_html(const json_t *report, FILE *out)
{
	g_autofree char *script = policy_hash(page_js);
	g_autofree char *style = policy_hash(page_css);

	/*
	 * The report holds the command's bytes. Should any become markup, the
	 * Content-Security-Policy still lets the page load nothing, and run only our own script.
	 */
	fprintf(out,
		"<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; %s"
		"script-src 'sha256-%s'; style-src 'sha256-%s'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>agenttrace report</title>\n<style>%s</style>\n"
		"<noscript>This report needs JavaScript. <code>agenttrace report</code> prints it as text.</noscript>\n"
		"<main></main>\n<script type=\"application/json\" id=\"report\">",
		report ? "" : "connect-src 'self'; ", script, style, page_css);
	json_dump_callback(report ?: json_null(), put_json, out,
			   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
	fprintf(out, "</script>\n<script>%s</script>\n", page_js);
}
