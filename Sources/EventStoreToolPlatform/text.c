#define _GNU_SOURCE
#include "tool_files.h"

#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <wchar.h>

#ifdef __APPLE__
#include <xlocale.h>
#define UTF8_LOCALE "UTF-8"
#else
#define UTF8_LOCALE "C.UTF-8"
#endif

const char *formats_strptime(const char *text, const char *format, struct tm *fields) {
    return strptime(text, format, fields);
}

static locale_t utf8_locale;

static void load_utf8_locale(void) { utf8_locale = newlocale(LC_CTYPE_MASK, UTF8_LOCALE, (locale_t)0); }

/// Has this thread read text as UTF-8, and returns the locale to go back to.
static locale_t use_utf8(void) {
    // The locale is loaded on first use, so most commands never pay for it.
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8_locale);
    return uselocale(utf8_locale);
}

int formats_character_width(uint32_t scalar) {
    locale_t former = use_utf8();
    int width = wcwidth((wchar_t)scalar);
    uselocale(former);
    return width;
}

// Apple's library knows \w, \b and back references only with this flag. The others always do.
#ifndef REG_ENHANCED
#define REG_ENHANCED 0
#endif

struct formats_pattern {
    regex_t compiled;
};

struct formats_pattern *formats_pattern_compile(const char *source, void *reason, size_t reason_size) {
    struct formats_pattern *pattern = malloc(sizeof *pattern);
    if (!pattern) abort();
    locale_t former = use_utf8();
    int error = regcomp(&pattern->compiled, source, REG_EXTENDED | REG_ENHANCED | REG_NOSUB);
    uselocale(former);
    if (error == 0) return pattern;
    regerror(error, &pattern->compiled, reason, reason_size);
    free(pattern);
    return NULL;
}

bool formats_pattern_occurs(const struct formats_pattern *pattern, const void *text, size_t count) {
    if (count == 0) text = "";
    locale_t former = use_utf8();
#ifdef REG_STARTEND
    regmatch_t range = {.rm_so = 0, .rm_eo = (regoff_t)count};
    int result = regexec(&pattern->compiled, text, 1, &range, REG_STARTEND);
#else
    char *terminated = strndup(text, count);
    int result = terminated ? regexec(&pattern->compiled, terminated, 0, NULL, 0) : REG_ESPACE;
    free(terminated);
#endif
    uselocale(former);
    // Anything else means that memory ran out, which must not pass for an answer.
    if (result != 0 && result != REG_NOMATCH) abort();
    return result == 0;
}

void formats_pattern_free(struct formats_pattern *pattern) {
    regfree(&pattern->compiled);
    free(pattern);
}
