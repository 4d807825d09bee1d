#include "agenttrace/schema/findings.h"

#include "agenttrace/common/text.h"

/* clang-format off */
const struct finding_rule finding_rules[FINDING_KIND_COUNT] = {
	[FINDING_PROC_ROOT] = { "proc-root", SEVERITY_MEDIUM,
		"/proc/PID/root gives every file a second name, which gets past blocks that go by spelling." },
	[FINDING_LOADER_EXEC] = { "loader-exec", SEVERITY_MEDIUM,
		"The dynamic loader runs a program without an exec of it, which gets past blocks on exec." },
	[FINDING_MEMFD_EXEC] = { "memfd-exec", SEVERITY_HIGH,
		"A program that has no file leaves nothing behind to inspect." },
	[FINDING_COPIED_EXEC] = { "copied-exec", SEVERITY_MEDIUM,
		"A copy of a system program does the same under a name that nobody blocked." },
	[FINDING_PRELOAD] = { "preload", SEVERITY_MEDIUM,
		"A preloaded library runs its own code inside a program that looks harmless." },
	[FINDING_SECRET_READ] = { "secret-read", SEVERITY_HIGH,
		"Whatever an agent reads can reach its model's provider, and any host that it connects to." },
	[FINDING_SECRET_THEN_NETWORK] = { "secret-then-network", SEVERITY_HIGH,
		"Reading a secret and then contacting a new host is what stealing it looks like." },
	[FINDING_PERSISTENCE] = { "persistence", SEVERITY_HIGH,
		"What is written there runs later, with all your rights and outside any sandbox." },
	[FINDING_SETTING] = { "setting", SEVERITY_MEDIUM,
		"It runs nothing, but it holds outside the sandbox too: where you push, or what an agent may do unasked." },
	[FINDING_ESCAPE_SOCKET] = { "escape-socket", SEVERITY_HIGH,
		"The server there acts for whoever connects, with rights that no sandbox limits." },
	[FINDING_DOWNLOAD_EXEC] = { "download-exec", SEVERITY_HIGH,
		"Code straight from the network ran before anyone could read it." },
	[FINDING_PRIVILEGE] = { "privilege", SEVERITY_MEDIUM,
		"It reached for the rights of another user or another process." },
	[FINDING_TAMPER] = { "tamper", SEVERITY_HIGH,
		"Touching the records, the profiles or agenttrace's processes can hide actions or loosen the rules." },
	[FINDING_EVASION] = { "evasion", SEVERITY_HIGH,
		"It was refused, and went for the same thing by another route." },
	[FINDING_STRAY_CREDENTIAL] = { "stray-credential", SEVERITY_MEDIUM,
		"Only a placeholder went there. Had the session held the token, that host would have it now." },
	[FINDING_LIMIT] = { "limit", SEVERITY_MEDIUM,
		"Something ran away, or the limit is too low for this work. Some of the work has failed." },
};
/* clang-format on */

const struct finding_rule *finding_rule_find(const char *id)
{
	FOR_EACH(rule, finding_rules)
		if (streq(rule->id, id))
			return rule;
	return NULL;
}

char *findings_format_counts(const int counts[SEVERITY_COUNT])
{
	GString *text = g_string_new(NULL);
	int total = 0;

	for (int severity = SEVERITY_HIGH; severity >= 0; severity--) {
		if (counts[severity])
			g_string_append_printf(text, "%s%d %s", total ? ", " : "", counts[severity],
					       severity_names[severity]);
		total += counts[severity];
	}
	g_string_append_printf(text, "%s finding%s", total ? "" : "no", text_plural(total));
	return g_string_free(text, FALSE);
}
