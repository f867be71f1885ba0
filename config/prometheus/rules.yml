# Every replica reads its metrics from the same store, so the rules take `max` over replicas, never
# `sum`. `namespace` keeps installations apart on Kubernetes, and is absent elsewhere.
groups:
  - name: trustcast-trust
    rules:
      # 1 while a manager's mute lasts, and 0 once it has ended. Each series has the labels of its
      # alert, and `until`.
      - record: trustcast:alert_mute:max
        expr: |
          (
            (
              max by (namespace, course, year, scope, kind, until) (trustcast_alert_muted{model="", program=""})
              or max by (namespace, course, year, model, kind, until) (trustcast_alert_muted{model!=""})
              or max by (namespace, program, until) (trustcast_alert_muted{program!=""})
            )
            unless on (namespace) trustcast_alerts_by{channel="outbox"} == 1
          )
          or (trustcast:alert_mute:max unless on (namespace) trustcast_alerts_by)

      # Sent to nobody. It keeps Alertmanager from reporting a muted alert as resolved.
      - alert: TrustcastAlertMuted
        expr: trustcast:alert_mute:max == 1
        labels: {severity: none, audience: nobody}
        annotations:
          summary: An alert is muted until {{ $labels.until }}
          runbook: docs/runbook.md#trustcastalertmuted

      # Alertmanager would not repeat an alert that it sent a few days ago, so this one tells people.
      - alert: TrustcastMuteEnded
        expr: trustcast:alert_mute:max == 0
        labels: {severity: warning, audience: managers}
        annotations:
          summary: Reminder after a mute
          description: The alert was muted until {{ $labels.until }}, and still fires.
          runbook: docs/runbook.md#trustcastmuteended

      # Trustcast decides on these alerts; Prometheus only carries them, and not while Trustcast's
      # outbox sends them. The last value is held while the service cannot be scraped, so that a
      # restart does not resolve an alert and fire it again.
      - record: trustcast:alert_to_send:max
        expr: |
          (
            max by (namespace, course, year, scope, kind) (trustcast_alert_firing)
            unless on (namespace) trustcast_alerts_by{channel="outbox"} == 1
          )
          or (trustcast:alert_to_send:max unless on (namespace) trustcast_alerts_by)

      - alert: TrustcastTrustDrop
        expr: |
          trustcast:alert_to_send:max{kind="trust_drop", scope!="overall"} == 1
          unless ignoring (until) trustcast:alert_mute:max == 1
        labels: {severity: warning, audience: managers}
        annotations:
          summary: >-
            Trust in the {{ reReplaceAll "_" " " $labels.scope }} predictions has dropped
          description: >-
            {{ $of := printf "{namespace=%q,course=%q,year=%q,scope=%q,view='revised'}"
            $labels.namespace $labels.course $labels.year $labels.scope -}}
            {{ with printf "max(trustcast_trust_level%s)" $of | query -}}
            The level is {{ . | first | value | printf "%.2f" }}
            {{- with printf "max(trustcast_trust_expected_level%s)" $of | query -}}
            , where {{ . | first | value | printf "%.2f" }} is expected{{ end }}. {{ end -}}
            {{ if printf "trustcast_withheld{namespace=%q,course=%q,year=%q,scope=%q,view='revised',figure='level'}"
            $labels.namespace $labels.course $labels.year $labels.scope | query -}}
            The level is withheld, since too few learners are in this class. {{ end -}}
            Check the latest marks for a wrong scale or a missing batch, and ask teachers to treat
            these predictions with care.
          runbook: docs/runbook.md#trustcasttrustdrop

      - alert: TrustcastDataGap
        expr: |
          trustcast:alert_to_send:max{kind="data_gap", scope!="predictions"} == 1
          unless ignoring (until) trustcast:alert_mute:max == 1
        labels: {severity: warning, audience: managers}
        annotations:
          summary: Data on {{ $labels.scope }} is far from what is expected
          description: >-
            This week's predictions are doubtful. Check that the platform still sends its
            {{ $labels.scope }}, and that the course's holidays and due dates are right.
          runbook: docs/runbook.md#trustcastdatagap

      - alert: TrustcastLeavers
        expr: |
          trustcast:alert_to_send:max{kind="leavers"} == 1
          unless ignoring (until) trustcast:alert_mute:max == 1
        labels: {severity: warning, audience: managers}
        annotations:
          summary: The number of learners who withdraw is far from what is expected
          description: >-
            Compare the withdrawals with the registry's. If they are right, ask the teachers what
            has changed.
          runbook: docs/runbook.md#trustcastleavers

      # Not while its courses' own alerts say all that there is to say.
      - record: trustcast:program_alert_to_send:max
        expr: |
          (
            max by (namespace, program) (trustcast_program_alert_announced)
            unless on (namespace) trustcast_alerts_by{channel="outbox"} == 1
          )
          or (trustcast:program_alert_to_send:max unless on (namespace) trustcast_alerts_by)

      - alert: TrustcastProgramTrustDrop
        expr: |
          trustcast:program_alert_to_send:max == 1
          unless ignoring (until) trustcast:alert_mute:max == 1
        labels: {severity: warning, audience: managers}
        annotations:
          summary: Trust has dropped across the program {{ $labels.program }}
          description: >-
            Taken together, its courses' new work contradicts their recent predictions. Look for
            what they share, such as an export or a marking scale.
          runbook: docs/runbook.md#trustcastprogramtrustdrop

      # A school's own models, served or watched. The same holds for these as for the alerts above.
      - record: trustcast:model_alert_to_send:max
        expr: |
          (
            max by (namespace, course, year, model, kind) (trustcast_model_alert_firing)
            unless on (namespace) trustcast_alerts_by{channel="outbox"} == 1
          )
          or (trustcast:model_alert_to_send:max unless on (namespace) trustcast_alerts_by)

      - alert: TrustcastModelTrustDrop
        expr: |
          trustcast:model_alert_to_send:max{kind="trust_drop"} == 1
          unless ignoring (until) trustcast:alert_mute:max == 1
        labels: {severity: warning, audience: managers}
        annotations:
          summary: Trust in the model {{ $labels.model }} has dropped
          description: >-
            Its predictions do not fit what Trustcast knows of the same learners. Check that they
            go to the right learners, under the right classes.
          runbook: docs/runbook.md#trustcastmodeltrustdrop

      - alert: TrustcastPredictionsMissing
        expr: |
          trustcast:model_alert_to_send:max{kind="data_gap"} == 1
          unless ignoring (until) trustcast:alert_mute:max == 1
        labels: {severity: warning, audience: managers}
        annotations:
          summary: Predictions by the model {{ $labels.model }} are missing
          description: >-
            They have stopped, miss learners, or name other classes than the course's.
          runbook: docs/runbook.md#trustcastpredictionsmissing

  - name: trustcast-operations
    rules:
      - alert: TrustcastDown
        expr: absent(up{job="trustcast"}) or max by (namespace, job) (up{job="trustcast"}) == 0
        for: 5m
        labels: {severity: critical, audience: operators}
        annotations:
          summary: Trustcast does not answer
          description: No replica serves its metrics. The service or its database is down.
          runbook: docs/runbook.md#trustcastdown

      - alert: TrustcastRunMissed
        expr: |
          max by (namespace, course, year) (trustcast_run_overdue_seconds) > 2 * 3600
          unless on (namespace, course, year) trustcast_run_failed == 1
        for: 30m
        labels: {severity: critical, audience: operators}
        annotations:
          summary: A weekly run has not happened
          description: It has been due for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#trustcastrunmissed

      - alert: TrustcastRunFailed
        expr: max by (namespace, course, year) (trustcast_run_failed) == 1
        for: 15m
        labels: {severity: critical, audience: operators}
        annotations:
          summary: A weekly run is failing
          description: The command `trustcast status` gives the cause.
          runbook: docs/runbook.md#trustcastrunfailed

      - alert: TrustcastSyncFailing
        expr: max by (namespace) (trustcast_sync_failed) == 1 or max by (namespace) (trustcast_sync_stale) == 1
        for: 1h
        labels: {severity: critical, audience: operators}
        annotations:
          summary: Moodle is not being read
          description: Weekly runs wait for a sync. The command `trustcast status` gives the cause.
          runbook: docs/runbook.md#trustcastsyncfailing

      - alert: TrustcastSyncCourses
        expr: max by (namespace, state) (trustcast_sync_courses{state=~"problem|totals_differ"}) > 0
        for: 1h
        labels: {severity: warning, audience: operators}
        annotations:
          summary: >-
            Some Moodle courses {{ if eq $labels.state "problem" }}cannot be read whole{{ else }}have
            other totals here than in Moodle{{ end }}
          description: The command `trustcast status` names them.
          runbook: docs/runbook.md#trustcastsynccourses

      - record: trustcast:consumer_lag:sum
        expr: sum by (namespace, topic) (max by (namespace, topic, partition) (trustcast_consumer_lag))

      # Far behind, or behind by any amount and never gaining: a small school sends few messages.
      - alert: TrustcastLag
        expr: |
          trustcast:consumer_lag:sum > 10000
          or (
            trustcast:consumer_lag:sum > 0
            unless resets(trustcast:consumer_lag:sum[10m]) > 0
          )
        for: 30m
        labels: {severity: warning, audience: operators}
        annotations:
          summary: Messages are waiting in Kafka
          description: >-
            {{ $value | printf "%.0f" }} messages of {{ $labels.topic }} are unread, and weekly
            runs wait for them.
          runbook: docs/runbook.md#trustcastlag

      # Fires for a day. A series that is new is compared with 0, so a first loss is not missed.
      - alert: TrustcastOffsetsLost
        expr: |
          max by (namespace, topic, partition) (trustcast_offsets_lost_total)
          - (
            max by (namespace, topic, partition) (max_over_time(trustcast_offsets_lost_total[7d] offset 1d))
            or 0 * max by (namespace, topic, partition) (trustcast_offsets_lost_total)
          ) > 0
        labels: {severity: critical, audience: operators}
        annotations:
          summary: Kafka deleted messages before they were read
          description: >-
            {{ $value | printf "%.0f" }} messages of {{ $labels.topic }}, partition
            {{ $labels.partition }}, are lost. Send that period's events again.
          runbook: docs/runbook.md#trustcastoffsetslost

      - alert: TrustcastQuarantineGrowing
        expr: |
          max by (namespace) (trustcast_quarantine_events)
          - min by (namespace) (min_over_time(trustcast_quarantine_events[6h])) > 50
        for: 10m
        labels: {severity: warning, audience: operators}
        annotations:
          summary: Events are being refused
          description: >-
            The quarantine has grown by {{ $value | printf "%.0f" }} events in six hours.
          runbook: docs/runbook.md#trustcastquarantinegrowing

      - alert: TrustcastEventsWaiting
        expr: max by (namespace) (trustcast_waiting_age_seconds) > 6 * 3600
        for: 10m
        labels: {severity: warning, audience: operators}
        annotations:
          summary: Events are waiting for an unknown course
          description: They have waited {{ $value | humanizeDuration }} for its `course` event.
          runbook: docs/runbook.md#trustcasteventswaiting

      - alert: TrustcastOutboxStuck
        expr: max by (namespace) (trustcast_outbox_age_seconds) > 30 * 60
        for: 5m
        labels: {severity: warning, audience: operators}
        annotations:
          summary: E-mails are not leaving
          description: The oldest has waited {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#trustcastoutboxstuck

      - alert: TrustcastMailRejected
        expr: max by (namespace) (trustcast_outbox_rejected_recently) > 0
        labels: {severity: warning, audience: operators}
        annotations:
          summary: The mail server has refused an e-mail for good
          description: It is not tried again. `trustcast status` says who did not get it.
          runbook: docs/runbook.md#trustcastmailrejected
