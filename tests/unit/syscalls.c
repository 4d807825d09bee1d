/* Every system call up to the ceiling is trapped, refused, or listed as harmless with a reason. */
#include <seccomp.h>

#include "tests/unit/unit.h"
#include "tracer/transport/syscalls.h"

EMBED(harmless_text, "tracer/transport/harmless_syscalls.txt");

static const char *const arches[] = { "x86_64", "x86", "aarch64", "arm" };

struct audit {
	GHashTable *names;
	/* By number: the name that the list gives it, or "" if it says that there is no such call.
	 */
	const char *numbered[G_N_ELEMENTS(arches)][SYSCALL_HIGHEST + 1];
	GString *faults;
};

#define FAULT(audit, format, ...) g_string_append_printf((audit)->faults, format "\n", __VA_ARGS__)

enum coverage {
	NO_ROW,
	SOME_CASES,
	ALL_CASES,
};

static enum coverage coverage_of(const char *name)
{
	enum coverage coverage = NO_ROW;

	for (const struct syscall_spec *row = syscall_table; row->name; row++)
		if (streq(row->name, name))
			coverage = MAX(coverage,
				       row->when.test == WHEN_ALWAYS ? ALL_CASES : SOME_CASES);
	return coverage;
}

static char *name_of(size_t arch, int number)
{
	return seccomp_syscall_resolve_num_arch(seccomp_arch_resolve_name(arches[arch]), number);
}

static bool is_known(const char *name)
{
	for (size_t arch = 0; arch < G_N_ELEMENTS(arches); arch++) {
		for (int number = 0; number <= SYSCALL_HIGHEST; number++) {
			static const char *known[G_N_ELEMENTS(arches)][SYSCALL_HIGHEST + 1];

			if (!known[arch][number]) {
				g_autofree char *found = name_of(arch, number);

				known[arch][number] = g_intern_string(found ?: "");
			}
			if (streq(known[arch][number], name))
				return true;
		}
	}
	return false;
}

/* @text is [ARCH:]FIRST[-LAST]. */
static void add_numbers(struct audit *audit, const char *text, const char *name)
{
	const char *colon = strchr(text, ':');
	g_autofree char *only = colon ? g_strndup(text, (size_t)(colon - text)) : NULL;
	char *end;
	long first = strtol(colon ? colon + 1 : text, &end, 10);
	long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
	bool is_valid = !*end && first >= 0 && last <= SYSCALL_HIGHEST, used = false;

	for (size_t arch = 0; is_valid && arch < G_N_ELEMENTS(arches); arch++) {
		if (only && !streq(only, arches[arch]))
			continue;
		for (long number = first; number <= last; number++) {
			if (audit->numbered[arch][number])
				FAULT(audit, "%s:%ld is listed twice", arches[arch], number);
			audit->numbered[arch][number] = g_intern_string(name);
			used = true;
		}
	}
	if (!used)
		FAULT(audit, "%s is not a range of calls", text);
}

static void add_word(struct audit *audit, const char *word)
{
	const char *suffix = word + strcspn(word, "*=:");

	if (*suffix == ':') {
		add_numbers(audit, word, "");
		return;
	}

	g_autofree char *name = g_strndup(word, (size_t)(suffix - word));

	if (*suffix == '=')
		add_numbers(audit, suffix + 1, name);
	else if (!is_known(name))
		FAULT(audit, "%s is unknown", name);
	if (coverage_of(name) != (*suffix == '*' ? SOME_CASES : NO_ROW))
		FAULT(audit, "%s does not fit its rows in the table", word);
	if (!g_hash_table_add(audit->names, g_strdup(name)))
		FAULT(audit, "%s is listed twice", name);
}

static void read_list(struct audit *audit, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	bool has_reason = false;

	for (char **line = lines; *line; line++) {
		if (**line != '\t') {
			has_reason = **line && **line != '#';
			continue;
		}
		if (!has_reason)
			FAULT(audit, "%s has no reason", *line + 1);

		g_auto(GStrv) words = g_strsplit(*line + 1, " ", -1);

		for (char **word = words; *word; word++)
			add_word(audit, *word);
	}
}

static void check_number(struct audit *audit, size_t arch, int number)
{
	g_autofree char *known = name_of(arch, number);
	const char *listed = audit->numbered[arch][number];
	const char *name = known ?: listed;

	for (const struct syscall_spec *row = syscall_table; !name && row->name; row++)
		if (row->number && row->number == number)
			name = row->name;
	if (!name)
		FAULT(audit, "%s:%d is not accounted for", arches[arch], number);
	else if (listed && !streq(listed, name))
		FAULT(audit, "%s:%d is really %s", arches[arch], number, name);
	else if (*name && coverage_of(name) != ALL_CASES &&
		 !g_hash_table_contains(audit->names, name))
		FAULT(audit, "%s is in neither list (%s)", name, arches[arch]);
}

/* One line for each fault of the list @text. */
static char *faults_of(const char *text)
{
	g_autoptr(GHashTable) names = string_table_new(NULL);
	struct audit audit = { .names = names, .faults = g_string_new(NULL) };

	read_list(&audit, text);
	for (size_t arch = 0; arch < G_N_ELEMENTS(arches); arch++)
		for (int number = 0; number <= SYSCALL_HIGHEST; number++)
			check_number(&audit, arch, number);
	return g_string_free(audit.faults, FALSE);
}

static void every_call_is_trapped_refused_or_harmless(void **state)
{
	assert_text(faults_of(harmless_text), "");
}

static void a_faulty_list_is_noticed(void **state)
{
	static const struct {
		const char *old, *new, *fault;
	} edits[] = {
		{ "\tacct ", "\t", "acct is in neither list (aarch64)" },
		{ " arm_fadvise64_64", "", "arm_fadvise64_64 is in neither list (arm)" },
		{ " prctl*", "", "prctl is in neither list" },
		{ " x86:251", "", "x86:251 is not accounted for" },
		{ " x86:251", " x86:250-251", "x86:250 is really fadvise64" },
		{ " x86:251", " mips:251", "mips:251 is not a range" },
		{ "\tacct ", "\tacct acct ", "acct is listed twice" },
		{ "\tacct ", "\tacct nonesuch ", "nonesuch is unknown" },
		{ "\tacct ", "\tacct openat ", "openat does not fit" },
		{ " prctl*", " prctl", "prctl does not fit" },
		{ "\tflock", "\n\tflock", "flock has no reason" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
		g_autoptr(GString) text = g_string_new(harmless_text);

		assert_int_equal(g_string_replace(text, edits[i].old, edits[i].new, 1), 1);

		g_autofree char *faults = faults_of(text->str);

		if (!strstr(faults, edits[i].fault))
			fail_msg("expected \"%s\" in: %s", edits[i].fault, faults);
	}
}

int test_syscalls(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_call_is_trapped_refused_or_harmless),
		cmocka_unit_test(a_faulty_list_is_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
