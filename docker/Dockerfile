# skillrun, and the tools that skills expect. Build it from the top of the source tree:
#   docker build -f docker/Dockerfile -t skillrun .
# docker/README.md says how to run it.

# Debian 12, or a system with the same package names.
ARG BASE=debian:12-slim

FROM ${BASE} AS base
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update

# A stage of its own, so that a change to other groups does not install everything again.
FROM base AS lists
COPY scripts/packages.txt /
RUN awk '$1 ~ /^(build|package)$/ { $1 = ""; print }' /packages.txt >/build.txt && \
    awk '$1 ~ /^(jail|image)$/ { $1 = ""; print }' /packages.txt >/tools.txt

FROM base AS builder
ARG DEBIAN_FRONTEND=noninteractive
COPY --from=lists /build.txt /
RUN xargs -a /build.txt apt-get satisfy --yes --no-install-recommends

FROM builder AS build
COPY . /source
RUN cmake -S /source -B /build -G Ninja -DCMAKE_BUILD_TYPE=Release && \
    cmake --build /build --target package

FROM ${BASE} AS tools
ARG DEBIAN_FRONTEND=noninteractive
COPY --from=lists /tools.txt /tmp/
RUN apt-get update && xargs -a /tmp/tools.txt apt-get satisfy --yes --no-install-recommends && \
    apt-get clean && rm -r /tmp/tools.txt /var/lib/apt/lists/*

# An npm package, such as @anthropic-ai/claude-code@VERSION. It lands in /usr/local.
ARG AGENT_CLI=
RUN if [ -n "$AGENT_CLI" ]; then \
        apt-get update && apt-get install --yes --no-install-recommends npm && \
        npm install --global --cache /tmp/npm "$AGENT_CLI" && \
        apt-get clean && rm -r /tmp/npm /var/lib/apt/lists/*; \
    fi

FROM tools
ARG DEBIAN_FRONTEND=noninteractive
COPY --from=build /build/skillrun_*.deb /tmp/
RUN apt-get update && apt-get install --yes --no-install-recommends /tmp/skillrun_*.deb && \
    apt-get clean && rm -r /tmp/skillrun_*.deb /var/lib/apt/lists/* && \
    useradd --create-home --uid 1000 analyst

USER 1000:1000
WORKDIR /home/analyst
ENTRYPOINT ["skillrun"]
CMD ["--help"]
