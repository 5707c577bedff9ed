# Space Combat's dedicated server. Build it from the root of the repository:
#
#     docker build -f deploy/Dockerfile -t space-combat .

FROM rust:1.95-bookworm AS build
WORKDIR /muster
COPY . .
RUN cargo build --release --locked -p space-combat

FROM debian:bookworm-slim
COPY --from=build /muster/target/release/space-combat /usr/local/bin/
# The server's key and its saves. Mount a volume here for matches to outlast the container.
RUN install -d -o 10001 -g 10001 /state
USER 10001:10001
EXPOSE 7777/udp 9090/tcp
ENTRYPOINT ["space-combat", "serve", "--port", "7777", "--state", "/state"]
CMD ["--admin", "0.0.0.0:9090"]
