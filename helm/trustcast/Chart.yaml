apiVersion: v2
name: trustcast
description: Weekly predictions of which learners will fail, and how far to trust them
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.27.0-0"
