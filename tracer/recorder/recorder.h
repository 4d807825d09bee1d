/*
 * The recorder: a process that turns the monitor's messages into the record. It runs SQLite, masks
 * secrets, makes the findings, and parses the command's files. It can write only to the directory
 * of records, read only system programs and what it is handed, and has no network.
 */
#pragma once

#include "agenttrace/schema/event.h"

/* The main function of a child that was forked for this. It ends when @channel does. */
G_NORETURN void recorder_main(int channel, const char *record, const struct session_info *info);
