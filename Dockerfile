FROM rust:1-alpine AS build
# ring and mimalloc have parts in C. Alpine's Rust targets musl, and links statically.
RUN apk add --no-cache bash ca-certificates gcc musl-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin kmolt
RUN packaging/image/files target/release/kmolt /image

# packaging/image/build runs this stage alone, on a binary that exists already.
FROM scratch
COPY --from=build /image/ /
USER 65532:65532
ENTRYPOINT ["/kmolt"]
