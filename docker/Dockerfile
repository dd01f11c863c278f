# Targets: `api` (no torch), `worker` (CPU) and `worker-gpu` (CUDA).

FROM python:3.11.13-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1
# LightGBM's wheel uses the system's OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
WORKDIR /build
COPY pyproject.toml constraints.txt ./
RUN pip install "pip>=25.1" \
    && pip install --constraint constraints.txt --group api \
    && useradd --uid 10001 --create-home stencil \
    && install --directory --owner stencil --group stencil /var/lib/stencil/artifacts

FROM base AS wheel
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM base AS api
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001
WORKDIR /home/stencil
EXPOSE 8000
CMD ["stencil", "api", "--host", "0.0.0.0"]

FROM base AS worker
# PyTorch's own CPU build, which is gigabytes smaller than the CUDA build that pip takes by default.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps --constraint constraints.txt --index-url "$TORCH_INDEX" torch
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --constraint constraints.txt /wheel/*.whl
USER 10001
WORKDIR /home/stencil
CMD ["stencil", "worker"]

FROM base AS worker-gpu
# torch sends some products on CUDA through Triton, which compiles its launcher at run time.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
RUN pip install --constraint constraints.txt torch
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --constraint constraints.txt /wheel/*.whl
USER 10001
WORKDIR /home/stencil
CMD ["stencil", "worker"]
