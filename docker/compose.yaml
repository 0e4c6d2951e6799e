# docs/guides/operations.md says how to start this, and what of it has been run.
name: nightbench

x-s3: &s3
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run docker/secrets.sh}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run docker/secrets.sh}
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_EC2_METADATA_DISABLED: "true"
  HF_TOKEN: ${HF_TOKEN:-}

x-airflow-settings: &airflow-settings
  <<: *s3
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run docker/secrets.sh}@postgres:5432/airflow
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run docker/secrets.sh}
  AIRFLOW__CORE__PARALLELISM: "4"
  AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
  AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run docker/secrets.sh}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run docker/secrets.sh}
  NIGHTBENCH_STORE: s3://nightbench/store
  NIGHTBENCH_SUITES: /suites
  NIGHTBENCH_SCHEDULER: tcp://dask-scheduler:8786
  NIGHTBENCH_POOL: nightbench
  NIGHTBENCH_MODEL_ROOTS: s3://nightbench/checkpoints
  NIGHTBENCH_WEBHOOK_URL: ${WEBHOOK_URL:-}

x-health: &health
  interval: 20s
  timeout: 20s
  retries: 5
  start_period: 90s

x-image: &image
  build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-airflow: &airflow
  <<: *image
  environment: *airflow-settings
  volumes:
    - airflow:/home/nightbench/airflow
    - cache:/home/nightbench/.cache
    - ${SUITES:-./suites}:/suites:ro
  depends_on:
    prepare: {condition: service_completed_successfully}

x-worker: &worker
  <<: *image
  environment: *s3
  volumes: ["cache:/home/nightbench/.cache"]
  depends_on:
    dask-scheduler: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8790/health').raise_for_status()"]

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/secrets.sh}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -volume.max=0
      -master.volumeSizeLimitMB=1024 -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment: *s3
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/status"]

  prepare:
    <<: *airflow
    restart: "no"
    command: python /opt/nightbench/docker/prepare.py
    environment:
      <<: *airflow-settings
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run docker/secrets.sh}
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: airflow api-server --host 0.0.0.0 --port 8080
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8080/api/v2/version').raise_for_status()"]

  scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *airflow
    command: airflow dag-processor
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  dask-scheduler:
    <<: *image
    command: dask scheduler --host 0.0.0.0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8787/health').raise_for_status()"]

  # With a memory limit, Dask would count a model as a leak and restart its worker.
  worker:
    <<: *worker
    command: >-
      dask worker tcp://dask-scheduler:8786 --nthreads 1 --memory-limit 0 --resources CPU=1
      --no-dashboard --dashboard-address 127.0.0.1:8790
    # What bubblewrap needs to make a sandbox. The worker is still not root, and has no capability.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined  # To make namespaces.
      - apparmor=unconfined  # To mount in them.
      - systempaths=unconfined  # A new /proc is refused while parts of the old one are covered.
    deploy: {replicas: 2}

  # NVIDIA's runtime covers a part of /proc, so this one has no sandbox. Code goes to `CPU=1`.
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    command: >-
      dask worker tcp://dask-scheduler:8786 --nthreads 1 --memory-limit 0 --resources GPU=1
      --no-dashboard --dashboard-address 127.0.0.1:8790
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  airflow:
  cache:
  postgres:
  s3:
