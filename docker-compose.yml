# The team set-up. Copy .env.example to .env first; docs/operations.md has the rest.
name: memeval

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-workbench: &workbench
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgresql://memeval@postgres/memeval
    # Apart from the URL, so that no character in it needs escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    REDIS_URL: redis://redis:6379/0
    MEMEVAL_HOME: /data
    MEMEVAL_URL: ${MEMEVAL_URL:-}
    MEMEVAL_LOG_LEVEL: ${MEMEVAL_LOG_LEVEL:-info}
  # It holds the generated secret key, and uploads on their way from the web server to a worker.
  volumes: ["home:/data"]
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_started

services:
  migrate:
    <<: *workbench
    command: memeval migrate
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *workbench
    command: >-
      gunicorn memeval_site.wsgi --bind 0.0.0.0:8000 --preload --threads 4
      --workers ${WEB_WORKERS:-3} --no-control-socket
    ports: ["${WEB_LISTEN:-127.0.0.1:8000}:8000"]
    stop_grace_period: 35s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from http.client import HTTPConnection as C; c = C("127.0.0.1:8000", timeout=8);
          c.request("GET", "/healthz"); exit(c.getresponse().status != 200)
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *workbench
    command: celery --app memeval_site worker --pool threads --without-gossip --without-mingle
    deploy:
      replicas: ${WORKER_REPLICAS:-1}
    # Time to finish the model calls in flight and hand the jobs back.
    stop_grace_period: 2m
    healthcheck:
      test:
        - CMD
        - memeval
        - shell
        - --no-imports
        - --command
        - from memeval_site.operations.health import require_worker; require_worker()
      interval: 60s
      timeout: 30s
      start_period: 30s

  beat:
    <<: *workbench
    command: celery --app memeval_site beat --schedule beat-schedule
    healthcheck:
      test: ["CMD-SHELL", "find . -maxdepth 1 -name 'beat-schedule*' -mmin -5 | grep -q ."]
      interval: 60s
      start_period: 30s

  postgres:
    <<: *service
    image: postgres:17
    shm_size: 256mb
    environment:
      POSTGRES_USER: memeval
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets the database up answers on the socket too.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "memeval"]
      interval: 5s
      start_period: 30s

  redis:
    <<: *service
    image: redis:7.2
    # It only wakes workers. Jobs are rows in the database, so it needs no disk.
    command: ["redis-server", "--save", ""]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s

volumes:
  database:
  home:
