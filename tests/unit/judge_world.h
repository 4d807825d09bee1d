/*
 * Putting made-up calls to the judges, over the small tree and the profile in judge_world.c. No
 * call is carried out, and nothing is sent. A relative name is one in that tree's home directory.
 */
#pragma once

#include "tests/unit/unit.h"
#include "tracer/judge/judge.h"

extern struct dirs dirs;
extern struct judge judge;
extern struct call call;
extern struct verdict verdict; /* the latest */

int make_world(void **state);
int end_world(void **state);
#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, make_world, end_world)

char *in_home(const char *name);
void put(const char *name, const char *content);
struct resolved_path place_of(const char *name);

/* Begins a new call, by this process. @path may be NULL. */
void begin(const char *syscall, enum op op, const char *path);
/* The verdict on the call, in words. It lasts until the next. */
const char *judged(void);

/* Each of these does both. */
const char *on_file(const char *syscall, enum op op, const char *path);
const char *opening(enum op op, const char *path);
const char *renaming(const char *from, const char *to, unsigned flags);
const char *with_args(const char *syscall, int a, int b, int c, int fifth);

#define expect assert_string_equal
#define UNRESOLVED "EACCES: its path could not be resolved"
