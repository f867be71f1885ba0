{{- with .Values.ingress }}
{{- if .enabled }}
{{- $name := include "trustcast.name" $ }}
{{- $host := required "ingress.host is needed" .host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "trustcast.metadata" (list $ "") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with .tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ $name }}, port: {name: http}}}
{{- end }}
{{- end }}
