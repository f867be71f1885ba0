# PostgreSQL, Kafka over TLS with a password, and every optional object.
settings:
  kafka:
    brokers: kafka.school.example:9093
    security_protocol: SASL_SSL
    sasl_mechanism: SCRAM-SHA-512
    username: trustcast
    ssl_ca: /etc/kafka/ca.crt
  smtp: {host: mail.school.example, port: 587, username: trustcast, sender: trustcast@school.example}
  openid:
    issuer: https://id.school.example/realms/school
    client_id: trustcast
    roles_claim: realm_access.roles
    roles: {administrator: [trustcast-admins]}
  lti:
    canvas:
      issuer: https://canvas.instructure.com
      client_id: "10000000000002"
      deployments: ["5:d3a2504b"]
      auth_url: https://sso.canvaslms.com/api/lti/authorize_redirect
      keys_url: https://sso.canvaslms.com/api/lti/security/jwks
  defaults:
    recipients: [managers@school.example]
  courses:
    Physics 101: {delay_hours: 72, leave_out: ["2020"]}

secrets:
  TRUSTCAST_KAFKA__PASSWORD: {name: trustcast-kafka, key: password}
  TRUSTCAST_OPENID__CLIENT_SECRET: {name: trustcast-openid, key: secret}
  TRUSTCAST_SMTP__PASSWORD: {name: trustcast-mail, key: password}

# Whose X-Forwarded-For header to believe: the network of the ingress controller's pods.
env: {FORWARDED_ALLOW_IPS: 10.42.0.0/16}

consumer: {replicas: 3}
scheduler: {replicas: 2}

pods:
  volumes:
    - {name: kafka, secret: {secretName: trustcast-kafka, items: [{key: ca.crt, path: ca.crt}]}}
  volumeMounts:
    - {name: kafka, mountPath: /etc/kafka, readOnly: true}

ingress: {enabled: true, host: trustcast.school.example, className: traefik, tlsSecret: trustcast-tls}

networkPolicy:
  enabled: true
  from:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: traefik}}
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}

serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}
dashboards: {enabled: true}
