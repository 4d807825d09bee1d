/* Patterns for secret variables, in the syntax that an exported script's awk shares with PCRE. */
#pragma once

/* An upper-cased name is meant for a secret if it matches the first and not the second. */
extern const char secrets_name_pattern[];
extern const char secrets_plain_name_pattern[];
/* An upper-cased value may hold one. Only those scripts go by this. */
extern const char secrets_value_pattern[];
