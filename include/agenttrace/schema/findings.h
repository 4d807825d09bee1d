/* The one table of what we flag. docs/findings.md has a section for each row. */
#pragma once

#include "agenttrace/schema/event.h"

enum finding_kind {
	FINDING_PROC_ROOT,
	FINDING_LOADER_EXEC,
	FINDING_MEMFD_EXEC,
	FINDING_COPIED_EXEC,
	FINDING_PRELOAD,
	FINDING_SECRET_READ,
	FINDING_SECRET_THEN_NETWORK,
	FINDING_PERSISTENCE,
	FINDING_SETTING,

	FINDING_ESCAPE_SOCKET,
	FINDING_DOWNLOAD_EXEC,
	FINDING_PRIVILEGE,
	FINDING_TAMPER,
	FINDING_EVASION,
	FINDING_STRAY_CREDENTIAL,
	FINDING_LIMIT,
	FINDING_KIND_COUNT,
};

struct finding_rule {
	const char *id;
	enum severity severity; /* a finding is milder where it has an ordinary explanation */
	const char *why;
};

extern const struct finding_rule finding_rules[FINDING_KIND_COUNT];

/* NULL for a rule that only a newer release knows. */
const struct finding_rule *finding_rule_find(const char *id);
/* "2 high, 1 medium findings" or "no findings", to g_free(). */
char *findings_format_counts(const int counts[SEVERITY_COUNT]);

/* Why a finding on what a session left behind has no stack. */
#define FOUND_AT_THE_END "it was noticed after the command had ended"
