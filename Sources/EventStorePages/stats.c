#include "EventStorePages.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

const char *stats_page_style(void) {
    static const unsigned char text[] = {
#embed "stats/page.css" suffix(,)
        0};
    return (const char *)text;
}
