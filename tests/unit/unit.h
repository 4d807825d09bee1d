#pragma once

/* cmocka needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "agenttrace/common/util.h"

/* Compares a new string, and frees it. */
#define assert_text(got, expected)                                                                 \
	do {                                                                                       \
		g_autofree char *text_ = (got);                                                    \
		assert_non_null(text_);                                                            \
		assert_string_equal(text_, expected);                                              \
	} while (0)

void remove_tree(const char *path);

int test_actions(void);
int test_common(void);
int test_decide(void);
int test_judges(void);
int test_judge_files(void);
int test_judge_network(void);
int test_name_lock(void);
int test_rules(void);
int test_landlock(void);
int test_packs(void);
int test_secrets(void);
int test_settings(void);
int test_stock(void);
int test_profile(void);
int test_record(void);
int test_syscalls(void);
