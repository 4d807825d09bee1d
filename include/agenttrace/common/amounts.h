/*
 * Ages and sizes as people type them. Each function returns -1 unless all of @text is one number
 * and one unit, and a huge number for NULL.
 */
#pragma once

/* In microseconds. */
double amount_parse_age(const char *text);
/* In bytes. A G or a GB is 10^9 of them, as for disks. */
double amount_parse_size(const char *text);
/* The same where a G or a GB is 2^30, as it is to systemd, podman and the kernel. */
double amount_parse_memory(const char *text);
