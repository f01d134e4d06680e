# Headrace on one machine. Its settings go into .env: see docs/deploying.md.
name: headrace

x-headrace: &headrace
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgresql://headrace:${POSTGRES_PASSWORD:?Put a POSTGRES_PASSWORD of letters and digits into .env}@postgres/headrace
    CELERY_BROKER_URL: redis://redis:6379/0
  volumes:
    - data:/data
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  migrate:
    <<: *headrace
    command: headrace migrate --no-input
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *headrace
    ports:
      - 127.0.0.1:8000:8000
    stop_grace_period: 35s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
      interval: 15s
      start_period: 60s

  worker:
    <<: *headrace
    command: celery --quiet --app config.celery worker --queues executions --without-gossip --without-mingle
    stop_grace_period: 2m

  chores:
    <<: *headrace
    command: celery --quiet --app config.celery worker --queues chores --pool threads --concurrency 8 --without-gossip --without-mingle
    stop_grace_period: 30s

  beat:
    <<: *headrace
    command: celery --quiet --app config.beat beat

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: headrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP, which the server that only sets up the database does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, headrace]
      interval: 3s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    # It only wakes workers, so it keeps nothing on disk.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s

volumes:
  data:
  postgres:
