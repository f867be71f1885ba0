image:
  # Build it from the Dockerfile and push it to a registry of your own.
  repository: ""
  tag: ""  # the chart's appVersion if empty
  pullPolicy: IfNotPresent
  pullSecrets: []

database:
  # postgresql, or sqlite: one pod that does everything (see ../examples/sqlite.yaml).
  kind: postgresql
  # The Secret that holds postgresql://USER:PASSWORD@HOST/DATABASE. It must exist before the install.
  secret: {name: trustcast-database, key: url}
  # The claim for SQLite's file, which an uninstall leaves in place.
  volume: {size: 10Gi, storageClass: ""}

# The content of trustcast.toml. No secret is accepted here.
settings: {}

# Settings that come from Secrets, by the name of their variable:
#   TRUSTCAST_SMTP__PASSWORD: {name: mail, key: password}
#   TRUSTCAST_OPENID__CLIENT_SECRET: {name: openid, key: secret}
#   TRUSTCAST_MOODLE__DATABASE_URL: {name: moodle, key: url}
#   TRUSTCAST_CHANNELS__TEAMS__URL: {name: chat, key: teams}
secrets: {}

# Further variables, such as FORWARDED_ALLOW_IPS.
env: {}

web:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 4Gi}

# Deployed when settings.kafka.brokers is set. Replicas beyond the topic's partitions stay idle.
consumer:
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}

scheduler:
  replicas: 1
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 4Gi}

migration:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# For every pod. Volumes bring files such as Kafka's certificates or e-mail templates.
pods:
  user: 10001  # null where the cluster assigns users, as OpenShift does
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  volumes: []
  volumeMounts: []

ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""  # the controller's default certificate if empty
  annotations: {}

networkPolicy:
  enabled: false
  # Who may reach the web pods (the ingress controller, Prometheus); nobody reaches the others.
  from: []
  # If there are any, the only rules by which pods may connect out. Remember DNS.
  egress: []

# These two need the Prometheus Operator; its selectors decide which labels they must carry.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# One ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
