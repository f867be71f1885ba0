# The whole system on one machine, filled with a simulated school: see docs/deployment.md.
name: trustcast

x-trustcast: &trustcast
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    TRUSTCAST_DATABASE_URL: postgresql://trustcast:${POSTGRES_PASSWORD:-simulated}@postgres:5432/trustcast
    TRUSTCAST_PUBLIC_URL: http://127.0.0.1:8000
    TRUSTCAST_KAFKA__BROKERS: kafka:19092
    TRUSTCAST_SMTP__HOST: mail
    TRUSTCAST_SMTP__PORT: "1025"
    TRUSTCAST_SMTP__SECURITY: none
    TRUSTCAST_SMTP__SENDER: trustcast@school.example
    TRUSTCAST_DEFAULTS__RECIPIENTS: '["managers@school.example"]'
    TRUSTCAST_ALERTS_BY: ${ALERTS_BY:-alertmanager}
    TRUSTCAST_OPENID: ${OPENID:-{}}
    TRUSTCAST_OPENID__CLIENT_SECRET: ${OPENID_CLIENT_SECRET:-}
    TRUSTCAST_LTI: ${LTI:-{}}

services:
  trustcast:
    <<: *trustcast
    command: [serve]
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      fill: {condition: service_completed_successfully}
      topic: {condition: service_completed_successfully}
      mail: {condition: service_started}

  fill:
    <<: *trustcast
    command: [demo, --fill]
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: &postgres postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: trustcast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-simulated}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that initialises the data listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=trustcast]
      interval: 3s
      retries: 40

  grafana-role:
    image: *postgres
    command: [psql, "--set=password=${GRAFANA_STORE_PASSWORD:-aggregates}", --file=/reader.sql]
    environment:
      PGHOST: postgres
      PGUSER: trustcast
      PGPASSWORD: ${POSTGRES_PASSWORD:-simulated}
    volumes: ["./config/grafana/reader.sql:/reader.sql:ro"]
    depends_on:
      fill: {condition: service_completed_successfully}

  kafka:
    image: &kafka apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, "--bootstrap-server=kafka:19092", --list]
      interval: 30s
      timeout: 30s
      start_period: 2m

  topic:
    image: *kafka
    command:
      - /opt/kafka/bin/kafka-topics.sh
      - --bootstrap-server=kafka:19092
      - --create
      - --if-not-exists
      - --topic=trustcast-events
      - --partitions=6
    depends_on:
      kafka: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=400d
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./config/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./config/alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]

  grafana:
    image: grafana/grafana:12.4.4
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"  # as a viewer, of aggregates
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:-admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/trustcast-overview.json
      PROMETHEUS_URL: http://prometheus:9090
      STORE_ADDRESS: postgres:5432
      STORE_DATABASE: trustcast
      STORE_SSLMODE: disable
      STORE_PASSWORD: ${GRAFANA_STORE_PASSWORD:-aggregates}
    volumes:
      - ./config/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./config/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./config/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      grafana-role: {condition: service_completed_successfully}

  mail:
    image: axllent/mailpit:v1.27
    restart: unless-stopped
    ports: ["127.0.0.1:8025:8025"]

volumes:
  alertmanager:
  grafana:
  kafka:
  postgres:
  prometheus:
