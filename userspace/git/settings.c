// SPDX-License-Identifier: Apache-2.0
/*
 * Which settings are harmless. Each list here is of fnmatch() patterns with "|" between them.
 * Subsections play no part in the rules: no name is harmless in one and dangerous in another.
 */
#include <fnmatch.h>

#include "base/scope.h"
#include "git/config.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

#define YES "true|yes|on|1"
#define NO "false|no|off|0|"
#define PAGERS "cat|less|more|"
#define EDITORS "true|false|:|cat|vi|vim|nano"

/* In these, only what a rule allows is harmless, so a name that git gains later is not. */
static const char closed_sections[] =
	"alias|attr|branch|browser|core|credential|diff|difftool|extensions|filter|format|gc|"
	"git-p4|gitcvs|gpg|guitool|hook|http|imap|include|includeif|init|instaweb|lfs|man|merge|"
	"mergetool|pager|promisor|protocol|remote|remotes|sendemail|sequence|sideband|submodule|"
	"trace2|url|web";

/* In the other sections, which may be any program's, these suggest something to run or load. */
static const char suspect_names[] =
	"*cmd|*command|*program|*prog|*helper|*tool|*editor|*exec|*executable|*hook|*hooks|*script|"
	"*pager|*shell|*browser|*viewer|*driver|*filter|*plugin|*binary|bin|*wrapper|*askpass|"
	"*proxy|*tunnel|*args|*options|*path|*file|*dir|*directory|*template|include|repo";

/* Any other scheme names a program, git-remote-SCHEME. */
static const char url_schemes[] = "http|https|ssh|git|file|ftp|ftps|git+ssh|ssh+git";

static const char reading_commands[] = "status|log|show|diff|shortlog";
static const char reading_options[] =
	"--|-[0-9]|-[0-9][0-9]|-[bnpsuvw]|-sb|-sn|--abbrev-commit|--all|--author=*|--branch|"
	"--cached|--check|--color|--color=*|--color-words|--date=*|--date-order|--decorate|"
	"--decorate=*|--first-parent|--follow|--format=*|--graph|--max-count=*|--merges|"
	"--name-only|--name-status|--no-merges|--numstat|--oneline|--patch|--porcelain|--pretty|"
	"--pretty=*|--reverse|--short|--shortstat|--since=*|--staged|--stat|--summary|"
	"--topo-order|--word-diff";

static bool is_listed(const char *list, const char *word)
{
	AUTO_FREE char *patterns = copy_string(list);

	for (char *rest = patterns; rest;)
		if (!fnmatch(strsep(&rest, "|"), word, 0))
			return true;
	return false;
}

static bool is_not_option(const char *value)
{
	return *value != '-';
}

/* Git makes a file's name of such a word, so a slash would let it lead anywhere. */
static bool is_plain_word(const char *value)
{
	return is_not_option(value) && !value[strspn(value, ALPHANUMERIC "-_")];
}

/* A remote's name, a path or a URL: wherever git takes one of them, it takes the others too. */
static bool is_location(const char *value)
{
	size_t size = strspn(value, ALPHANUMERIC "+-.");
	AUTO_FREE char *scheme = copy_bytes(value, size);
	const char *host = value;

	if (!strncmp(value + size, "::", 2))
		return false;
	if (!strncmp(value + size, "://", 3)) {
		if (!is_listed(url_schemes, scheme))
			return false;
		host += size + 3;
	}
	/*
	 * Older versions of git let a host pose as an option of ssh, and let a line break add to
	 * what a credential helper is asked. Git decodes "%" escapes first.
	 */
	return !is_listed("[-%]*|\\[[-%]*|*[\r\n]*|*%0[aAdD]*", host);
}

static bool is_location_list(const char *value)
{
	AUTO_FREE char *words = copy_string(value);

	for (char *rest = words; rest;)
		if (!is_location(strsep(&rest, " \t\n")))
			return false;
	return true;
}

static bool is_in_modules(const char *value)
{
	return is_listed(".git/modules/?*", value) && !strstr(value, "..");
}

/* Takes a word off an alias that has no backslash, and drops its quotes as git does. */
static const char *take_word(const char **alias, struct buffer *word)
{
	const char *at = *alias;
	char quote = '\0';

	buffer_clear(word);
	buffer_add_string(word, "");
	for (; *at && (quote || *at != ' '); at++) {
		if (*at == quote)
			quote = '\0';
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else
			buffer_add_byte(word, *at);
	}
	*alias = at + strspn(at, " ");
	return word->data;
}

static bool is_harmless_alias(const char *value)
{
	SCOPED(buffer_free) struct buffer word = { 0 };

	if (is_plain_word(value))
		return true;
	if (strpbrk(value, "\\\t\r\n") || !is_listed(reading_commands, take_word(&value, &word)))
		return false;
	while (*value)
		if (!is_not_option(take_word(&value, &word)) &&
		    !is_listed(reading_options, word.data))
			return false;
	return true;
}

static bool never(const char *value)
{
	(void)value;
	return false;
}

/* The first rule for a section and a name decides. Without a list or a check, any value will do. */
static const struct rule {
	const char *sections;
	const char *names;
	const char *values;
	bool (*check)(const char *value);
} rules[] = {
	{ "core", .names =
			  "abbrev|autocrlf|bare|bigfilethreshold|checkroundtripencoding|checkstat|"
			  "commitgraph|compression|configlocktimeout|createobject|"
			  "deltabasecachelimit|eol|excludesfile|filemode|filesreflocktimeout|"
			  "fscache|fsmonitorhookversion|fsync|fsyncmethod|fsyncobjectfiles|"
			  "hidedotfiles|ignorecase|ignorestat|lockfilepid|logallrefupdates|"
			  "longpaths|loosecompression|maxtreedepth|multipackindex|notesref|"
			  "packedgitlimit|packedgitwindowsize|packedrefstimeout|precomposeunicode|"
			  "prefersymlinkrefs|preloadindex|quotepath|repositoryformatversion|"
			  "safecrlf|sparsecheckout|sparsecheckoutcone|splitindex|symlinks|"
			  "trustctime|untrackedcache|usereplacerefs|warnambiguousrefs|whitespace" },
	{ "core", "commentchar|commentstring", .values = "?|auto" },
	/* Older versions of git run this value whatever it is, and `yes` would never end. */
	{ "core", "fsmonitor", .values = "true|" NO },
	{ "core", "pager", .values = PAGERS },
	{ "core", "protecthfs|protectntfs", .values = YES },
	{ "core", "sharedrepository",
	  .values = "true|[12]|umask|group|all|world|everybody|0[67]?[045]|" NO },
	{ "core|sequence", "editor", .values = EDITORS },
	{ "pager", "*", .values = YES "|" NO "|" PAGERS },
	{ "alias", "*", .check = is_harmless_alias },
	{ "init", "defaultbranch|defaultobjectformat|defaultrefformat|defaultsubmodulepathconfig",
	  .check = is_not_option },

	{ "extensions", .names = "compatobjectformat|noop|noop-v1|objectformat|preciousobjects|"
				 "relativeworktrees|submodulepathconfig|worktreeconfig" },
	{ "extensions", "partialclone", .check = is_location },
	/* The longer form, FORMAT://FOLDER, keeps the references in that folder. */
	{ "extensions", "refstorage", .values = "files|reftable" },

	{ "remote", "url|pushurl|pushdefault|lfsurl|lfspushurl|lfsdefault|lfspushdefault",
	  .check = is_location },
	{ "remote",
	  "advertisedas|fetch|followremotehead|mirror|negotiationinclude|negotiationrestrict|"
	  "partialclonefilter|promisor|prune|prunetags|push|skipdefaultupdate|skipfetchall|"
	  "gh-resolved|glab-resolved*",
	  .check = is_not_option },
	{ "remote", "tagopt", .values = "--tags|--no-tags" },
	{ "remotes", "*", .check = is_location_list },
	{ "fetch", "bundleuri", .check = is_location },
	{ "promisor", .names = "advertise|quiet" },
	{ "protocol", .names = "version" },
	{ "protocol", "allow", .values = "never" },

	{ "branch",
	  .names = "autosetupmerge|autosetuprebase|deletemerged|description|rebase|sort" },
	{ "branch", "remote|pushremote", .check = is_location },
	{ "branch", "merge|vscode-*|github-pr-*|gh-merge-base|gk-*", .check = is_not_option },
	/* A strategy of any other name is a program, git-merge-NAME. */
	{ "branch", "mergeoptions",
	  .values = "--ff|--no-ff|--ff-only|--squash|--no-commit|--no-edit|--log|" },
	{ "pull", "twohead|octopus", .values = "ort|recursive|resolve|octopus|ours|subtree" },
	/* It can add lines to the list of what a rebase does, such as "exec". */
	{ "rebase", "instructionformat", .check = never },

	{ "submodule",
	  "active|alternateerrorstrategy|alternatelocation|branch|fetchjobs|"
	  "fetchrecursesubmodules|ignore|propagatebranches|recurse|shallow",
	  .check = is_not_option },
	{ "submodule", "url", .check = is_location },
	{ "submodule", "update", .values = "checkout|rebase|merge|none" },
	{ "submodule", "gitdir", .check = is_in_modules },

	{ "diff", .names = "algorithm|autorefreshindex|binary|cachetextconv|colormoved|"
			   "colormovedws|context|dirstat|dstprefix|funcname|ignoresubmodules|"
			   "indentheuristic|interhunkcontext|mnemonicprefix|noprefix|orderfile|"
			   "relative|renamelimit|renames|srcprefix|statgraphwidth|statnamewidth|"
			   "submodule|suppressblankempty|trustexitcode|wordregex|wserrorhighlight|"
			   "xfuncname" },
	{ "merge", .names = "autostash|branchdesc|conflictstyle|defaulttoupstream|"
			    "directoryrenames|ff|log|name|renamelimit|renames|renormalize|stat|"
			    "suppressdest|verbosity|verifysignatures" },
	{ "merge", "driver", .values = "true|false" },
	{ "merge", "recursive", .values = "text|binary|union" },
	{ "diff|merge", "tool|guitool", .check = is_plain_word },
	{ "difftool|mergetool", .names = "guidefault|hasoutput|hideresolved|keepbackup|"
					 "keeptemporaries|prompt|trustexitcode|useautomerge|"
					 "writetotemp" },

	{ "credential", "helper", .values = "" },
	{ "credential", .names = "interactive|usehttppath|username" },
	{ "credential", "protectprotocol|sanitizeprompt", .values = YES },
	{ "http", .names = "keepalivecount|keepaliveidle|keepaliveinterval|lowspeedlimit|"
			   "lowspeedtime|maxrequests|maxretries|maxretrytime|minsessions|noepsv|"
			   "postbuffer|retryafter|useragent|version" },
	{ "http", "sslverify", .values = YES },
	{ "http", "followredirects", .values = "initial|" NO },
	{ "gpg", .names = "format|mintrustlevel" },
	{ "gpg", "program", .values = "gpg|gpg2|gpgsm|ssh-keygen" },
	{ "user", "signingkey", .check = is_not_option },
	{ "sendemail", .names = "annotate|chainreplyto|confirm|multiedit|signedoffbycc|suppresscc|"
				"suppressfrom|thread|transferencoding|validate|xmailer" },
	{ "format", .names = "attach|commitlistformat|coverfromdescription|coverletter|"
			     "encodeemailheaders|filenamemaxlength|forceinbodyfrom|from|mboxrd|"
			     "noprefix|notes|numbered|pretty|signature|signoff|subjectprefix|"
			     "thread|useautobase" },
	{ "gc",
	  "aggressivedepth|aggressivewindow|auto|autodetach|autopacklimit|bigpackthreshold|"
	  "cruftpacks|logexpiry|maxcruftsize|packrefs|pruneexpire|reflogexpire|"
	  "reflogexpireunreachable|rerereresolved|rerereunresolved|worktreepruneexpire|"
	  "writecommitgraph",
	  .check = is_not_option },

	{ "filter", .names = "required" },
	{ "filter", "clean|smudge|process",
	  .values = "git-lfs clean -- %f|git-lfs smudge -- %f|git-lfs smudge --skip -- %f|"
		    "git-lfs filter-process|git-lfs filter-process --skip|cat|" },
	{ "lfs", "url|pushurl", .check = is_location },
	{ "lfs", .names = "access|activitytimeout|allowincompletepush|automultiplex|"
			  "basictransfersonly|cachecredentials|concurrenttransfers|contenttype|"
			  "dialtimeout|fetchexclude|fetchinclude|fetchrecent*|forceprogress|"
			  "keepalive|largefilewarning|lockignoredfiles|locksverify|maxretries|"
			  "maxretrydelay|maxverifies|pruneoffsetdays|pruneverify*|"
			  "repositoryformatversion|retries|setlockablereadonly|skipdownloaderrors|"
			  "tlstimeout|tustransfers" },

	/* These only look suspect. Git does not read safe.* from a repository at all. */
	{ "advice|color|pretty|safe", .names = "*" },
	{ "blame", .names = "ignorerevsfile" },
	{ "gui", .names = "newbranchtemplate" },
	{ "mailmap", .names = "file" },
	{ "rebase", .names = "reschedulefailedexec" },
	{ "receive", .names = "advertisepushoptions" },
	{ "uploadpack", .names = "allowfilter" },
};

static const struct rule *find_rule(const char *section, const char *name)
{
	for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
		if (is_listed(rule->sections, section) && is_listed(rule->names, name))
			return rule;
	return NULL;
}

/* Git passes a remote's name to `git fetch`, and takes it for the URL if there is no other. */
static bool has_harmless_subsection(const char *key)
{
	const char *first_dot = strchr(key, '.'), *last_dot = strrchr(key, '.');
	AUTO_FREE char *remote = NULL;

	if (first_dot == last_dot || !text_starts_with(text_of(key), text_of("remote.")))
		return true;
	remote = copy_bytes(first_dot + 1, last_dot - first_dot - 1);
	return is_location(remote);
}

/*
 * git-lfs splits the output of `git config --list` at newlines and then at the first "=", and looks
 * for a transfer program's name anywhere in a key. Any setting could pose as another that way.
 */
static bool misleads_lfs(const char *key, const char *value)
{
	return strchr(key, '=') || strcasestr(key, "customtransfer") ||
	       strchr(strchrnul(value, '\n'), '=');
}

bool git_setting_is_harmless(const char *key, const char *value)
{
	AUTO_FREE char *section = copy_bytes(key, strcspn(key, "."));
	const char *last_dot = strrchr(key, '.');
	const char *name = last_dot ? last_dot + 1 : key;
	const struct rule *rule = find_rule(section, name);

	if (!value)
		value = "true";
	if (!has_harmless_subsection(key) || misleads_lfs(key, value))
		return false;
	if (!rule)
		return !is_listed(closed_sections, section) && !is_listed(suspect_names, name) &&
		       *value != '!';
	if (rule->values)
		return is_listed(rule->values, value);
	return !rule->check || rule->check(value);
}
