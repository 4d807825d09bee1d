/* Parts of regular expressions that find secrets, in arguments and in files. */
#pragma once

/* Arguments are searched with a NUL after each, so that an option is seen with its value. */
#define GAP "\\x00"
#define SPACE "[ " GAP "]"
#define WORD "[^\\s\"'" GAP "]++"
#define QUOTED "\\\\?\"\\K[^\"" GAP "]++|'\\K[^'" GAP "]++"
/* The end of a name that introduces a secret. */
#define NAME                                                                                       \
	"(?i:secret|passw(?:or)?d|passphrase|token|credentials?|_pwd|_key|"                        \
	"(?:api|access|private|secret|auth)-?key|(?<![a-z])(?:pass|auth|sig|signature))"
#define OPTION "--?[\\w-]{0,40}?" NAME

/* Each alternative matches just the secret: \K drops what leads up to it. */
/* clang-format off */
/* URLs: user:password@, token@, and query parameters */
#define URL_SECRETS \
	"://?[^/@:\\s" GAP "]{0,256}+:\\K[^/\\s" GAP "]{1,1024}(?=@)" \
	"|://\\K[^/@:\\s" GAP "]{16,1024}+(?=@)" \
	"|[?&](?:key|[\\w-]{0,40}?" NAME ")=\\K[^&\\s\"'" GAP "]++"
/* HTTP headers */
#define HEADER_SECRETS \
	"(?i:authorization|cookie)[\"']?: *+[\"']?(?i:(?:bearer|basic|token) ++)?" \
		"\\K[^\"'\\n" GAP "]++" \
	"|(?i:bearer) ++\\K[\\w.~+/=-]{8,}+"
/* tokens that their shape gives away */
#define TOKEN_SHAPES \
	"\\b(?:sk-|[sr]k_live_|gh[oprsu]_|github_pat_|glpat-|xox[abprs]-|AIza|ya29\\.)[\\w-]{16,}+" \
	"|\\b(?:npm_|hf_)[A-Za-z0-9]{30,}+|\\bA[KS]IA[A-Z0-9]{16}\\b" \
	"|\\beyJ[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]*+"
/* --password VALUE, within a shell's command */
#define OPTION_IN_A_COMMAND " " OPTION " ++(?:" QUOTED "|(?!-)\\K" WORD ")"
/* habits of particular tools */
#define TOOL_HABITS \
	SPACE "(?:-[uU]|--(?:proxy-)?user)[ =" GAP "]?[\"']?[^\\s:" GAP "]{1,256}+:" \
		"(?!\\d++\\b)\\K" WORD \
	"|(?:_authToken|_password|aws_secret_access_key|aws_session_token)" SPACE "\\K" WORD \
	"|\\b(?:mysql|mariadb)[^|;&\\n]{0,512}?" SPACE "-p(?:" QUOTED "|\\K" WORD ")" \
	"|\\b(?:sshpass|login)(?=" SPACE ")[^|;&\\n]{0,256}?" SPACE "-p" SPACE "?" \
		"(?:" QUOTED "|\\K" WORD ")"
/* clang-format on */
