# torch's Linux wheels bring their own CUDA libraries, so each image uses a GPU under
# `docker run --gpus all` and the CPU otherwise.
FROM python:3.12-slim AS base

# Triton builds its launcher with the system's C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml setup.py README.md NOTICE /src/
COPY conf /src/conf
COPY rdv_torch /src/rdv_torch
RUN pip install --no-cache-dir "/src[heic,pdf,postgres,serve,svg,xlsx]" && rm -rf /src

# Linux gives its first user the number 1000, so on most machines this one owns a mounted folder.
RUN useradd --uid 1000 --no-create-home rdv \
    && install --directory --owner rdv --group rdv /work
USER 1000:1000

# Everything that a run writes goes below /work, so any --user can run it on a mounted folder.
ENV RDV_DATA=/data \
    RDV_CACHE=/work/.cache/rdv_torch \
    NUMBA_CACHE_DIR=/work/.cache/numba \
    TRITON_CACHE_DIR=/work/.cache/triton \
    MPLCONFIGDIR=/work/.cache/matplotlib \
    USER=rdv \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
WORKDIR /work


# `docker build --target service` makes this image, which has a health check.
FROM base AS service

EXPOSE 8000
# Urllib raises on any status but success. The first start compiles the kernels, which takes long.
HEALTHCHECK --interval=30s --timeout=10s --start-period=180s \
    CMD no_proxy=127.0.0.1 python -c \
    "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health')"

# The service takes up to 30 s to finish its requests, and Docker kills it after 10 s. No image can
# change that, so run it with `--stop-timeout 45`.
ENTRYPOINT ["rdv", "serve", "--host", "0.0.0.0"]


# This is the default image. An experiment answers on no port, so it has no health check.
FROM base AS experiments

ENTRYPOINT ["python", "-m", "rdv_torch.train"]
CMD ["+experiment=demo"]
