// Names with all that differs from run to run taken out: the persona, pids, times, random parts.
#pragma once

#include "monitor/evidence/events.h"

typedef struct normal_form NormalForm;

NormalForm *normal_form_new(const Evidence *evidence);
void normal_form_free(NormalForm *form);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NormalForm, normal_form_free)

// Show it every event, in order: it learns which names mkstemp() and mkdtemp() made up.
void normal_form_learn(NormalForm *form, const struct event *event);

// PATH from "SKILL", "PLUGIN", "PROJECT" or "~", for people.
char *short_path(const NormalForm *form, const char *path);

// Whether PATH is a folder that is there only if some hash begins with its name. git looks for one.
bool exists_by_chance(const char *path);

// Equal for names that mean the same thing in two runs. The first takes a short_path().
char *normal_path(const NormalForm *form, const char *path);
char *normal_host(const NormalForm *form, const char *host);
char *normal_sentence(const NormalForm *form, const char *sentence);
