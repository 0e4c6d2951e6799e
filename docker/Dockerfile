# One image for every service. From the repository's root:
#   docker build --file docker/Dockerfile --target cpu .      (or --target cuda)

FROM python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/opt/nightbench/constraints.txt \
    AIRFLOW_HOME=/home/nightbench/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/nightbench/dags \
    AIRFLOW__CORE__PLUGINS_FOLDER=/opt/nightbench/plugins \
    AIRFLOW__CORE__LOAD_EXAMPLES=false \
    GX_ANALYTICS_ENABLED=false \
    HF_HUB_DISABLE_TELEMETRY=1
# The sandbox for code that models write; compose.yaml has what a container must allow it.
RUN apt-get update && apt-get install --yes --no-install-recommends bubblewrap nodejs \
    && rm -r /var/lib/apt/lists/*
# Volumes take their owner from these folders.
RUN useradd --create-home --uid 10001 nightbench \
    && install --directory --owner nightbench /home/nightbench/airflow /home/nightbench/.cache
COPY . /opt/nightbench
WORKDIR /home/nightbench

# PyPI's torch brings its own CUDA libraries; the host needs only NVIDIA's container toolkit.
FROM base AS cuda
# Triton compiles a C launcher for each kernel when it is first used, and vLLM some C++.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc g++ libc6-dev \
    && rm -r /var/lib/apt/lists/*
RUN pip install "/opt/nightbench[postgres]"
# vLLM pins its own torch and numpy, so it has an environment to itself.
RUN python -m venv /opt/vllm && env -u PIP_CONSTRAINT /opt/vllm/bin/pip install vllm==0.32.0
ENV NIGHTBENCH_VLLM=/opt/vllm/bin/vllm
USER 10001
CMD ["nightbench", "--help"]

FROM base AS cpu
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch \
    && pip install "/opt/nightbench[postgres]"
USER 10001
CMD ["nightbench", "--help"]
