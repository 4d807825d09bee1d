#include <stdarg.h>

#include "tracer/recorder/check.h"

struct detector *detector_new(const struct dirs *dirs, const struct sensitive_set *sensitive,
			      const char *profile, const char *agent)
{
	struct detector *detector = g_new0(struct detector, 1);

	*detector = (struct detector){
		dirs,
		sensitive,
		profile,
		agent,
		.hosts = string_table_new(NULL),
		.downloads = string_table_new(NULL),
		.stdin_programs = string_table_new(NULL),
		.refused = string_table_new(g_free),
	};
	return detector;
}

void detector_free(struct detector *detector)
{
	g_hash_table_unref(detector->refused);
	g_hash_table_unref(detector->stdin_programs);
	g_hash_table_unref(detector->downloads);
	g_hash_table_unref(detector->hosts);
	g_free(detector->secret);
	g_free(detector);
}

static void hit_free(void *data)
{
	struct hit *hit = data;

	g_free(hit->summary);
	g_free(hit->key);
	g_free(hit);
}

struct hit *flag(struct look *look, enum finding_kind kind, enum severity ceiling,
		 const char *subject, const char *format, ...)
{
	struct hit *hit = g_new0(struct hit, 1);
	va_list args;

	hit->kind = kind;
	hit->severity = MIN(finding_rules[kind].severity, ceiling);
	hit->key = g_strdup_printf("%d %d %s", kind, hit->severity, subject);
	va_start(args, format);
	hit->summary = g_strdup_vprintf(format, args);
	va_end(args);
	look->hits = look->hits ?: g_ptr_array_new_with_free_func(hit_free);
	g_ptr_array_add(look->hits, hit);
	return hit;
}

const char *brief(struct look *look, const char *path)
{
	char *text = dirs_abbreviate(look->detector->dirs, path ?: "?");

	look->texts = look->texts ?: g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(look->texts, text);
	return text;
}

const char *tense(const struct look *look, const char *did, const char *tried)
{
	return event_succeeded(look->event) ? did : tried;
}

bool was_futile(const struct event *event)
{
	return event->result > 0 && event->verdict == VERDICT_ALLOW;
}

bool is_its_business(const struct look *look, const struct sensitive *row)
{
	return look->seen->caller.name_is_genuine && sensitive_is_used_by(row, look->event->name);
}

GPtrArray *detector_look(const struct detector *detector, const struct observation *seen)
{
	struct look look = { detector, seen, seen->event };
	enum op op = seen->event->op;

	if (op == OP_EXEC && !was_futile(seen->event))
		look_at_exec(&look);
	if (op == OP_CONNECT || op == OP_DNS)
		look_at_network(&look);
	if (seen->event->path)
		look_at_files(&look);
	if (seen->relation != RELATION_NONE)
		look_at_processes(&look);
	look_for_downloads(&look);
	look_for_evasion(&look);
	g_clear_pointer(&look.texts, g_ptr_array_unref);
	return look.hits;
}

void detector_remember(struct detector *detector, const struct observation *seen,
		       const GPtrArray *hits)
{
	for (guint i = 0; hits && i < hits->len; i++) {
		const struct hit *hit = hits->pdata[i];

		if (hit->kind == FINDING_SECRET_READ && hit->severity >= SEVERITY_MEDIUM &&
		    event_succeeded(seen->event)) {
			g_free(detector->secret);
			detector->secret = dirs_abbreviate(detector->dirs, seen->event->path);
			detector->secret_seq = seen->event->seq;
		}
	}
	remember_hosts(detector, seen);
	remember_downloads(detector, seen);
	remember_refusals(detector, seen);
}
