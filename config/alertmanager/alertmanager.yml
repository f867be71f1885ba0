# As it stands, this delivers to the mail viewer of compose.yaml. For a real mail server, change
# `global` (and remove `smtp_require_tls`), the two addresses, and the link in trustcast.tmpl.
global:
  smtp_smarthost: mail:1025
  smtp_from: trustcast@school.example
  smtp_require_tls: false

templates:
  - trustcast.tmpl

route:
  receiver: operators
  group_by: [namespace, alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: ['audience="nobody"']
      receiver: nobody
    - matchers: ['audience="managers"']
      receiver: managers
      group_by: [namespace]  # one e-mail for a run, however many courses it has
      group_wait: 15m  # make these two longer than a weekly run takes
      group_interval: 15m
      repeat_interval: 120h  # Alertmanager forgets what it sent after this long, by default

inhibit_rules:
  - source_matchers: ['alertname="TrustcastAlertMuted"']
    target_matchers: ['audience="managers"']
    equal: [namespace, program, course, year, model, kind, scope]

receivers:
  - name: nobody
  - name: operators
    email_configs:
      - &mail
        to: operators@school.example
        send_resolved: true
        headers:
          Subject: '{{ template "trustcast.subject" . }}'
        text: '{{ template "trustcast.text" . }}'
        html: '{{ template "trustcast.html" . }}'
  - name: managers
    email_configs:
      - <<: *mail
        to: managers@school.example
