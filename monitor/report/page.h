// report.html: the template, style and script of assets/, and the run as data that the script
// draws. Nothing of the skill's is ever markup: it reaches the page only as JSON, and the DOM only
// as text.
#pragma once

#include "monitor/report/excerpt.h"

GString *page_render(const json_t *report, Evidence *evidence, const Excerpt *excerpt);
