FROM rust:1-alpine AS build
# ring and mimalloc have parts in C. Alpine's Rust targets musl, and links statically.
RUN apk add --no-cache ca-certificates gcc musl-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin kmolt

FROM scratch
# For a kubeconfig that names no certificate authority, and for OIDC.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /LICENSE
COPY --from=build /src/target/release/kmolt /kmolt
USER 65532:65532
ENTRYPOINT ["/kmolt"]
