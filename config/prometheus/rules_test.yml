# promtool test rules config/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a trust drop fires once for two replicas, outlasts an outage, and resolves
    interval: 1m
    input_series:
      - series: trustcast_alert_firing{instance="a",course="l'art",year="2026",scope="high_risk",kind="trust_drop"}
        values: 0x4 1x5 stale _x18 1x4 0x5
      - series: trustcast_alert_firing{instance="b",course="l'art",year="2026",scope="high_risk",kind="trust_drop"}
        values: 0x4 1x5 stale
      - series: trustcast_alerts_by{instance="a",channel="alertmanager"}
        values: 1x10 stale _x18 1x10
      - series: trustcast_trust_level{course="l'art",year="2026",scope="high_risk",view="revised"}
        values: 0.314x40
      - series: trustcast_trust_expected_level{course="l'art",year="2026",scope="high_risk",view="revised"}
        values: 0.7x40
    alert_rule_test:
      - {eval_time: 4m, alertname: TrustcastTrustDrop}
      - &drop
        eval_time: 5m
        alertname: TrustcastTrustDrop
        exp_alerts:
          - exp_labels: {severity: warning, audience: managers, course: l'art, year: "2026", scope: high_risk, kind: trust_drop}
            exp_annotations:
              summary: Trust in the high risk predictions has dropped
              description: >-
                The level is 0.31, where 0.70 is expected. Check the latest marks for a wrong scale
                or a missing batch, and ask teachers to treat these predictions with care.
              runbook: docs/runbook.md#trustcasttrustdrop
      - {<<: *drop, eval_time: 25m}
      - {eval_time: 36m, alertname: TrustcastTrustDrop}
      - {eval_time: 5m, alertname: TrustcastDataGap}

  - name: a mute stops its own alerts only, outlasts an outage, and ends in a reminder
    interval: 1m
    input_series:
      - {series: 'trustcast_alerts_by{channel="alertmanager"}', values: 1x5 stale _x8 1x10}
      - {series: 'trustcast_alert_firing{course="art",year="2026",scope="leave",kind="leavers"}', values: 1x5 stale _x8 1x10}
      - {series: 'trustcast_alert_firing{course="law",year="2026",scope="marks",kind="data_gap"}', values: 1x5 stale _x8 1x10}
      - {series: 'trustcast_alert_firing{course="art",year="2026",scope="marks",kind="data_gap"}', values: 1x5 stale _x8 1x10}
      - {series: 'trustcast_model_alert_firing{course="art",year="2026",model="m",scope="overall",kind="trust_drop"}', values: 1x5 stale _x8 1x10}
      - {series: 'trustcast_program_alert_announced{program="arts"}', values: 1x5 stale _x8 1x10}
      - {series: 'trustcast_alert_muted{course="art",year="2026",scope="marks",kind="data_gap",until="2026-11-20"}', values: _x2 1x3 stale _x8 1x2 0x7}
      - {series: 'trustcast_alert_muted{course="art",year="2026",model="m",scope="overall",kind="trust_drop",until="2026-12-20"}', values: _x2 1x3 stale _x8 1x10}
      - {series: 'trustcast_alert_muted{program="arts",scope="overall",kind="trust_drop",until="2026-12-20"}', values: _x2 1x3 stale _x8 1x10}
    promql_expr_test:
      - {expr: 'count(ALERTS{audience="managers"})', eval_time: 1m, exp_samples: [{value: 5}]}
      - &muted
        expr: sum by (alertname, course) (ALERTS{audience="managers"})
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="TrustcastDataGap",course="law"}', value: 1}
          - {labels: '{alertname="TrustcastLeavers",course="art"}', value: 1}
      - {<<: *muted, eval_time: 13m}
      - {expr: 'count(ALERTS{alertname="TrustcastDataGap"})', eval_time: 20m, exp_samples: [{value: 2}]}
    alert_rule_test:
      - {eval_time: 1m, alertname: TrustcastAlertMuted}
      - {eval_time: 13m, alertname: TrustcastMuteEnded}
      - eval_time: 20m
        alertname: TrustcastAlertMuted
        exp_alerts:
          - exp_labels: {severity: none, audience: nobody, program: arts, until: "2026-12-20"}
            exp_annotations: &until
              summary: An alert is muted until 2026-12-20
              runbook: docs/runbook.md#trustcastalertmuted
          - exp_labels: {severity: none, audience: nobody, course: art, year: "2026", model: m, kind: trust_drop, until: "2026-12-20"}
            exp_annotations: *until
      - eval_time: 20m
        alertname: TrustcastMuteEnded
        exp_alerts:
          - exp_labels: {severity: warning, audience: managers, course: art, year: "2026", scope: marks, kind: data_gap, until: "2026-11-20"}
            exp_annotations:
              summary: Reminder after a mute
              description: The alert was muted until 2026-11-20, and still fires.
              runbook: docs/runbook.md#trustcastmuteended

  - name: a program's drop fires only once it says more than its courses' alerts
    interval: 1m
    input_series:
      - {series: 'trustcast_alerts_by{channel="alertmanager"}', values: 1x10}
      - {series: 'trustcast_program_alert_firing{program="arts",scope="high_risk",kind="trust_drop"}', values: 1x10}
      - {series: 'trustcast_program_alert_announced{program="arts"}', values: 0x4 1x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: TrustcastProgramTrustDrop}
      - eval_time: 6m
        alertname: TrustcastProgramTrustDrop
        exp_alerts:
          - exp_labels: {severity: warning, audience: managers, program: arts}
            exp_annotations:
              summary: Trust has dropped across the program arts
              description: >-
                Taken together, its courses' new work contradicts their recent predictions. Look for
                what they share, such as an export or a marking scale.
              runbook: docs/runbook.md#trustcastprogramtrustdrop

  - name: a trust drop fires when its level is withheld, and says so
    interval: 1m
    input_series:
      - {series: 'trustcast_alert_firing{course="art",year="2026",scope="high_risk",kind="trust_drop"}', values: 1x5}
      - {series: 'trustcast_withheld{course="art",year="2026",scope="high_risk",view="revised",figure="level"}', values: 1x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: TrustcastTrustDrop
        exp_alerts:
          - exp_labels: {severity: warning, audience: managers, course: art, year: "2026", scope: high_risk, kind: trust_drop}
            exp_annotations:
              summary: Trust in the high risk predictions has dropped
              description: >-
                The level is withheld, since too few learners are in this class. Check the latest
                marks for a wrong scale or a missing batch, and ask teachers to treat these
                predictions with care.
              runbook: docs/runbook.md#trustcasttrustdrop

  - name: an unexpected count of leavers fires, and resolves when its series goes
    interval: 1m
    input_series:
      - {series: 'trustcast_alerts_by{channel="alertmanager"}', values: 1x10}
      - {series: 'trustcast_alert_firing{course="art",year="2026",scope="leave",kind="leavers"}', values: 1x5 stale}
    alert_rule_test:
      - eval_time: 5m
        alertname: TrustcastLeavers
        exp_alerts:
          - exp_labels: {severity: warning, audience: managers, course: art, year: "2026", scope: leave, kind: leavers}
            exp_annotations:
              summary: The number of learners who withdraw is far from what is expected
              description: >-
                Compare the withdrawals with the registry's. If they are right, ask the teachers
                what has changed.
              runbook: docs/runbook.md#trustcastleavers
      - {eval_time: 7m, alertname: TrustcastLeavers}

  - name: a served outside model has alerts of its own, and sets off none of the course's
    interval: 1m
    input_series:
      - {series: 'trustcast_alert_firing{course="art",year="2026",scope="overall",kind="trust_drop"}', values: _x2 1x5}
      - {series: 'trustcast_alert_firing{course="art",year="2026",scope="predictions",kind="data_gap"}', values: _x2 1x5}
      - {series: 'trustcast_model_alert_firing{course="art",year="2026",model="mine",scope="overall",kind="trust_drop"}', values: 0x1 1x5}
      - {series: 'trustcast_model_alert_firing{course="art",year="2026",model="mine",scope="predictions",kind="data_gap"}', values: 0x1 1x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: TrustcastModelTrustDrop}
      - {eval_time: 1m, alertname: TrustcastPredictionsMissing}
      - {eval_time: 5m, alertname: TrustcastTrustDrop}
      - {eval_time: 5m, alertname: TrustcastDataGap}
      - eval_time: 5m
        alertname: TrustcastModelTrustDrop
        exp_alerts:
          - exp_labels: {severity: warning, audience: managers, course: art, year: "2026", model: mine, kind: trust_drop}
            exp_annotations:
              summary: Trust in the model mine has dropped
              description: >-
                Its predictions do not fit what Trustcast knows of the same learners. Check that
                they go to the right learners, under the right classes.
              runbook: docs/runbook.md#trustcastmodeltrustdrop
      - eval_time: 5m
        alertname: TrustcastPredictionsMissing
        exp_alerts:
          - exp_labels: {severity: warning, audience: managers, course: art, year: "2026", model: mine, kind: data_gap}
            exp_annotations:
              summary: Predictions by the model mine are missing
              description: They have stopped, miss learners, or name other classes than the course's.
              runbook: docs/runbook.md#trustcastpredictionsmissing

  - name: a data gap fires only where Alertmanager is the channel
    interval: 1m
    input_series:
      - {series: 'trustcast_alerts_by{namespace="north",channel="alertmanager"}', values: 1x5}
      - {series: 'trustcast_alerts_by{namespace="north",channel="outbox"}', values: 0x5}
      - {series: 'trustcast_alerts_by{namespace="south",channel="outbox"}', values: 1x5}
      - {series: 'trustcast_alert_firing{namespace="north",course="art",year="2026",scope="marks",kind="data_gap"}', values: 1x5}
      - {series: 'trustcast_alert_firing{namespace="south",course="art",year="2026",scope="marks",kind="data_gap"}', values: 1x5}
      - {series: 'trustcast_alert_firing{namespace="south",course="art",year="2026",scope="success",kind="trust_drop"}', values: 1x5}
    alert_rule_test:
      - {eval_time: 5m, alertname: TrustcastTrustDrop}
      - eval_time: 5m
        alertname: TrustcastDataGap
        exp_alerts:
          - exp_labels: {severity: warning, audience: managers, namespace: north, course: art, year: "2026", scope: marks, kind: data_gap}
            exp_annotations:
              summary: Data on marks is far from what is expected
              description: >-
                This week's predictions are doubtful. Check that the platform still sends its marks,
                and that the course's holidays and due dates are right.
              runbook: docs/runbook.md#trustcastdatagap

  - name: the service is down when no replica answers, or none is left to ask
    interval: 1m
    input_series:
      - {series: 'up{job="trustcast",instance="a"}', values: 0x30 stale}
      - {series: 'up{job="trustcast",instance="b"}', values: 1x10 0x19 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: TrustcastDown}
      - &down
        eval_time: 17m
        alertname: TrustcastDown
        exp_alerts:
          - exp_labels: {severity: critical, audience: operators, job: trustcast}
            exp_annotations:
              summary: Trustcast does not answer
              description: No replica serves its metrics. The service or its database is down.
              runbook: docs/runbook.md#trustcastdown
      - {<<: *down, eval_time: 32m}

  - name: a late run and a failing one each get one alert
    interval: 1m
    input_series:
      - {series: 'trustcast_run_overdue_seconds{course="art",year="2026"}', values: 0+60x180}
      - {series: 'trustcast_run_failed{course="art",year="2026"}', values: 0x180}
      - {series: 'trustcast_run_overdue_seconds{course="law",year="2026"}', values: 0+60x180}
      - {series: 'trustcast_run_failed{course="law",year="2026"}', values: 1x180}
    alert_rule_test:
      - {eval_time: 2h, alertname: TrustcastRunMissed}
      - eval_time: 3h
        alertname: TrustcastRunMissed
        exp_alerts:
          - exp_labels: {severity: critical, audience: operators, course: art, year: "2026"}
            exp_annotations:
              summary: A weekly run has not happened
              description: It has been due for 3h 0m 0s.
              runbook: docs/runbook.md#trustcastrunmissed
      - {eval_time: 10m, alertname: TrustcastRunFailed}
      - eval_time: 20m
        alertname: TrustcastRunFailed
        exp_alerts:
          - exp_labels: {severity: critical, audience: operators, course: law, year: "2026"}
            exp_annotations:
              summary: A weekly run is failing
              description: The command `trustcast status` gives the cause.
              runbook: docs/runbook.md#trustcastrunfailed

  - name: a sync that fails or is stale fires once, after an hour, but not one that failed briefly
    interval: 1m
    input_series:
      - {series: 'trustcast_sync_failed{namespace="down"}', values: 1x90}
      - {series: 'trustcast_sync_stale{namespace="down"}', values: 1x90}
      - {series: 'trustcast_sync_failed{namespace="brief"}', values: 1x20 0x70}
      - {series: 'trustcast_sync_stale{namespace="stopped"}', values: 1x90}
      - {series: 'trustcast_sync_courses{state="read"}', values: 40x90}
      - {series: 'trustcast_sync_courses{state="problem"}', values: 0x90}
      - {series: 'trustcast_sync_courses{state="totals_differ"}', values: 2x90}
    alert_rule_test:
      - {eval_time: 30m, alertname: TrustcastSyncFailing}
      - eval_time: 70m
        alertname: TrustcastSyncFailing
        exp_alerts:
          - exp_labels: {severity: critical, audience: operators, namespace: down}
            exp_annotations: &sync
              summary: Moodle is not being read
              description: Weekly runs wait for a sync. The command `trustcast status` gives the cause.
              runbook: docs/runbook.md#trustcastsyncfailing
          - exp_labels: {severity: critical, audience: operators, namespace: stopped}
            exp_annotations: *sync
      - {eval_time: 30m, alertname: TrustcastSyncCourses}
      - eval_time: 70m
        alertname: TrustcastSyncCourses
        exp_alerts:
          - exp_labels: {severity: warning, audience: operators, state: totals_differ}
            exp_annotations:
              summary: Some Moodle courses have other totals here than in Moodle
              description: The command `trustcast status` names them.
              runbook: docs/runbook.md#trustcastsynccourses

  - name: lag fires when it is large or stuck, but not while a small one is being read
    interval: 1m
    input_series:
      - {series: 'trustcast_consumer_lag{instance="a",topic="stuck",partition="0"}', values: 3x40}
      - {series: 'trustcast_consumer_lag{instance="b",topic="stuck",partition="0"}', values: 3x40}
      - {series: 'trustcast_consumer_lag{instance="a",topic="stuck",partition="1"}', values: 4x40}
      - {series: 'trustcast_consumer_lag{topic="flooded",partition="0"}', values: 90000-1000x40}
      - {series: 'trustcast_consumer_lag{topic="busy",partition="0"}', values: 900-10x40}
      - {series: 'trustcast_consumer_lag{topic="idle",partition="0"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: TrustcastLag}
      - eval_time: 40m
        alertname: TrustcastLag
        exp_alerts:
          - exp_labels: {severity: warning, audience: operators, topic: stuck}
            exp_annotations:
              summary: Messages are waiting in Kafka
              description: 7 messages of stuck are unread, and weekly runs wait for them.
              runbook: docs/runbook.md#trustcastlag
          - exp_labels: {severity: warning, audience: operators, topic: flooded}
            exp_annotations:
              summary: Messages are waiting in Kafka
              description: 50000 messages of flooded are unread, and weekly runs wait for them.
              runbook: docs/runbook.md#trustcastlag

  - name: lost messages fire for a day, even in a series' first sample, and not again for a new pod
    interval: 5m
    input_series:
      - {series: 'trustcast_offsets_lost_total{instance="a",topic="events",partition="0"}', values: 12x300 stale}
      - {series: 'trustcast_offsets_lost_total{instance="b",topic="events",partition="0"}', values: _x301 12x10 24x10}
      - {series: 'trustcast_offsets_lost_total{instance="a",topic="events",partition="1"}', values: 0x300}
    alert_rule_test:
      - &lost
        eval_time: 5m
        alertname: TrustcastOffsetsLost
        exp_alerts:
          - exp_labels: {severity: critical, audience: operators, topic: events, partition: "0"}
            exp_annotations:
              summary: Kafka deleted messages before they were read
              description: 12 messages of events, partition 0, are lost. Send that period's events again.
              runbook: docs/runbook.md#trustcastoffsetslost
      - {eval_time: 25h30m, alertname: TrustcastOffsetsLost}
      - {<<: *lost, eval_time: 26h30m}

  - name: a quarantine fires when it grows, not because it is large
    interval: 1m
    input_series:
      - {series: trustcast_quarantine_events, values: 5000x30 5080x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: TrustcastQuarantineGrowing}
      - eval_time: 45m
        alertname: TrustcastQuarantineGrowing
        exp_alerts:
          - exp_labels: {severity: warning, audience: operators}
            exp_annotations:
              summary: Events are being refused
              description: The quarantine has grown by 80 events in six hours.
              runbook: docs/runbook.md#trustcastquarantinegrowing

  - name: waiting events and unsent e-mails fire once they are old
    interval: 1m
    input_series:
      - {series: trustcast_waiting_age_seconds, values: 0+60x420}
      - {series: trustcast_outbox_age_seconds, values: 0+60x40 0x10}
    alert_rule_test:
      - {eval_time: 6h, alertname: TrustcastEventsWaiting}
      - eval_time: 7h
        alertname: TrustcastEventsWaiting
        exp_alerts:
          - exp_labels: {severity: warning, audience: operators}
            exp_annotations:
              summary: Events are waiting for an unknown course
              description: They have waited 7h 0m 0s for its `course` event.
              runbook: docs/runbook.md#trustcasteventswaiting
      - {eval_time: 30m, alertname: TrustcastOutboxStuck}
      - eval_time: 40m
        alertname: TrustcastOutboxStuck
        exp_alerts:
          - exp_labels: {severity: warning, audience: operators}
            exp_annotations:
              summary: E-mails are not leaving
              description: The oldest has waited 40m 0s.
              runbook: docs/runbook.md#trustcastoutboxstuck
      - {eval_time: 45m, alertname: TrustcastOutboxStuck}

  - name: A rejected e-mail is reported for a day
    interval: 5m
    input_series:
      - {series: trustcast_outbox_rejected_recently, values: 0x2 1x287 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: TrustcastMailRejected}
      - eval_time: 20m
        alertname: TrustcastMailRejected
        exp_alerts:
          - exp_labels: {severity: warning, audience: operators}
            exp_annotations:
              summary: The mail server has refused an e-mail for good
              description: It is not tried again. `trustcast status` says who did not get it.
              runbook: docs/runbook.md#trustcastmailrejected
      - {eval_time: 25h, alertname: TrustcastMailRejected}
