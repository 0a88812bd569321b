# torch's Linux wheels bring their own CUDA libraries, so this one image uses a GPU under
# `docker run --gpus all` and the CPU otherwise.
FROM python:3.12-slim

# Triton builds its launcher with the system's C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml setup.py README.md /src/
COPY conf /src/conf
COPY rdv_torch /src/rdv_torch
RUN pip install --no-cache-dir "/src[heic,pdf,serve]" && rm -rf /src

# Everything that a run writes goes below /work, so any --user can run it on a mounted folder.
ENV RDV_DATA=/data \
    RDV_CACHE=/work/.cache/rdv_torch \
    NUMBA_CACHE_DIR=/work/.cache/numba \
    TRITON_CACHE_DIR=/work/.cache/triton \
    MPLCONFIGDIR=/work/.cache/matplotlib \
    USER=rdv \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
WORKDIR /work

# For `--entrypoint rdv IMAGE serve --host 0.0.0.0`.
EXPOSE 8000

ENTRYPOINT ["python", "-m", "rdv_torch.train"]
CMD ["+experiment=demo"]
