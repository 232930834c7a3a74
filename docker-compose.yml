# A team's Longdive on one host. See docs/deploy.md.
name: longdive

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # It rotates its files.

x-team: &team
  TEMPORAL_ADDRESS: temporal:7233
  TEMPORAL_NAMESPACE: longdive
  TEMPORAL_UI_URL: http://127.0.0.1:8080
  LONGDIVE_DATABASE_URL: postgresql://longdive:${POSTGRES_PASSWORD:?Put a secret in .env, as docs/deploy.md shows}@postgres:5432/longdive
  LONGDIVE_HOME: /tmp/longdive
  LONGDIVE_LOG_FORMAT: json

x-longdive: &longdive
  <<: *confined
  build: .
  init: true
  env_file: .env
  stop_grace_period: 1h  # A worker exits as soon as its calls in flight have ended. Keep it above any drain_seconds.
  depends_on:
    postgres: {condition: service_healthy}
    temporal-namespace: {condition: service_completed_successfully}

x-temporal-job: &temporal-job
  <<: *confined
  image: temporalio/admin-tools:1.31.0
  user: "1000:1000"
  restart: on-failure:10
  entrypoint: [/bin/sh]
  volumes: ["./deploy:/deploy:ro"]

services:
  postgres:
    <<: *confined
    image: postgres:16.10-bookworm
    user: postgres
    command: [postgres, --max_connections=300, --shared_buffers=256MB]
    shm_size: 256m
    environment:
      POSTGRES_USER: longdive
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens on a socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=longdive]
      interval: 5s
      start_period: 60s

  temporal-schema:
    <<: *temporal-job
    command: [/deploy/temporal-schema.sh]
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?}
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    <<: *confined
    image: temporalio/server:1.31.0
    user: "1000:1000"
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: longdive
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?}
      BIND_ON_IP: 0.0.0.0
      NUM_HISTORY_SHARDS: "64"  # Fixed for good at the first start.
      DYNAMIC_CONFIG_FILE_PATH: /deploy/temporal.yaml
    ports: ["127.0.0.1:7233:7233"]
    volumes: ["./deploy:/deploy:ro"]
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      start_period: 120s

  temporal-namespace:
    <<: *temporal-job
    command: [/deploy/temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: longdive
    depends_on:
      temporal: {condition: service_healthy}

  temporal-ui:
    <<: *confined
    image: temporalio/ui:2.49.1
    user: temporal
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: longdive
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
      # Histories are encrypted. The browser has them decrypted by `web`, once it is signed in there.
      TEMPORAL_CODEC_ENDPOINT: http://127.0.0.1:8765/temporal-codec
      TEMPORAL_CODEC_INCLUDE_CREDENTIALS: "true"
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      temporal: {condition: service_healthy}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *longdive
    command: [longdive, worker]
    scale: 2
    environment:
      <<: *team
      LONGDIVE_METRICS_ADDRESS: 0.0.0.0:9464
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9464); c.request('GET', '/metrics'); assert b'temporal_num_pollers' in c.getresponse().read()"]
      interval: 15s
      start_period: 60s

  web:
    <<: *longdive
    command: [longdive, serve, --host, 0.0.0.0, --port, "8765"]
    environment:
      <<: *team
      LONGDIVE_ACCESS_TOKEN: ${LONGDIVE_ACCESS_TOKEN:?Put a secret in .env, as docs/deploy.md shows}
    ports: ["127.0.0.1:8765:8765"]
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/'); assert c.getresponse().status < 500"]
      interval: 15s
      start_period: 60s

  searxng:
    <<: *confined
    profiles: [searxng]
    image: searxng/searxng:2026.10.4-d48c4b555
    user: "977:977"
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:?Put a secret in .env, as docs/deploy.md shows}
    volumes:
      - ./deploy/searxng.yml:/etc/searxng/settings.yml:ro
      - searxng:/var/cache/searxng
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 15s
      start_period: 30s

volumes:
  postgres:
  searxng:
