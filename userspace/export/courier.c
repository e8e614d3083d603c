// SPDX-License-Identifier: Apache-2.0
#include "export/courier.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/memory.h"
#include "export/library.h"

#define NOBODY 65534
#define CHANNEL 3

#define CURL_CALLS(X) \
	X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) X(slist_append)
#define POINTER(name) __typeof__(curl_##name) *name;
#define SYMBOL(name) { "curl_" #name, &curl.name },

static struct {
	CURL_CALLS(POINTER)
} curl;

struct courier {
	pid_t pid;
	int channel;
};

struct request {
	size_t signal;
	size_t size;
};

static bool receive(int channel, void *out, size_t size)
{
	for (char *at = out; size;) {
		ssize_t got = read(channel, at, size);

		if (got <= 0 && (!got || errno != EINTR))
			return false;
		at += got > 0 ? got : 0;
		size -= got > 0 ? (size_t)got : 0;
	}
	return true;
}

static int give_up_privileges(struct error *error)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if ((!geteuid() || !getuid()) && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
					  setresuid(NOBODY, NOBODY, NOBODY)))
		return fail_system(error, errno, "cannot become user %d to send", NOBODY);
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL))
		return fail_system(error, errno, "cannot give up privileges to send");
	return 0;
}

static size_t keep_answer(const char *bytes, size_t one, size_t size, void *context)
{
	struct buffer *answer = context;

	if (answer->size + size > ((size_t)ANSWER_MIB_MAX << 20))
		return 0;
	buffer_add(answer, bytes, size);
	return one * size;
}

static bool set_pem(CURL *handle, CURLoption option, const struct buffer *pem)
{
	struct curl_blob blob = { pem->data, pem->size, CURL_BLOB_COPY };

	return !pem->size || !curl.easy_setopt(handle, option, &blob);
}

static CURL *handle_for(const struct destination *to)
{
	struct curl_slist *headers = curl.slist_append(NULL, "Expect:");
	struct text left = buffer_text(&to->headers), header;
	CURL *handle = curl.easy_init();

	headers = curl.slist_append(headers, to->json ? "Content-Type: application/json"
						      : "Content-Type: application/x-protobuf");
	if (to->gzip)
		headers = curl.slist_append(headers, "Content-Encoding: gzip");
	while (text_next_item(&left, &header))
		headers = curl.slist_append(headers, header.data);
	if (!handle || curl.easy_setopt(handle, CURLOPT_URL, to->url) ||
	    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers) ||
	    curl.easy_setopt(handle, CURLOPT_USERAGENT, "sworn/" SWORN_VERSION) ||
	    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)to->timeout) ||
	    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_answer) ||
	    !set_pem(handle, CURLOPT_CAINFO_BLOB, &to->authority) ||
	    !set_pem(handle, CURLOPT_SSLCERT_BLOB, &to->certificate) ||
	    !set_pem(handle, CURLOPT_SSLKEY_BLOB, &to->key))
		return NULL;
	/* An authority that the user names is the only one. */
	if (to->authority.size)
		curl.easy_setopt(handle, CURLOPT_CAPATH, NULL);
	return handle;
}

static bool is_passing(CURLcode code)
{
	switch (code) {
	case CURLE_URL_MALFORMAT:
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CERTPROBLEM:
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_BAD_FUNCTION_ARGUMENT:
		return false;
	default:
		return true;
	}
}

