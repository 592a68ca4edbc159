# The Collector's image has no program that can ask for a URL, which a health check needs.
FROM otel/opentelemetry-collector-contrib:0.165.1 AS collector
COPY --from=busybox:1.37.0-musl /bin/busybox /bin/wget

FROM --platform=$BUILDPLATFORM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags '-s -w' -o /out/ ./cmd/...

# The binaries link glibc, to be able to load the embedded ClickHouse.
FROM debian:12.12-slim AS spanledger
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home spanledger
COPY --from=build /out/ /usr/local/bin/
USER 10001
WORKDIR /home/spanledger
CMD ["spanledger", "--help"]
