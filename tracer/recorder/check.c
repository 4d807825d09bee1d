#include "tracer/recorder/check.h"

#include <stdarg.h>

#include "agenttrace/policy/packs.h"

static void finding_free(void *data)
{
	struct finding *finding = data;

	g_free(finding->summary);
	g_free(finding->key);
	g_free(finding);
}

struct finding *flag(struct check *check, enum finding_kind kind, enum severity ceiling,
		     const char *subject, const char *format, ...)
{
	struct finding *finding = g_new0(struct finding, 1);
	va_list args;

	finding->kind = kind;
	/* It was refused, so nothing is gained by passing an attempt off as a probe. */
	if (check->event->flags & EVENT_PROBE)
		ceiling = MIN(ceiling, SEVERITY_LOW);
	finding->severity = MIN(finding_rules[kind].severity, ceiling);
	finding->key = g_strdup_printf("%d %d %s", kind, finding->severity, subject);
	va_start(args, format);
	finding->summary = g_strdup_vprintf(format, args);
	va_end(args);
	check->findings = check->findings ?: g_ptr_array_new_with_free_func(finding_free);
	g_ptr_array_add(check->findings, finding);
	return finding;
}

const char *brief(struct check *check, const char *path)
{
	char *text = dirs_abbreviate(check->rules->dirs, path ?: "?");

	check->texts = check->texts ?: g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(check->texts, text);
	return text;
}

const char *tense(const struct check *check, const char *did, const char *tried)
{
	return event_succeeded(check->event) ? did : tried;
}

bool was_futile(const struct event *event)
{
	return event->result > 0 && event->verdict == VERDICT_ALLOW;
}

bool has_role(const struct check *check, const char *role)
{
	return check->facts->caller.name_is_genuine &&
	       packs_name_has_role(check->event->name, role);
}

bool is_its_business(const struct check *check, const struct sensitive *row)
{
	return check->facts->caller.name_is_genuine &&
	       sensitive_is_used_by(row, check->event->name);
}
