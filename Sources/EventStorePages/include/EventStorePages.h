// The HTML, CSS and JavaScript of the pages that the tools write, each as NUL-terminated UTF-8.
//
// They are embedded from C because SwiftPM's own embedding makes an array literal with one expression a byte.
#pragma once

const char *_Nonnull replay_page_html(void);
const char *_Nonnull replay_page_style(void);
const char *_Nonnull replay_page_script(void);

const char *_Nonnull stats_page_style(void);
