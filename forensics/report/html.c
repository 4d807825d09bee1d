/* The report as one page that works offline. It carries the JSON, and page.js shows that. */
#include <stdio.h>

#include "forensics/report/model.h"

EMBED(page_css, "forensics/report/page.css");
EMBED(page_js, "forensics/report/page.js");

static char *policy_hash(const char *source)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(sum, (const uint8_t *)source, -1);
	g_checksum_get_digest(sum, digest, &size);
	return g_base64_encode(digest, size);
}

void report_print_html(const json_t *report)
{
	g_autofree char *json = json_dumps(report, JSON_COMPACT | JSON_ENSURE_ASCII);
	g_autofree char *script = policy_hash(page_js);
	g_autofree char *style = policy_hash(page_css);

	/*
	 * The report holds the command's bytes. Should any become markup, the
	 * Content-Security-Policy still lets the page load nothing, and run only our own script.
	 */
	printf("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	       "script-src 'sha256-%s'; style-src 'sha256-%s'\">\n"
	       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	       "<title>agenttrace report</title>\n<style>%s</style>\n"
	       "<noscript>This report needs JavaScript. <code>agenttrace report</code> prints it as text.</noscript>\n"
	       "<main></main>\n<script type=\"application/json\" id=\"report\">",
	       script, style, page_css);
	for (const char *at = json; *at; at++) {
		if (*at == '<')
			fputs("\\u003c", stdout);
		else
			putchar_unlocked(*at);
	}
	printf("</script>\n<script>%s</script>\n", page_js);
}
