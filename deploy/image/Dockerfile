# docker build --file deploy/image/Dockerfile --tag tonewire .
FROM python:3.13.11-slim-trixie AS base

FROM base AS build
ARG EXTRAS=avro,aws,desk,fast,protobuf
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip sh deploy/image/install.sh /opt/tonewire "$EXTRAS"

FROM base
COPY --from=build /opt/tonewire /opt/tonewire
# A container can write to /dev/shm even when its file system is read-only.
ENV NUMBA_CACHE_DIR=/dev/shm/tonewire
# Nothing here multiplies matrices, and OpenBLAS would start a thread for each of the node's cores.
ENV OPENBLAS_NUM_THREADS=1
ENV PATH=/opt/tonewire/bin:$PATH
ENV TONEWIRE_METRICS_HOST=0.0.0.0
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["/opt/tonewire/bin/start"]
CMD ["run"]