static void post(CURL *handle, struct text body, struct reply *reply)
{
	static char problem[CURL_ERROR_SIZE];
	SCOPED(buffer_free) struct buffer answer = { 0 };
	char *content_type = NULL;
	curl_off_t wait = 0;
	CURLcode code;

	curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, problem);
	curl.easy_setopt(handle, CURLOPT_WRITEDATA, &answer);
	curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
	curl.easy_setopt(handle, CURLOPT_POSTFIELDS, body.data);
	code = curl.easy_perform(handle);
	if (code == CURLE_WRITE_ERROR) {
		snprintf(reply->message, sizeof(reply->message),
			 "the answer is over the limit of %d MiB", ANSWER_MIB_MAX);
		return;
	}
	if (code) {
		reply->passing = is_passing(code);
		snprintf(reply->message, sizeof(reply->message), "%s",
			 *problem ? problem : curl.easy_strerror(code));
		return;
	}
	curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &reply->status);
	curl.easy_getinfo(handle, CURLINFO_RETRY_AFTER, &wait);
	curl.easy_getinfo(handle, CURLINFO_CONTENT_TYPE, &content_type);
	reply->retry_after = wait > 0 ? (u64)wait : 0;
	reply_read(reply, content_type, &answer);
}

static int get_ready(const struct otlp_settings *settings, CURL *handles[OTLP_SIGNALS],
		     struct error *error)
{
	static const struct symbol symbols[] = { CURL_CALLS(SYMBOL) };
	int err = give_up_privileges(error);

	err = err ?: library_load("libcurl.so.4", symbols, COUNT_OF(symbols), error);
	for (int signal = 0; !err && signal < OTLP_SIGNALS; signal++) {
		if (!settings->to[signal].wanted)
			continue;
		handles[signal] = handle_for(&settings->to[signal]);
		if (!handles[signal])
			err = fail(error, ENOTSUP, "this libcurl does not take the settings given");
	}
	return err;
}

/* Its first message is an error, which is empty if all is well. */
static _Noreturn void serve(int channel, const struct otlp_settings *settings)
{
	CURL *handles[OTLP_SIGNALS] = { 0 };
	struct error error = { "" };
	struct buffer body = { 0 };
	struct request request;

	if (dup2(channel, CHANNEL) < 0)
		_exit(1);
	closefrom(CHANNEL + 1);
	get_ready(settings, handles, &error);
	if (write_all(CHANNEL, (struct text){ error.text, sizeof(error.text) }) || *error.text)
		_exit(1);
	while (receive(CHANNEL, &request, sizeof(request)) &&
	       receive(CHANNEL, buffer_reserve(&body, request.size), request.size)) {
		struct reply reply = { 0 };

		post(handles[request.signal], (struct text){ body.data, request.size }, &reply);
		if (write_all(CHANNEL, (struct text){ (char *)&reply, sizeof(reply) }))
			break;
	}
	_exit(0);
}

static int child_is_gone(struct error *error)
{
	return fail(error, ECOMM, "the process that sends has died");
}

int courier_start(const struct otlp_settings *settings, struct courier **out, struct error *error)
{
	struct courier *courier;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_system(error, errno, "cannot make a socket pair");
	*out = courier = allocate(1, sizeof(*courier));
	*courier = (struct courier){ fork(), ends[0] };
	if (!courier->pid) {
		close(ends[0]);
		serve(ends[1], settings);
	}
	close(ends[1]);
	if (courier->pid < 0)
		return fail_system(error, errno, "cannot start the process that sends");
	if (!receive(courier->channel, error->text, sizeof(error->text)))
		return child_is_gone(error);
	error->text[sizeof(error->text) - 1] = '\0';
	return *error->text ? -EINVAL : 0;
}

void courier_stop(struct courier *courier)
{
	if (!courier)
		return;
	close(courier->channel);
	if (courier->pid > 0)
		waitpid(courier->pid, NULL, 0);
	free(courier);
}

int courier_post(struct courier *courier, enum otlp_signal signal, struct text body,
		 struct reply *reply, struct error *error)
{
	struct request request = { signal, body.size };

	if (write_all(courier->channel, (struct text){ (char *)&request, sizeof(request) }) ||
	    write_all(courier->channel, body) || !receive(courier->channel, reply, sizeof(*reply)))
		return child_is_gone(error);
	/* The child talks to strangers, so its word is checked like theirs. */
	reply->message[sizeof(reply->message) - 1] = '\0';
	return 0;
}
