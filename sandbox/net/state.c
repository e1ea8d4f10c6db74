#include "sandbox/net/state.h"

#include "sandbox/net/names.h"

struct peer peer_new(const struct internet *net, const struct endpoint *destination,
                     uint16_t local_port)
{
    return (struct peer){*destination, local_port, names_find(net->names, &destination->address),
                         address_format(&destination->address)};
}

const char *peer_host(const struct peer *peer)
{
    return peer->name ? peer->name : peer->ip.text;
}

struct exchange_record peer_record(const struct peer *peer, enum exchange_kind kind,
                                   int64_t start_us)
{
    return (struct exchange_record){.kind = kind,
                                    .start_us = start_us,
                                    .host = peer_host(peer),
                                    .destination = peer->destination,
                                    .local_port = peer->local_port};
}

void internet_record(struct internet *net, const struct exchange_record *record)
{
    net->witness.record(net->witness.context, record);
}

const char *internet_hit_limit(struct internet *net, const char *name)
{
    net->witness.limit_hit(net->witness.context, name);
    return name;
}

void internet_trouble(struct internet *net, const struct error *cause)
{
    net->witness.trouble(net->witness.context, cause);
}
