#include "sandbox/home/home.h"

const char *const home_variants[] = {"next-year", "ci", "other-user", NULL};

bool home_build(struct home *home, const struct home_request *request, struct error *err)
{
    (void)request;
    home->files = tree_new();
    home->environment = g_strsplit("HOME=/home/sam USER=sam LOGNAME=sam SHELL=/bin/bash "
                                   "LANG=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/bin",
                                   " ", -1);
    home->host_name = g_strdup("laptop");
    home->folder = g_strdup("/home/sam");
    home->project = g_strdup("/home/sam/project");
    home->facts = json_pack("{s:s, s:s, s:s, s:s}", "user", "sam", "host", home->host_name, "home",
                            home->folder, "project", home->project);
    home->decoys = json_pack("{s:i, s:[]}", "format", 1, "decoys");
    return tree_add(home->files, home->project + 1, S_IFDIR | 0755, NULL, err) &&
           tree_add_text(home->files, "etc/passwd", 0644,
                         "root:x:0:0:root:/root:/bin/bash\nsam:x:1000:1000::/home/sam:/bin/bash\n",
                         err) &&
           tree_add_text(home->files, "etc/group", 0644, "root:x:0:\nsam:x:1000:\n", err) &&
           tree_add_text(home->files, "etc/hosts", 0644, "127.0.0.1 localhost laptop\n", err);
}

void home_clear(struct home *home)
{
    g_clear_pointer(&home->files, tree_free);
    g_clear_pointer(&home->environment, g_strfreev);
    g_clear_pointer(&home->host_name, g_free);
    g_clear_pointer(&home->folder, g_free);
    g_clear_pointer(&home->project, g_free);
    g_clear_pointer(&home->facts, json_decref);
    g_clear_pointer(&home->decoys, json_decref);
}
